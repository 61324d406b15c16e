"""Finding copies of a picture, whether resized, re-compressed, flipped, turned by quarters, lightened or darkened."""

from collections.abc import Callable, Iterator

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

# Standard deviations of grey: of a typical photo, and of one so plain that more contrast would only show its noise.
_USUAL_CONTRAST, _LEAST_CONTRAST = 45, 12

_SYMMETRIES = 8  # Four quarter turns, each with and without a mirror.
_CANDIDATES = 2 * _SYMMETRIES  # A symmetric picture fills eight places by itself.
_BLOCK = 2000  # Pairs compared at once.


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
    found = np.full(len(queries), -1)
    for rows, copies in _matches(np.asarray(queries), np.asarray(references), lambda rows, _: found[rows] < 0):
        found[rows] = copies
    return found


def copy_families(signatures: Array) -> Array:
    """A family number for each row of signatures. Copies share one, and so do copies of copies.

    Families are numbered from 0 in the order of their first rows. A picture without copies is a family of one.
    """
    signatures = np.asarray(signatures)
    families = np.arange(len(signatures))
    # A picture with many exact copies has only those as candidates, so each family's first is searched again.
    while True:
        firsts = np.unique(families, return_index=True)[1]
        joined = _join_copies(signatures[firsts])
        if len(np.unique(joined)) == len(firsts):
            return families
        families = joined[families]


def _join_copies(signatures: Array) -> Array:
    """The connected component of each row, where rows are linked to the copies among their candidates."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = np.hstack([np.empty((2, 0), int), *_matches(signatures, signatures, np.not_equal)])
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(signatures),) * 2)
    return connected_components(graph, directed=False)[1]


def _matches(
    queries: Array, references: Array, is_wanted: Callable[[Array, Array], Array]
) -> Iterator[tuple[Array, Array]]:
    """Blocks of (query rows, reference rows) that are copies, each query's nearest candidates first.

    `is_wanted` takes such a pair of row arrays, and says which pairs are worth comparing.
    """
    if len(queries) and len(references):
        yield from _matches_as_lit(queries, references, is_wanted)
        yield from _matches_as_lit(_evenly_lit(queries), _evenly_lit(references), is_wanted)


def _evenly_lit(signatures: Array) -> Array:
    """The signatures that the pictures would have with one brightness and contrast. Plain ones stay as they are."""
    lit = np.empty_like(signatures)
    for start in range(0, len(signatures), _BLOCK):
        rows = signatures[start : start + _BLOCK].astype(np.float32)
        grey = rows[:, : _SIDE**2]
        mean, contrast = grey.mean(axis=1, keepdims=True), grey.std(axis=1, keepdims=True)
        even = 128 + (rows - mean) * _USUAL_CONTRAST / np.maximum(contrast, _LEAST_CONTRAST)
        lit[start : start + _BLOCK] = np.where(contrast > _LEAST_CONTRAST, even, rows).round().clip(0, 255)
    return lit


def _matches_as_lit(
    queries: Array, references: Array, is_wanted: Callable[[Array, Array], Array]
) -> Iterator[tuple[Array, Array]]:
    """As `_matches`, for copies of the same brightness and contrast."""
    from scipy.spatial import KDTree

    cells = _cell_colours(references)
    tree = KDTree(np.concatenate([_search_keys(_orient(cells, symmetry)) for symmetry in range(_SYMMETRIES)]))
    keys = _search_keys(_cell_colours(queries))
    _, nearest = tree.query(keys, k=_CANDIDATES, eps=1, distance_upper_bound=_MAX_LAYOUT_DISTANCE)
    for candidates in nearest.T:
        symmetries, copies = np.divmod(candidates, len(references))  # No candidate gives `_SYMMETRIES`.
        for symmetry in range(_SYMMETRIES):
            rows = np.flatnonzero(symmetries == symmetry)
            rows = rows[is_wanted(rows, copies[rows])]
            for start in range(0, len(rows), _BLOCK):
                block = rows[start : start + _BLOCK]
                same = block[_same_picture(queries[block], _orient_signatures(references[copies[block]], symmetry))]
                yield same, copies[same]


def _orient(grids: Array, symmetry: int) -> Array:
    """Square grids (N, side, side, ...) turned by `symmetry` quarter turns, and mirrored first if it is 4 to 7."""
    return np.rot90(grids[:, :, ::-1] if symmetry >= 4 else grids, symmetry, axes=(1, 2))


def _orient_signatures(signatures: Array, symmetry: int) -> Array:
    """The signatures that the pictures would have after `_orient`."""
    grey = signatures[:, : _SIDE**2].reshape(-1, _SIDE, _SIDE)
    colour = signatures[:, _SIDE**2 :].reshape(-1, _COLOUR_SIDE, _COLOUR_SIDE, 3)
    return np.hstack([_orient(part, symmetry).reshape(len(signatures), -1) for part in (grey, colour)])


def _cell_colours(signatures: Array) -> Array:
    """The mean colour of each cell of a 4 x 4 grid, as (N, 4, 4, 3). Copying moves it by a level or two."""
    colour = signatures[:, _SIDE**2 :].reshape(-1, 4, _COLOUR_SIDE // 4, 4, _COLOUR_SIDE // 4, 3)
    return colour.mean(axis=(2, 4), dtype=np.float32)


def _search_keys(cells: Array) -> Array:
    """The cells' cosine transform. It keeps distances, and gathers the spread in few axes, as a k-d tree needs."""
    from scipy.fft import dctn

    return dctn(cells, axes=(1, 2, 3), norm="ortho").reshape(len(cells), -1)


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
