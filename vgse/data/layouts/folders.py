"""A data set that is a folder: class folders, split folders of class folders, or loose images."""

import logging
import re
from collections import Counter, defaultdict
from pathlib import Path

from vgse.data.files import is_litter, list_images
from vgse.data.layouts.listing import ImageRecord, Listing
from vgse.data.layouts.sides import side_within, split_side, with_sides_from_paths, without_val
from vgse.data.names import name_key, some_names
from vgse.errors import InputError

log = logging.getLogger(__name__)

Folders = dict[str, list[str]]  # each folder's name, to the paths of the images inside it


def list_folder(root: Path, keep_single_class: bool = False, level: int | None = None) -> Listing:
    """The images under `root`, each in the class of its top folder. Folders that only wrap the set are stepped into.

    `keep_single_class` is for a set that may well have just one class, whose folder is then not taken for a wrapper.
    `level` says that the classes are the top folders (1) or the folders inside those (2).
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
        return Listing(root, [ImageRecord(path, "") for path in list_images(root)], ["Layout: images without classes"])

    sides = {} if level == 1 else _split_folders(folders)
    parents = sides or (dict.fromkeys(folders, "") if level == 2 else {"": ""})
    if not sides and not level:
        _check_top_folders_are_classes(root, folders)
    images, empty = [], []
    for parent, side in parents.items():
        prefix, classes = _class_folders(parent, folders[parent]) if parent else ("", folders)
        images += [ImageRecord(f"{prefix}{name}/{path}", name, side) for name in classes for path in classes[name]]
        empty += _empty_folders(root / prefix, list(classes))
    if strays := len(paths) - len(images):
        log.warning("%s: left out %d images that are in no class folder.", root, strays)
    layout = "Layout: class folders" + ("" if "" in parents else f" inside {some_names(list(parents))}")
    inner = {"2": list(_subfolder_counts(folders))} if "" in parents and not level else {}
    images = without_val(images if sides else with_sides_from_paths(images) or images)
    return Listing(root, images, [layout], empty_folders=empty, other_labels=dict(inner))


def _by_top_folder(paths: list[str]) -> tuple[Folders, list[str]]:
    """The paths inside each first-level folder, and those that are in none."""
    folders: defaultdict[str, list[str]] = defaultdict(list)
    loose: list[str] = []
    for path in paths:
        top, _, rest = path.partition("/")
        (folders[top] if rest else loose).append(rest or top)
    return dict(folders), loose


def _class_folders(parent: str, paths: list[str]) -> tuple[str, Folders]:
    """The class folders in a split folder, and the path to them. Archives often wrap them: `seg_train/seg_train/`."""
    folders = _by_top_folder(paths)[0]
    if len(folders) == 1:
        ((top, inside),) = folders.items()
        is_wrapper = top == parent or name_key(top) in ("images", "imgs", "data")
        if is_wrapper or (len(_by_top_folder(inside)[0]) > 1 and side_within(top) == side_within(parent)):
            return _class_folders(f"{parent}/{top}", inside)
    return f"{parent}/", folders


def _subfolder_counts(folders: Folders) -> Counter[str]:
    """For each name of a second-level folder, how many of the top folders hold one."""
    return Counter(name for top, inside in folders.items() for name in _class_folders(top, inside)[1])


def _split_folders(folders: Folders) -> dict[str, str]:
    """The top folders that are sides of a split, each with its side. `train` or `test_tube` alone is a class."""
    named = {top: found for top in folders if (found := side_within(top))}
    inner = _subfolder_counts({top: folders[top] for top in named})
    if not inner or (len({side for side, _ in named.values()}) < 2 and sum(map(bool, map(split_side, named))) < 2):
        return {}
    named_alike = len({other_words for _, other_words in named.values()}) < len(named)
    hold_the_same = max(inner.values()) > 1 and 2 * len(named) > len(folders)
    return {top: side for top, (side, _) in named.items()} if named_alike or hold_the_same else {}


def _check_top_folders_are_classes(root: Path, folders: Folders) -> None:
    """Refuse top folders that look like batches or sites, each of which holds the same class folders."""
    shared = [
        name
        for name, count in _subfolder_counts(folders).items()
        if count > 1 and 2 * count > len(folders) and not re.search(r"\d", name) and not side_within(name)
    ]
    numbered = len({re.sub(r"\d+", "", top) for top in folders}) == 1
    if len(shared) > 1 and (numbered or len(shared) >= len(folders) or any(map(split_side, folders))):
        raise InputError(
            f"{root}: the folders {some_names(list(folders))} each hold {some_names(shared)}. Which are the classes?\n"
            "Give --class-column 1 for the outer folders, or --class-column 2 for the inner ones. "
            "If the outer ones are a split, call them train and test."
        )


def _empty_folders(parent: Path, filled: list[str]) -> list[str]:
    """The folders in `parent` other than `filled`, no two of which may spell one class."""
    first: dict[str, str] = {}
    for name in filled:
        if (other := first.setdefault(name_key(name), name)) != name:
            raise InputError(
                f"{parent}: the folders '{other}' and '{name}' spell one class. Merge them, or rename one."
            )
    others = {child.name for child in parent.iterdir()}.difference(filled)
    return sorted(name for name in others if not is_litter(name) and (parent / name).is_dir())
