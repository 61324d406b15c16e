"""Where the user says that the objects are: a table of boxes or a folder of masks, as a map over each picture.

An outline is an int8 map that stretches over the upright picture: 1 on the object, -1 off it, and 0 where it may be.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from vgse.arrays import Array
from vgse.data.boxes import Box, read_boxes
from vgse.data.files import list_images
from vgse.data.images import open_mask, upright_size
from vgse.errors import InputError

log = logging.getLogger(__name__)

SIDE = 448
MOST_LABELS = 32  # A mask with more levels than this is soft, or has been compressed.
SHAPE_TOLERANCE = 0.05


class Outlines:
    """The outlines that the table or folder `source` has for the images `paths`, which are relative to `root`."""

    def __init__(self, source: Path, root: Path, paths: Sequence[str]) -> None:
        self._root = root
        self._masks = _find_masks(source, root, paths) if source.is_dir() else {}
        self._boxes = {} if source.is_dir() else read_boxes(source, root, paths)

    def of(self, path: str) -> Array | None:
        """An image's outline. None if it has none, or if the image cannot be read."""
        if path not in self._masks and path not in self._boxes:
            return None
        try:
            size = upright_size(self._root / path)
        except InputError:
            return None
        return _mask_outline(self._masks[path], size) if self._masks else _box_outline(self._boxes[path], size)


def _box_outline(boxes: Sequence[Box], size: tuple[int, int]) -> Array:
    outline = np.full((SIDE, SIDE), -1, np.int8)
    for corners in (SIDE * box.fractions(size) for box in boxes):
        (left, top), (right, bottom) = np.floor(corners[:2]).astype(int), np.ceil(corners[2:]).astype(int)
        outline[top:bottom, left:right] = 0
    return outline


def _mask_outline(file: Path, size: tuple[int, int]) -> Array | None:
    """The darkest level is the background, or in a soft mask the darker half. An all-black mask says nothing."""
    mask = open_mask(file)
    if abs(np.log(mask.width * size[1] / (mask.height * size[0]))) > SHAPE_TOLERANCE:
        raise InputError(f"{file}: is {mask.width} x {mask.height}, but its picture is {size[0]} x {size[1]}.")
    values = np.asarray(mask.resize((SIDE, SIDE), Image.Resampling.NEAREST))
    levels = np.unique(values)
    if len(levels) > MOST_LABELS or file.suffix.lower() in (".jpg", ".jpeg"):
        is_on = values > levels[-1] / 2
    else:
        is_on = values > (levels[0] if len(levels) > 1 else 0)
    if is_on[[0, -1]].all() and is_on[:, [0, -1]].all() and not is_on.all():
        raise InputError(f"{file}: its whole edge is marked, so it looks inverted. The background must be black.")
    return np.where(is_on, 1, -1).astype(np.int8) if is_on.any() else None


def _find_masks(folder: Path, root: Path, paths: Sequence[str]) -> dict[str, Path]:
    """Each image's mask: `rose/a.jpg` has `rose/a.png` or `rose/a.jpg.png`, in any format."""
    files, by_stem = list_images(folder), defaultdict(list)
    found: dict[str, str] = {}
    if inside := [path for path in paths if (root / path).is_relative_to(folder)]:
        raise InputError(f"{folder}: the data set has {inside[0]} as a picture. Keep the masks outside the data set.")
    for file in files:
        by_stem[_stem(file)].append(file)
    for path in paths:
        if len(masks := by_stem.get(path) or by_stem.get(_stem(path), [])) > 1:
            raise InputError(f"{folder}: both {masks[0]} and {masks[1]} could be the mask of {path}. Keep one.")
        if masks and (other := found.setdefault(masks[0], path)) != path:
            raise InputError(f"{folder / masks[0]}: could belong to {other} or {path}. Name it such as {path}.png.")
    if not found:
        raise InputError(f"{folder}: has no mask for any image. That of {paths[0]} would be {_stem(paths[0])}.png.")
    if strays := [file for file in files if file not in found]:
        log.warning("%s: belongs to no image. Left out %d such masks.", folder / strays[0], len(strays))
    return {path: folder / file for file, path in found.items()}


def _stem(path: str) -> str:
    return path.removesuffix(PurePosixPath(path).suffix)
