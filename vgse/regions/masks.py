"""The geometry of masks. A mask is a map of region numbers from 0, and a box is (left, top, right, bottom), 0 to 1."""

import numpy as np
from PIL import Image

from vgse.arrays import Array

WHOLE = (0.0, 0.0, 1.0, 1.0)
LARGEST_SIDE = 448  # of a mask that `in_whole_picture` makes


def resized(mask: Array, height: int, width: int) -> Array:
    """The mask stretched to another size."""
    sides = zip((height, width), mask.shape, strict=True)
    return mask[np.ix_(*(((np.arange(new) + 0.5) * old / new).astype(int) for new, old in sides))]


def region_means(mask: Array, values: Array) -> Array:
    """Each region's mean of `values` (height, width, channels), as (regions, channels)."""
    numbers = mask.ravel()
    sums = [np.bincount(numbers, channel) for channel in values.reshape(len(numbers), -1).T]
    return (np.stack(sums, axis=1) / np.bincount(numbers)[:, None]).astype(np.float32)


def region_shares(mask: Array, labels: Array, count: int) -> Array:
    """How each region's pixels divide among `count` labels, as (regions, labels). `labels` has the mask's shape."""
    regions = int(mask.max()) + 1
    counts = np.bincount((mask.astype(np.intp) * count + labels).ravel(), minlength=regions * count)
    counts = counts.reshape(regions, count).astype(np.float32)
    return counts / counts.sum(axis=1, keepdims=True)


def cell_shares(mask: Array, height: int, width: int) -> Array:
    """How each region's pixels divide among the cells of a feature map, as (regions, cells), row by row."""
    cells = resized(np.arange(height * width).reshape(height, width), *mask.shape)
    return region_shares(mask, cells, height * width)


def region_places(mask: Array) -> Array:
    """Each region's centre as (regions, 2): x and y, from 0 to 1."""
    down, across = np.indices(mask.shape) + 0.5
    return region_means(mask, np.stack([across / mask.shape[1], down / mask.shape[0]], axis=2))


def bounding_box(inside: Array) -> Array:
    """The box around the true pixels of a map."""
    rows, columns = np.nonzero(inside)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / np.tile(inside.shape[::-1], 2)


def crop(picture: Image.Image, box: Array, side: int, resample: int = Image.Resampling.BILINEAR) -> Image.Image:
    """What lies in the box, squashed to a square."""
    left, top, right, bottom = (np.asarray(box, float) * np.tile(picture.size, 2)).tolist()
    return picture.resize((side, side), resample, (left, top, right, bottom))


def in_whole_picture(mask: Array, box: Array) -> Array:
    """The mask of a box, as a mask of the whole picture. What lies outside the box is one more region."""
    left, top, right, bottom = np.asarray(box, float)

    def pixels(start: float, stop: float, size: int) -> Array:
        side = min(LARGEST_SIDE, round(size / (stop - start)))
        found = np.floor(((np.arange(side) + 0.5) / side - start) / (stop - start) * size).astype(int)
        return found.clip(-1, size) + 1

    padded = np.pad(mask.astype(np.uint16), 1, constant_values=int(mask.max()) + 1)
    return padded[np.ix_(pixels(top, bottom, len(mask)), pixels(left, right, mask.shape[1]))]
