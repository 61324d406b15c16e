"""What the pixels say of each part and look, with no model's guess: where it lies, its colours, its roughness."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array
from vgse.attributes.parts import FoundParts
from vgse.regions.patches import Patches


@dataclass(frozen=True)
class Appearance:
    """Measured on some training pictures.

    Attributes:
        heights: How far down the picture each part lies, from 0 to 1.
        sides: Whether each part forms the objects' upper outline (up to 1) or their lower one (down to -1).
        distances: How far the second part's regions lie from the first part's centre, as (parts, parts).
        colours: The share of each of `COLOURS` that nearly all of a look's pictures reach, as (parts, looks, colours).
        roughness: How much lightness varies within each look's regions, over the part's usual, as (parts, looks).
    """

    heights: Array
    sides: Array
    distances: Array
    colours: Array
    roughness: Array

    @classmethod
    def of(cls, patches: Patches, found: FoundParts, shown: Array) -> "Appearance":
        """`shown` (pictures, parts, looks) is positive where a picture's part has that look."""
        members, places = found.members, patches.places.astype(np.float32)
        values = np.dstack([places, patches.tones[..., 3], np.square(places).sum(axis=2)])
        means = members @ values / np.maximum(members.sum(axis=2, keepdims=True), 1)
        places, in_view = means[..., :2], np.asarray(shown.any(axis=2) & members.any(axis=2))
        scatter = means[..., 3] - np.square(places).sum(axis=2)
        gaps = np.sqrt((np.square(places[:, :, None] - places[:, None]).sum(axis=3) + scatter[:, None]).clip(0))
        roughness = _mean(means[..., 2:3], shown > 0) / np.maximum(_mean(means[..., 2], in_view), 1e-6)[:, None]
        colours = np.zeros((*shown.shape[1:], found.colours.shape[2]))
        for part, look in zip(*np.nonzero(shown.any(axis=0)), strict=True):
            colours[part, look] = np.quantile(found.colours[shown[:, part, look] > 0, part], 0.15, axis=0)
        sides = _outline_sides(part_maps(patches, found), shown.shape[1])
        distances = _mean(gaps, in_view[:, :, None] & in_view[:, None])
        return cls(_mean(places[..., 1], in_view), sides, distances, colours, roughness)


def part_maps(patches: Patches, found: FoundParts) -> Array:
    """Each picture's map of part numbers over its box, with -1 off the object, as (pictures, height, width)."""
    return np.stack([winners[mask] for winners, mask in zip(found.winners, patches.box_mask, strict=True)])


def _mean(values: Array, where: Array) -> Array:
    """The mean over the pictures that `where` marks, or 0 without any."""
    return (values * where).sum(axis=0) / np.maximum(where.sum(axis=0), 1)


def _outline_sides(maps: Array, count: int) -> Array:
    is_off = np.pad(maps < 0, [(0, 0), (1, 1), (0, 0)], constant_values=True)
    top, bottom, whole = (
        np.bincount(maps[(maps >= 0) & where], minlength=count) for where in (is_off[:, :-2], is_off[:, 2:], True)
    )
    return (top - bottom) / (top + bottom + 1.7 * whole / maps.shape[1] + 1)  # A part with little outline is near 0.
