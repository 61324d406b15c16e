"""The index of a data set: its classes, which of them are seen, and each image's side of the split."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vgse.data.layouts.benchmarks import list_benchmark
from vgse.data.layouts.folders import list_folder
from vgse.data.layouts.listing import NONE, Columns, ImageRecord, Listing
from vgse.data.layouts.path_table import list_path_table
from vgse.data.names import check_class_count, name_key, near_miss, numbering, some_names
from vgse.data.split import choose_test
from vgse.data.unseen import match_unseen, read_unseen
from vgse.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    root: Path  # absolute
    classes: list[str]  # as the user wrote them, with unseen classes that have no images
    seen: list[bool]
    images: list[ImageRecord[int]]
    validation_classes: list[int]  # a benchmark's own, else empty
    sources: list[Path]  # the lists, tables and .mat files that were read
    understood: list[str]  # a few lines for the user: the layout or columns, classes, unseen classes and split
    split_is_seeded: bool = False  # no image was given as a test image


def index_dataset(
    data: Path,
    *,
    unseen: Path | Sequence[str] | None = None,
    splits: Path | None = None,
    test_fraction: float = 0.2,
    split_seed: int = 0,
    class_column: str = "",
    split_column: str = "",
    group_column: str = "",
) -> Dataset:
    """Index a folder, a table of paths or a benchmark, without opening an image.

    `splits` is an xlsa17 folder, which then fixes the class order, the image order and every image's side.
    The three columns are a table's. An empty name leaves the choice to the reader, and "none" says that there is none.
    """
    listing = _list(data, Columns(class_column, split_column, group_column))
    validation: list[str] = []
    if splits is not None:
        from vgse.data.layouts.xlsa_join import join_splits  # Brings in NumPy and SciPy.

        listing, validation = join_splits(listing, splits)
    present = _spellings(listing)
    if not present:
        if unseen is not None:
            raise InputError(f"{data}: its images are in no class folders, so no class can be unseen.")
        images = [ImageRecord(image.path, -1, "train") for image in listing.images]
        return Dataset(listing.root, [], [], images, [], listing.sources, [*listing.layout, f"Images: {len(images):,}"])

    hidden, sources = _unseen_classes(listing, present, unseen, own_split=splits)
    spelling = {name_key(name): name for name in hidden} | present
    classes = _ordered(spelling, listing.order)
    check_class_count(data, len(classes))
    if idle := [name for name in listing.empty_folders if name_key(name) not in spelling]:
        log.warning("%s: folders without images are not classes: %s.", listing.root, ", ".join(idle[:10]))

    label_of = {name_key(name): label for label, name in enumerate(classes)}
    seen = [name not in hidden for name in classes]
    labels = [label_of[name_key(image.label)] for image in listing.images]
    images = _split(data, listing.images, labels, seen, test_fraction, split_seed)
    trained = {image.label for image in images if image.split == "train"}
    if untrained := [name for label, name in enumerate(classes) if seen[label] and label not in trained]:
        raise InputError(f"{data}: '{untrained[0]}' has no training image. Give it one, or list it as unseen.")
    validation_classes = sorted(label_of[name_key(name)] for name in validation)
    understood = [*listing.layout, *_describe_classes(classes, seen, labels), _describe_split(listing, images, splits)]
    sources, is_seeded = [*listing.sources, *sources], all(image.split != "test" for image in listing.images)
    return Dataset(listing.root, classes, seen, images, validation_classes, sources, understood, is_seeded)


def index_labelled(
    data: Path,
    classes: Sequence[str] = (),
    *,
    class_column: str = "",
    split_column: str = "",
    group_column: str = "",
) -> Dataset:
    """Another labelled set, every image of it a test image, for a model that knows `classes`.

    The result's classes are `classes`, in order, and then those that only this set has. `seen` marks the former.
    """
    listing = _list(data, Columns(class_column, split_column or NONE, group_column or NONE), keep_single_class=True)
    present = _spellings(listing)
    if not present:
        raise InputError(f"{data}: its images are in no class folders, so they have no labels to score against.")
    known = {name_key(name) for name in classes}
    names = [*classes, *_ordered({key: name for key, name in present.items() if key not in known}, listing.order)]
    check_class_count(data, len(names))
    label_of = {name_key(name): label for label, name in enumerate(names)}
    images = [ImageRecord(image.path, label_of[name_key(image.label)], "test", image.group) for image in listing.images]
    seen = [label < len(classes) for label in range(len(names))]
    understood = [*listing.layout, f"Classes: {len(present):,}, of which the model knows {len(known & set(present)):,}"]
    return Dataset(listing.root, names, seen, images, [], listing.sources, understood)


def _list(data: Path, columns: Columns, keep_single_class: bool = False) -> Listing:
    if not data.exists():
        raise InputError(f"{data}: no such file or folder.")
    if not data.is_dir():
        return list_path_table(data.parent.resolve() / data.name, columns)
    level = int(columns.label) if columns.label in ("1", "2") else None
    if named := [name for name in columns[bool(level) :] if name.lower() not in ("", NONE)]:
        raise InputError(f"{data}: is a folder, so it has no column '{named[0]}'. Only a table of paths has columns.")
    listing = list_benchmark(data.resolve()) or list_folder(data.resolve(), keep_single_class, level)
    if garbled := [image.path for image in listing.images if not image.path.isascii() and _is_garbled(image.path)]:
        raise InputError(f"{data}: the name {os.fsencode(garbled[0])!r} is not UTF-8. Rename it (convmv does many).")
    return listing


def _is_garbled(path: str) -> bool:
    return any("\udc80" <= char <= "\udcff" for char in path)


def _spellings(listing: Listing) -> dict[str, str]:
    """Each class's key to its commonest spelling."""
    spelling: dict[str, str] = {}
    for name, _ in Counter(image.label for image in listing.images if image.label).most_common():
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
    trainable = {name_key(image.label) for image in listing.images if image.split != "test"}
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
    if isinstance(unseen, str | os.PathLike):
        listed = read_unseen(sources[0], [*present.values(), *listing.empty_folders])
    else:
        listed = [str(name) for name in unseen]
    hidden = set(match_unseen(listed, present.values(), listing.empty_folders, source))
    _check_not_labelled_elsewhere(listing, [name for name in hidden if name_key(name) not in present], source)
    if own_split is not None and (differing := sorted(test_only ^ hidden.intersection(present.values()))):
        raise InputError(f"{source}: disagrees with {own_split} on whether '{differing[0]}' is unseen. Give only one.")
    return hidden, sources


def _check_not_labelled_elsewhere(listing: Listing, imageless: list[str], source: str) -> None:
    """Refuse an unseen class that seems to have no images only because the classes came from the wrong column."""
    for column, values in listing.other_labels.items() if imageless else ():
        keys = set(map(name_key, values))
        if found := sorted(name for name in imageless if name_key(name) in keys):
            place = "an inner folder" if column == "2" else f"in the column '{column}'"
            raise InputError(
                f"{source}: '{found[0]}' is no class, but it is {place}, so its images would be trained on.\n"
                f"Say where the classes are, as with --class-column {column}."
            )


def _describe_classes(classes: list[str], seen: list[bool], labels: list[int]) -> list[str]:
    pictured = set(labels)
    kinds = {
        "Seen classes": [name for label, name in enumerate(classes) if seen[label]],
        "Unseen classes": [name for label, name in enumerate(classes) if not seen[label] and label in pictured],
        "Unseen classes without images": [name for label, name in enumerate(classes) if label not in pictured],
    }
    lines = [f"{kind} ({len(names):,}): {some_names(names, 6)}" for kind, names in kinds.items() if names]
    return lines + ["Unseen classes: none"] * all(seen)


def _describe_split(listing: Listing, images: list[ImageRecord[int]], splits: Path | None) -> str:
    sides, given = Counter(image.split for image in images), {image.split for image in listing.images}
    origin = "seeded" if "test" not in given else "partly seeded" if "" in given else "the data set's own"
    groups = len({image.group for image in images} - {""})
    kept = f", keeping {groups:,} groups whole" if groups else ""
    return f"Split ({splits or origin}): {sides['train']:,} training and {sides['test']:,} test images{kept}"


def _split(
    data: Path, listed: list[ImageRecord[str]], labels: list[int], seen: list[bool], fraction: float, seed: int
) -> list[ImageRecord[int]]:
    """Put each image on a side: its unit's if the data set gives one, and by seeded hash if not."""
    units = [f"group:{image.group}" if image.group else image.path for image in listed]
    given: defaultdict[str, set[str]] = defaultdict(set)
    for image, unit, label in zip(listed, units, labels, strict=True):
        if image.split and seen[label]:
            given[unit].add(image.split)
            if len(given[unit]) > 1:
                raise InputError(
                    f"{data}: the group '{image.group}' has both training and test images.\n"
                    f"Give --split-column {NONE} to split by group, or --group-column {NONE} to keep this split."
                )

    has_own_test = any(image.split == "test" for image in listed)
    free = [i for i, unit in enumerate(units) if seen[labels[i]] and not (has_own_test and unit in given)]
    with_unseen = {unit for unit, label in zip(units, labels, strict=True) if not seen[label]}
    test = choose_test([labels[i] for i in free], [units[i] for i in free], fraction, seed, preferred=with_unseen)
    test |= {unit for unit, sides in given.items() if "test" in sides}
    train = {unit for unit, label in zip(units, labels, strict=True) if seen[label]} - test

    images = [
        ImageRecord(image.path, label, "train" if unit in train else "test", image.group)
        for image, unit, label in zip(listed, units, labels, strict=True)
        if seen[label] or unit not in train
    ]
    if dropped := len(listed) - len(images):
        log.warning("%s: left out %d images of unseen classes, because their groups are in training.", data, dropped)
    return images
