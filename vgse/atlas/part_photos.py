"""A photo of an object with a clean map of its parts, and the colours that parts are drawn in."""

import colorsys

import numpy as np
from PIL import Image
from scipy.ndimage import binary_propagation, distance_transform_edt, gaussian_filter
from skimage.measure import label

from vgse.arrays import Array
from vgse.atlas.photos import Photo
from vgse.data.images import ImageSource, open_image
from vgse.regions.colours import lab

NO_PART = 256  # What a map of parts holds off the object.
SPECK = 0.3  # of a part's largest piece
STRAY = 0.1  # of the object's largest piece
HOLE = 0.01  # of the map
SMOOTHING, SPILL_REACH = 1.1, 7  # in pixels of the map
SPILL_TOLERANCE = 16  # in CIELAB


def part_photo(source: ImageSource, size: int, box: Array, box_mask: Array, winners: Array) -> Photo:
    """What lies in the `box` of a picture, at least `size` pixels a side if it has them, with its parts as regions.

    `box_mask` maps the regions over that box, and `winners` has each one's part, or -1 off the object.
    """
    picture = open_image(source, int(size / (box[2:] - box[:2]).min()))
    left, top, right, bottom = (box * np.tile(picture.size, 2)).tolist()
    shape = max(1, round(right - left)), max(1, round(bottom - top))
    picture = picture.resize(shape, Image.Resampling.BICUBIC, (left, top, right, bottom))
    tones = lab(np.asarray(picture.resize(box_mask.shape[::-1], Image.Resampling.BOX)))
    return Photo(picture, part_map(box_mask, winners, tones))


def part_map(box_mask: Array, winners: Array, tones: Array) -> Array:
    """Each pixel's part or `NO_PART`, with smooth borders. Specks and small holes go to what surrounds them.

    `tones` has the pixels' colours in CIELAB.
    """
    parts = np.where(winners < 0, NO_PART, winners)[box_mask]
    parts[_spilled(parts == NO_PART, tones)] = NO_PART
    parts[_small_pieces(parts != NO_PART, STRAY)] = NO_PART
    holes = label(parts == NO_PART, connectivity=1)
    is_noise = _small_pieces(np.where(parts == NO_PART, 0, parts + 1), SPECK)
    is_noise |= (holes > 0) & (np.bincount(holes.ravel())[holes] < HOLE * holes.size)
    parts = parts[tuple(distance_transform_edt(is_noise, return_distances=False, return_indices=True))]
    present = np.unique(parts)
    votes = gaussian_filter((parts == present[:, None, None]).astype(np.float32), SMOOTHING, axes=(1, 2))
    # Smoothing would wear a small or thin part away, if its votes did not count for more.
    return present[(votes / np.sqrt(votes.max(axis=(1, 2), keepdims=True))).argmax(axis=0)].astype(np.int16)


def main_pieces(parts: Array, weights: Array) -> Array:
    """A map of parts in which each keeps one connected piece: that whose pixels have the most `weights`."""
    pieces = label(parts, background=NO_PART, connectivity=1)
    totals, best = np.bincount(pieces.ravel(), weights.ravel())[pieces], np.zeros(NO_PART + 1)
    np.maximum.at(best, parts, totals)
    return np.where(totals >= best[parts], parts, NO_PART)


def _spilled(is_off: Array, tones: Array) -> Array:
    """The background, with what the object's outer regions took in of it: pixels of its colour that join on to it."""
    if not is_off.any():
        return is_off
    depth = distance_transform_edt(~is_off)

    def gap_to_nearby(weights: Array) -> Array:
        sums = gaussian_filter(np.dstack([tones * weights[..., None], weights]), SPILL_REACH / 2, axes=(0, 1))
        return np.linalg.norm(tones - sums[..., :3] / np.maximum(sums[..., 3:], 1e-12), axis=2)

    behind, own = gap_to_nearby(is_off.astype(np.float32)), gap_to_nearby(np.square(depth, dtype=np.float32))
    is_like = (depth <= SPILL_REACH) & (behind < SPILL_TOLERANCE) & (behind < 0.6 * own)
    return binary_propagation(is_off, mask=is_like | is_off)


def _small_pieces(values: Array, share: float) -> Array:
    """Where a connected piece of one value other than 0 is under `share` of that value's largest piece."""
    pieces, values = label(values, connectivity=1), values.astype(np.intp)
    sizes, largest = np.bincount(pieces.ravel())[pieces], np.zeros(values.max() + 1, np.intp)
    np.maximum.at(largest, values, sizes)
    return (values > 0) & (sizes < share * largest[values])


def part_colour(part: int) -> str:
    """A colour such as "#e04a3f". Parts with near numbers, which lie at a like height, get very different ones."""
    channels = colorsys.hls_to_rgb((0.02 + part * 0.381966) % 1, (0.55, 0.38, 0.52, 0.72)[part % 4], 0.85)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
