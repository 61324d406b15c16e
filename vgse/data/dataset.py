"""The index of a data set: its classes, which of them are seen, and each image's side of the split."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vgse.data.layouts.benchmarks import list_benchmark
from vgse.data.layouts.folders import list_folder
from vgse.data.layouts.listing import Entry, Listing
from vgse.data.layouts.path_table import list_path_table
from vgse.data.names import check_class_count, name_key, near_miss, numbering
from vgse.data.split import choose_test
from vgse.data.tables.classes import read_names
from vgse.data.unseen import match_unseen
from vgse.errors import InputError

log = logging.getLogger(__name__)


class Item(NamedTuple):
    path: str  # POSIX, relative to the root; absolute only where a table points outside its own folder
    label: int  # -1 in a flat folder of images with no classes
    split: str  # "train" or "test"
    group: str  # "" if none


@dataclass(frozen=True)
class Dataset:
    root: Path  # absolute
    classes: list[str]  # as the user wrote them, with unseen classes that have no images
    seen: list[bool]
    images: list[Item]
    validation_classes: list[int]  # a benchmark's own, else empty
    sources: list[Path]  # the lists, tables and .mat files that were read


def index_dataset(
    data: Path,
    *,
    unseen: Path | Sequence[str] | None = None,
    splits: Path | None = None,
    test_fraction: float = 0.2,
    split_seed: int = 0,
) -> Dataset:
    """Index a folder, a table of paths or a benchmark, without opening an image.

    `splits` is an xlsa17 folder, which then fixes the class order, the image order and every image's side.
    """
    listing = _list(data)
    validation: list[str] = []
    if splits is not None:
        from vgse.data.layouts.xlsa_join import join_splits  # Brings in NumPy and SciPy.

        listing, validation = join_splits(listing, splits)
    present = _spellings(listing)
    if not present:
        if unseen is not None:
            raise InputError(f"{data}: its images are in no class folders, so no class can be unseen.")
        return Dataset(listing.root, [], [], [Item(entry.path, -1, "train", "") for entry in listing.entries], [], [])

    hidden, sources = _unseen_classes(listing, present, unseen, own_split=splits)
    spelling = {name_key(name): name for name in hidden} | present
    classes = _ordered(spelling, listing.order)
    check_class_count(data, len(classes))
    if idle := [name for name in listing.empty_folders if name_key(name) not in spelling]:
        log.warning("%s: folders without images are not classes: %s.", listing.root, ", ".join(idle[:10]))

    label_of = {name_key(name): label for label, name in enumerate(classes)}
    seen = [name not in hidden for name in classes]
    labels = [label_of[name_key(entry.name)] for entry in listing.entries]
    images = _split(data, listing.entries, labels, seen, test_fraction, split_seed)
    trained = {item.label for item in images if item.split == "train"}
    if untrained := [name for label, name in enumerate(classes) if seen[label] and label not in trained]:
        raise InputError(f"{data}: '{untrained[0]}' has no training image. Give it one, or list it as unseen.")
    validation_classes = sorted(label_of[name_key(name)] for name in validation)
    return Dataset(listing.root, classes, seen, images, validation_classes, [*listing.sources, *sources])


def index_labelled(data: Path, classes: Sequence[str] = ()) -> Dataset:
    """Another labelled set, every image of it a test image, for a model that knows `classes`.

    The result's classes are `classes`, in order, and then those that only this set has. `seen` marks the former.
    """
    listing = _list(data, keep_single_class=True)
    present = _spellings(listing)
    if not present:
        raise InputError(f"{data}: its images are in no class folders, so they have no labels to score against.")
    known = {name_key(name) for name in classes}
    names = [*classes, *_ordered({key: name for key, name in present.items() if key not in known}, listing.order)]
    check_class_count(data, len(names))
    label_of = {name_key(name): label for label, name in enumerate(names)}
    images = [Item(entry.path, label_of[name_key(entry.name)], "test", entry.group) for entry in listing.entries]
    return Dataset(listing.root, names, [i < len(classes) for i in range(len(names))], images, [], listing.sources)


def _list(data: Path, keep_single_class: bool = False) -> Listing:
    if not data.exists():
        raise InputError(f"{data}: no such file or folder.")
    if not data.is_dir():
        return list_path_table(data.parent.resolve() / data.name)
    listing = list_benchmark(data.resolve()) or list_folder(data.resolve(), keep_single_class)
    if garbled := [entry.path for entry in listing.entries if not entry.path.isascii() and _is_garbled(entry.path)]:
        raise InputError(f"{data}: the name {os.fsencode(garbled[0])!r} is not UTF-8. Rename it (convmv does many).")
    return listing


def _is_garbled(path: str) -> bool:
    return any("\udc80" <= char <= "\udcff" for char in path)


def _spellings(listing: Listing) -> dict[str, str]:
    """Each class's key to its commonest spelling."""
    spelling: dict[str, str] = {}
    for name, _ in Counter(entry.name for entry in listing.entries if entry.name).most_common():
        first = spelling.setdefault(name_key(name), name)
        if len({numbering(first), numbering(name)} - {None}) > 1:
            raise InputError(f"{listing.root}: '{first}' and '{name}' differ only in their numbering. Rename one.")
    return spelling


def _ordered(spelling: dict[str, str], order: Sequence[str]) -> list[str]:
    rank = {name_key(name): position for position, name in enumerate(order)}
    return sorted(spelling.values(), key=lambda name: (rank.get(name_key(name), len(rank)), name))


def _unseen_classes(
    listing: Listing, present: dict[str, str], unseen: Path | Sequence[str] | None, own_split: Path | None
) -> tuple[set[str], list[Path]]:
    """The unseen classes and the file that listed them. With no list, they are those that have only test images."""
    trainable = {name_key(entry.name) for entry in listing.entries if entry.split != "test"}
    test_only = {name for key, name in present.items() if key not in trainable}
    if unseen is None:
        for name in sorted(test_only) if own_split is None else ():
            if meant := near_miss(name, [present[key] for key in trainable]):
                raise InputError(
                    f"{listing.root}: '{name}' has only test images. Did you mean '{meant}'? If not, list it as unseen."
                )
        return test_only, []

    sources = [Path(unseen)] if isinstance(unseen, str | os.PathLike) else []
    source = str(sources[0]) if sources else "unseen"
    listed = read_names(sources[0]) if isinstance(unseen, str | os.PathLike) else [str(name) for name in unseen]
    hidden = set(match_unseen(listed, present.values(), listing.empty_folders, source))
    if own_split is not None and (differing := sorted(test_only ^ hidden.intersection(present.values()))):
        raise InputError(f"{source}: disagrees with {own_split} on whether '{differing[0]}' is unseen. Give only one.")
    return hidden, sources


def _split(
    data: Path, entries: list[Entry], labels: list[int], seen: list[bool], fraction: float, seed: int
) -> list[Item]:
    """Put each image on a side: its unit's if the data set gives one, and by seeded hash if not."""
    units = [f"group:{entry.group}" if entry.group else entry.path for entry in entries]
    given: defaultdict[str, set[str]] = defaultdict(set)
    for entry, unit, label in zip(entries, units, labels, strict=True):
        if entry.split and seen[label]:
            given[unit].add(entry.split)
            if len(given[unit]) > 1:
                raise InputError(f"{data}: the group '{entry.group}' has both training and test images.")

    has_own_test = any(entry.split == "test" for entry in entries)
    free = [i for i, unit in enumerate(units) if seen[labels[i]] and not (has_own_test and unit in given)]
    with_unseen = {unit for unit, label in zip(units, labels, strict=True) if not seen[label]}
    test = choose_test([labels[i] for i in free], [units[i] for i in free], fraction, seed, preferred=with_unseen)
    test |= {unit for unit, sides in given.items() if "test" in sides}
    train = {unit for unit, label in zip(units, labels, strict=True) if seen[label]} - test

    images = [
        Item(entry.path, label, "train" if unit in train else "test", entry.group)
        for entry, unit, label in zip(entries, units, labels, strict=True)
        if seen[label] or unit not in train
    ]
    if dropped := len(entries) - len(images):
        log.warning("%s: left out %d images of unseen classes, because their groups are in training.", data, dropped)
    return images
