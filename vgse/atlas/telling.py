"""Which attributes tell a class from the others: those that are strong in it, and rare elsewhere."""

import numpy as np

from vgse.arrays import Array
from vgse.attributes.parts import PartModel

FLOOR = 0.1  # of the mean strength. It keeps a trace of a very rare attribute from counting for much.
REPEATED_COLOUR = 0.5


def distinction(profiles: Array) -> Array:
    """The log of how many times stronger each attribute is in each class than in the mean of the other classes."""
    others = (profiles.sum(axis=0) - profiles).clip(0) / max(len(profiles) - 1, 1)
    floor = FLOOR * profiles.mean() + 1e-9
    return np.log((profiles + floor) / (others + floor))


def best_of_each_part(scores: Array, model: PartModel, most: int, allowed: Array | list[int]) -> list[int]:
    """Up to `most` of the `allowed` attributes with positive scores, best first and each on another part.

    A colour counts for less each time that it is chosen, so that an orange patch on a black bird gets its turn.
    """
    left, chosen = scores * np.isin(np.arange(len(scores)), allowed), list[int]()
    while len(chosen) < most and left.max() > 0:
        chosen.append(best := int(left.argmax()))
        left[model.part_of == model.part_of[best]] = 0
        left[model.is_colour & (model.trait_of == model.trait_of[best])] *= REPEATED_COLOUR
    return chosen
