"""Finding copies of a picture, resized and re-compressed ones too."""

import numpy as np
from PIL import Image

from vgse.arrays import Array

_SIDE, _COLOUR_SIDE = 32, 8
SIGNATURE_SIZE = _SIDE**2 + 3 * _COLOUR_SIDE**2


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
    _, nearest = KDTree(_layout(references)).query(_layout(queries), k=8, distance_upper_bound=20)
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
    a, b = (rows[:, : _SIDE**2].reshape(-1, _SIDE, _SIDE).astype(np.float32) for rows in (first, second))
    return _detail(a - b) <= 0.2 * np.minimum(_detail(a), _detail(b))


def _detail(grey: Array) -> Array:
    """The root mean square step between neighbouring pixels."""
    return np.sqrt(sum(np.square(np.diff(grey, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2)) / 2)
