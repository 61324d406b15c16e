"""Finding copies of a picture, resized and re-compressed ones too."""

import numpy as np
from PIL import Image

from vgse.arrays import Array

_SIDE, _COLOUR_SIDE = 32, 8
SIGNATURE_SIZE = _SIDE**2 + 3 * _COLOUR_SIDE**2

# Set between JPEG copies of photos at a third of their size, and drawings whose one shape has moved by a pixel.
_MAX_LAYOUT_DISTANCE = 40
_MAX_COLOUR_SHIFT = 30  # levels of 255
_MAX_LOCAL_CHANGE = 20  # levels of 255: a small new object in an unchanged scene is more
_MAX_DETAIL_SHARE = 0.17


def signature(image: Image.Image) -> Array:
    """A 32 x 32 grey thumbnail and an 8 x 8 colour one of an RGB picture, as `SIGNATURE_SIZE` bytes."""
    factor, remainder = divmod(image.width, _SIDE)
    if image.width == image.height and not remainder:
        small = image.reduce(factor)  # The same average as below, several times faster.
    else:
        small = image.resize((_SIDE, _SIDE), Image.Resampling.BOX)
    return np.frombuffer(small.convert("L").tobytes() + small.reduce(_SIDE // _COLOUR_SIDE).tobytes(), np.uint8)


def find_copies(queries: Array, references: Array) -> Array:
    """For each row of signatures in `queries`, the row of a copy in `references`, or -1."""
    from scipy.spatial import KDTree

    found = np.full(len(queries), -1)
    if not len(queries) or not len(references):
        return found
    queries, references = np.asarray(queries), np.asarray(references)
    _, nearest = KDTree(_layout(references)).query(
        _layout(queries), k=8, eps=0.5, distance_upper_bound=_MAX_LAYOUT_DISTANCE
    )
    for candidates in nearest.T:
        rows = np.flatnonzero((found < 0) & (candidates < len(references)))
        for block in np.array_split(rows, len(rows) // 2000 + 1):
            same = block[_same_picture(queries[block], references[candidates[block]])]
            found[same] = candidates[same]
    return found


def _layout(signatures: Array) -> Array:
    """The mean colour of each cell of a 4 x 4 grid, which copying moves by a level or two."""
    colour = signatures[:, _SIDE**2 :].reshape(-1, 4, _COLOUR_SIDE // 4, 4, _COLOUR_SIDE // 4, 3)
    return colour.mean(axis=(2, 4), dtype=np.float32).reshape(-1, 48)


def _same_picture(first: Array, second: Array) -> Array:
    """Whether each pair agrees in colour, and differs in grey by nothing but sharpness and a little noise.

    Tolerances scale with the pictures' own contrast, so that plain look-alikes do not match.
    """
    colour_a, colour_b = (rows[:, _SIDE**2 :].reshape(-1, _COLOUR_SIDE**2, 3).astype(int) for rows in (first, second))
    contrast = np.ptp(colour_a, axis=1).max(axis=1)
    same = np.abs(colour_a - colour_b).max(axis=(1, 2)) <= np.minimum(0.3 * contrast, _MAX_COLOUR_SHIFT)

    a, b = (_blur(rows[same, : _SIDE**2].reshape(-1, _SIDE, _SIDE), 0.7) for rows in (first, second))
    mean, difference = (a + b) / 2, a - b
    edges = mean - _blur(mean, 1.0)  # Resizing adds some multiple of this; moving an outline does not.
    sharpening = _mean(difference * edges) / (_mean(edges * edges) + 1e-6)
    rest = difference - sharpening.clip(-1, 1) * edges
    same[same] = (_detail(rest) <= _MAX_DETAIL_SHARE * _detail(mean)) & (
        np.abs(rest - _mean(rest)).max(axis=(1, 2)) <= _MAX_LOCAL_CHANGE
    )
    return same


def _blur(grey: Array, sigma: float) -> Array:
    positions = np.arange(_SIDE, dtype=np.float32)
    gaps = np.abs(positions - positions[:, None])
    kernel = np.exp(-0.5 * (gaps / sigma) ** 2) * (gaps <= 3)
    kernel /= kernel.sum(axis=1, keepdims=True)
    return kernel @ grey.astype(np.float32) @ kernel.T


def _mean(grey: Array) -> Array:
    return grey.mean(axis=(1, 2), keepdims=True)


def _detail(grey: Array) -> Array:
    """The root mean square step between neighbouring pixels."""
    return np.sqrt(sum(np.square(np.diff(grey, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2)) / 2)
