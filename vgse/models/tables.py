"""The three readings of a class table (classes, attributes): as directions, as yes or no, and as orderings."""

import numpy as np

from vgse.arrays import Array, unit_rows

TIE_WIDTH = 0.25


def directions(classes: Array, seen: Array) -> Array:
    """Each class as a unit vector from the mean of the seen classes."""
    return unit_rows(classes - classes[seen].mean(axis=0))


def binary_table(classes: Array, seen: Array) -> Array:
    """1 where a value is above the mean of all the seen classes' values, as AwA's binary table was made, else 0.

    An attribute that this would leave the same in every seen class is cut at its own mean over them instead.
    """
    known = classes[seen].astype(np.float64)
    splits = np.ptp((known > known.mean()).astype(int), axis=0) > 0
    return (classes > np.where(splits, known.mean(), known.mean(axis=0))).astype(np.float32)


def orderings(first: Array, second: Array, spread: Array) -> Array:
    """1 where `first` has more of an attribute than `second`, -1 where less, and 0 where the two are similar.

    Values are similar within a quarter of `spread`, the attribute's standard deviation over the seen classes.
    """
    gaps = first - second
    return np.sign(gaps) * (np.abs(gaps) > TIE_WIDTH * spread)
