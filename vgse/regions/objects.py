"""Where one picture's object is, from a network's attention alone. No other picture has a say."""

import numpy as np
from scipy.ndimage import label

from vgse.arrays import Array, softmax, unit_rows
from vgse.regions.masks import WHOLE, bounding_box, region_means, resized

LIKENESS = 10.0  # How sharply attention spreads to the cells that look most alike.
LEAST_CONTRAST = 1.4  # Photos of objects have 2 to 3.5; textures and tissue slides about 1.
LEAST_PIECE = 0.15  # of the largest piece's attention
MARGIN, LEAST_SIDE, MOST_STRETCH = 0.12, 0.15, 1.5
LARGEST_SECOND_LOOK = 0.5  # of the picture's area
LEAST_DETAIL = 3.0  # The standard deviation of a cell's grey levels, out of 255.


def objectness(cells: Array, attention: Array) -> Array:
    """A score for each cell of a feature map (height, width, channels) that is positive on the object.

    Attention picks out only the most telling spots, so its logarithm is spread to the cells that look like them.
    """
    rows = cells.reshape(-1, cells.shape[2]).astype(np.float32)
    rows = unit_rows(rows - rows.mean(axis=0))
    spread = softmax(LIKENESS * rows @ rows.T)
    scores = spread @ (spread @ attention.ravel().astype(np.float32))
    return (scores - _best_cut(scores)).reshape(cells.shape[:2])


def _best_cut(values: Array) -> float:
    """Otsu's threshold: the cut that leaves the most variance between the two sides."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    best = int(np.argmax(np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(values) - below))))
    return float(ordered[best : best + 2].mean())


def contrast(scores: Array) -> Array:
    """How far the mean `objectness` on the object lies above that off it, over the last axis."""
    on, off = ((scores * side).sum(axis=-1) / np.maximum(side.sum(axis=-1), 1) for side in (scores > 0, scores <= 0))
    return on - off


def object_box(scores: Array, pixels: Array) -> Array:
    """The box around the objects in a map of `objectness` over `pixels`. Without any, the whole picture.

    Stray specks are left out. So are blank cells, such as sky, where spare attention tends to collect.
    """
    grey, cells = (
        pixels[..., 1].astype(np.float32),
        resized(np.arange(scores.size).reshape(scores.shape), *pixels.shape[:2]),
    )
    mean, square = region_means(cells, np.dstack([grey, grey**2])).T.reshape(2, *scores.shape)
    is_on = (scores > 0) & (square - mean**2 >= LEAST_DETAIL**2)
    if contrast(scores.ravel()) < LEAST_CONTRAST or not is_on.any():
        return np.array(WHOLE)
    pieces, _ = label(is_on, np.ones((3, 3)))
    weights = np.bincount(pieces.ravel(), (scores * is_on).ravel())
    return bounding_box(weights[pieces] >= LEAST_PIECE * weights.max())


def second_look(box: Array, size: tuple[int, int]) -> Array:
    """The box to look at, for an object's `box` in a picture of `size` (width, height).

    It has a margin, and is near enough to a square. It is the whole picture, unless that gains much.
    """
    middle, sides = (box[:2] + box[2:]) / 2, np.maximum((box[2:] - box[:2]) * (1 + 2 * MARGIN), LEAST_SIDE)
    sides = np.maximum(sides, (sides * size).max() / MOST_STRETCH / np.array(size)).clip(max=1)
    corner = np.clip(middle - sides / 2, 0, 1 - sides)
    return np.r_[corner, corner + sides].clip(0, 1) if sides.prod() <= LARGEST_SECOND_LOOK else np.array(WHOLE)
