"""A data set that is a folder: class folders, `train/` and `test/`, or loose images."""

import logging
from collections import defaultdict
from pathlib import Path

from vgse.data.files import is_litter, list_images
from vgse.data.layouts.listing import Entry, Listing, split_side, without_val
from vgse.data.names import name_key
from vgse.errors import InputError

log = logging.getLogger(__name__)


def list_folder(root: Path, keep_single_class: bool = False) -> Listing:
    """The images under `root`, each in the class of its top folder. Folders that only wrap the set are stepped into.

    `keep_single_class` is for a set that may well have just one class, whose folder is then not taken for a wrapper.
    """
    paths = list_images(root)
    if not paths:
        raise InputError(f"{root}: holds no images.")
    folders, loose = _by_top_folder(paths)
    while len(folders) == 1:
        ((top, inside),) = folders.items()
        if len(inside) <= len(loose) or (keep_single_class and any("/" not in path for path in inside)):
            break
        root, (folders, loose) = root / top, _by_top_folder(inside)
    if not folders or (len(folders) == 1 and not keep_single_class):
        return Listing(root, [Entry(path, "") for path in list_images(root)])

    entries, parents = [], {}
    for side_folder, side in (_sides(folders) or {"": ""}).items():
        prefix = f"{side_folder}/" if side else ""
        classes = _by_top_folder(folders[side_folder])[0] if side else folders
        entries += [Entry(f"{prefix}{name}/{path}", name, side) for name, inside in classes.items() for path in inside]
        parents[root / side_folder] = list(classes)
    if strays := len(paths) - len(entries):
        log.warning("%s: left out %d images that are in no class folder.", root, strays)
    empty = [name for parent, filled in parents.items() for name in _empty_folders(parent, filled)]
    return Listing(root, without_val(entries), empty_folders=empty)


def _by_top_folder(paths: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The paths inside each first-level folder, and those that are in none."""
    folders: defaultdict[str, list[str]] = defaultdict(list)
    loose: list[str] = []
    for path in paths:
        top, _, rest = path.partition("/")
        (folders[top] if rest else loose).append(rest or top)
    return dict(folders), loose


def _sides(folders: dict[str, list[str]]) -> dict[str, str]:
    """The folders that are sides of a split. A lone `train` among others is a class of vehicles."""
    sides = {top: side for top in folders if (side := split_side(top))}
    holds_classes = any("/" in path for top in sides for path in folders[top])
    return sides if holds_classes and len(sides) > 1 else {}


def _empty_folders(parent: Path, filled: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in filled:
        if (other := first.setdefault(name_key(name), name)) != name:
            raise InputError(
                f"{parent}: the folders '{other}' and '{name}' spell one class. Merge them, or rename one."
            )
    others = {child.name for child in parent.iterdir()}.difference(filled)
    return sorted(name for name in others if not is_litter(name) and (parent / name).is_dir())
