"""A data set that is a folder: class folders, `train/` and `test/`, or loose images."""

import logging
from pathlib import Path

from vgse.data.files import is_litter, list_images
from vgse.data.listing import Entry, Listing, split_side, without_val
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
    while len(tops := {path.partition("/")[0] for path in paths if "/" in path}) == 1:
        if keep_single_class and any(path.count("/") == 1 for path in paths):
            break
        inside = [path.partition("/")[2] for path in paths if "/" in path]
        if split_side(top := tops.pop()) == "test" or 2 * len(inside) <= len(paths):
            break
        root, paths = root / top, inside
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    if not tops:
        return Listing(root, [Entry(path, "") for path in paths])

    sides = {top: side for top in tops if (side := split_side(top))}
    nested = {path.partition("/")[0] for path in paths if path.count("/") > 1}
    if sides.keys() & nested and (len(sides) > 1 or sides.keys() == tops):  # A lone `train` may be a class of vehicles.
        parts = [path.split("/") for path in paths]
        entries = [Entry("/".join(p), p[1], sides[p[0]]) for p in parts if len(p) > 2 and p[0] in sides]
        entries, parents = without_val(entries), [root / top for top in sorted(sides)]
    else:
        entries, parents = [Entry(path, path.partition("/")[0]) for path in paths if "/" in path], [root]
    if strays := sorted(set(paths) - {entry.path for entry in entries}):
        log.warning("%s: left out %d images that are in no class folder, such as %s.", root, len(strays), strays[0])

    filled = {entry.name for entry in entries}
    empty = [name for parent in parents for name in _class_folders(parent, filled) if name not in filled]
    return Listing(root, entries, empty_folders=empty)


def _class_folders(parent: Path, filled: set[str]) -> list[str]:
    names = sorted(child.name for child in parent.iterdir() if child.is_dir() and not is_litter(child.name))
    first: dict[str, str] = {}
    for name in filled.intersection(names):
        if (other := first.setdefault(name_key(name), name)) != name:
            a, b = sorted([other, name])
            raise InputError(f"{parent}: the folders '{a}' and '{b}' spell one class name. Merge them, or rename one.")
    return names
