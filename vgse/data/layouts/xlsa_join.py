"""Joining an xlsa17 split to the images on disk, by name and never by class number."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from vgse.arrays import Array
from vgse.data.layouts.listing import ImageRecord, Listing
from vgse.data.layouts.xlsa import FEATURES_FILE, SPLITS_FILE, Splits, read_image_list, read_splits
from vgse.data.names import name_key
from vgse.errors import InputError

log = logging.getLogger(__name__)


def join_splits(listing: Listing, location: Path) -> tuple[Listing, list[str]]:
    """The listing in the split's class order and image order, with its sides; and the validation classes."""
    splits_file = location / SPLITS_FILE if location.is_dir() else location
    features_file = splits_file.with_name(FEATURES_FILE)
    splits = read_splits(splits_file)
    used = np.sort(np.r_[splits.trainval, splits.test_seen, splits.test_unseen])
    if features_file.is_file():
        images, order = _by_file_name(listing, splits, features_file)
        sources = [splits_file, features_file]
    else:
        images, order = _by_position(listing, splits, features_file, len(used))
        sources = [splits_file]
    if not np.array_equal(used, np.arange(len(images))):
        raise InputError(f"{splits_file}: does not put each of the {len(images):,} images on exactly one side.")

    def classes(indices: Array) -> set[str]:
        return {images[i].label for i in indices}

    if classes(splits.test_unseen) & classes(np.r_[splits.trainval, splits.test_seen]):
        raise InputError(f"{splits_file}: does not fit these images. It needs its own {FEATURES_FILE} beside it.")
    training = set(splits.trainval.tolist())
    images = [image._replace(split="train" if i in training else "test") for i, image in enumerate(images)]
    validation = sorted(classes(splits.val) - classes(splits.train))
    return replace(listing, images=images, order=order, sources=[*listing.sources, *sources]), validation


def _by_file_name(listing: Listing, splits: Splits, features_file: Path) -> tuple[list[ImageRecord[str]], list[str]]:
    """Find each of the feature file's images, which it names by a path on its authors' machine."""
    files, labels = read_image_list(features_file)
    if labels.max() >= len(splits.attributes):
        raise InputError(f"{features_file}: has more classes than the {SPLITS_FILE} beside it.")
    by_base_name = defaultdict(list)
    for image in listing.images:
        by_base_name[image.path.rpartition("/")[2].lower()].append(image)
    paths = [PurePosixPath(file.replace("\\", "/")) for file in files]
    found = [_same_file(path, by_base_name[path.name.lower()]) for path in paths]
    if not any(found):
        raise InputError(f"{listing.root}: holds none of the images of {features_file}, such as {paths[0].name}.")

    on_disk: defaultdict[int, set[str]] = defaultdict(set)
    for match, label in zip(found, labels.tolist(), strict=True):
        if match:
            on_disk[label].add(match.label)
    order = _class_names(on_disk, splits, features_file)
    if missing := [path for path, match in zip(paths, found, strict=True) if not match]:
        log.warning("%s: lacks %d images of the split, such as %s.", listing.root, len(missing), missing[0].name)
    # A missing image keeps its place, and is skipped later as a broken one is, so that the indices stay the split's.
    images = [
        ImageRecord(match.path if match else f"{order[label]}/{path.name}", order[label])
        for path, match, label in zip(paths, found, labels.tolist(), strict=True)
    ]
    return images, order


def _same_file(path: PurePosixPath, namesakes: list[ImageRecord[str]]) -> ImageRecord[str] | None:
    """Of the images with this file name, the one in a folder of the same name, or the only one in a flat folder."""
    for image in namesakes:
        if name_key("_".join(path.parts[-4:-1])).endswith(name_key(image.label)):
            return image
    return namesakes[0] if len(namesakes) == 1 else None


def _class_names(on_disk: dict[int, set[str]], splits: Splits, features_file: Path) -> list[str]:
    """The name of each label: that of its images' class on disk, which must not be another label's."""
    published = splits.names or [""] * len(splits.attributes)
    label_of = {name_key(name): label for label, name in enumerate(published) if name}
    order = []
    for label, name in enumerate(published):
        folders = sorted(filter(None, on_disk.get(label, ())))
        if len(set(map(name_key, folders))) > 1 or any(
            label_of.setdefault(name_key(f), label) != label for f in folders
        ):
            raise InputError(f"{features_file}: class {label + 1} ({name or 'unnamed'}) has images in {folders}.")
        if not folders and not name:
            raise InputError(f"{features_file}: class {label + 1} has no name, and no image in a class folder.")
        order.append(folders[0] if folders else name)
    return order


def _by_position(
    listing: Listing, splits: Splits, features_file: Path, count: int
) -> tuple[list[ImageRecord[str]], list[str]]:
    """Without the feature file, take a complete set in its own order. The caller checks that the classes line up."""
    on_disk = {name_key(image.label) for image in listing.images}
    if len(listing.images) != count or on_disk != set(map(name_key, splits.names or ())):
        raise InputError(f"{features_file}: no such file. Only it says which image each index of the split means.")
    log.warning(
        "%s is missing, so the split's indices are read in the data set's own order. The classes agree, "
        "but the test images within a seen class may not be the published ones.",
        features_file,
    )
    return listing.images, splits.names or []
