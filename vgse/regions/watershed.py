"""Regions by compact watershed (Neubert and Protzel 2014), on a small square copy of the picture."""

import numpy as np
from PIL import Image, ImageFilter
from scipy.ndimage import find_objects
from skimage.segmentation import watershed

from vgse.arrays import Array

MASK_SIZE = 72
STRONGEST_EDGE = 2.5


def mask_size(grid: int) -> int:
    """The side of a mask, which leaves each region room for an outline of its own."""
    return max(MASK_SIZE, 8 * grid)


def segment(picture: Image.Image, grid: int, compactness: float) -> Array:
    """A square map of region numbers from 0 to `grid`² - 1, which stretches over the whole picture.

    `compactness` is the cost of straying one grid cell from the seed, in units of the mean edge strength.
    """
    size = mask_size(grid)
    edges = _edge_strength(picture.resize((size, size), Image.Resampling.BILINEAR))
    regions = watershed(edges, _seeds(edges, grid), compactness=compactness * grid / size)
    return (regions - 1).astype(np.uint8)


def _edge_strength(picture: Image.Image) -> Array:
    """The colour gradient over its mean, so that one compactness suits dull and vivid pictures.

    Capping it keeps a seed from being walled into a sliver by one very strong outline.
    """
    down, across = np.gradient(np.asarray(picture.filter(ImageFilter.BoxBlur(1)), np.float32), axis=(0, 1))
    strength = np.sqrt((down * down + across * across) @ np.ones(3, np.float32))
    return np.minimum(strength / (strength.mean() + 1), STRONGEST_EDGE)


def _seeds(edges: Array, grid: int) -> Array:
    """One seed for each grid cell, at the flattest pixel near the cell's centre."""
    reach = max(1, len(edges) // (8 * grid))
    span = np.arange(-reach, reach + 1)
    off_centre = 0.02 * np.hypot(span[:, None], span)
    centres = ((np.arange(grid) + 0.5) * len(edges) / grid).astype(int)
    seeds = np.zeros(edges.shape, np.int32)
    for number, (row, column) in enumerate(((row, column) for row in centres for column in centres), start=1):
        near = edges[row - reach : row + reach + 1, column - reach : column + reach + 1] + off_centre
        down, across = divmod(near.argmin(), len(span))
        seeds[row + span[down], column + span[across]] = number
    return seeds


def region_boxes(mask: Array, size: tuple[int, int]) -> list[tuple[float, float, float, float]]:
    """Each region's bounding box as (left, top, right, bottom), in a picture of `size` (width, height)."""
    x, y = size[0] / mask.shape[1], size[1] / mask.shape[0]
    return [
        (across.start * x, down.start * y, min(across.stop * x, size[0]), min(down.stop * y, size[1]))
        for down, across in find_objects(mask + 1)
    ]
