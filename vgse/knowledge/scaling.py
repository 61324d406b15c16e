"""Putting the columns of a table of numbers on one scale, so that none swamps the others."""

import numpy as np

from vgse.arrays import Array

STEP = 3.0  # A column this many times larger than the next is in another unit.
SPREAD = 8.0  # So is one this many times larger than three quarters of them.
LEAST_SHARE = 0.1  # Fewer small columns than this share are rare attributes, not another unit.


def on_one_scale(table: Array, seen: Array) -> Array:
    """The (classes, columns) table as it is if its columns share a unit, and otherwise as ranks between 0 and 1.

    Only the rows in the mask `seen` decide, so no unseen class changes another class's numbers.
    """
    sizes = np.abs(table[seen]).max(axis=0, initial=0)
    if not sizes.any():
        return table
    if _share_a_unit(np.sort(sizes[sizes > 0])):
        return np.clip(table, -SPREAD * sizes.max(), SPREAD * sizes.max())
    return np.column_stack([_ranks(column, column[seen]) for column in table.T])


def _share_a_unit(sizes: Array) -> bool:
    """Judged by each column's largest magnitude, in rising order."""
    has_step = (sizes[1:] > STEP * sizes[:-1])[int(LEAST_SHARE * len(sizes)) :].any()
    one_outweighs_all = sizes[-1] > max(np.linalg.norm(sizes[:-1]), STEP * sizes[0])
    return not (has_step or one_outweighs_all or sizes[-1] > SPREAD * np.quantile(sizes, 0.75))


def _ranks(values: Array, reference: Array) -> Array:
    """The share of `reference` below each value, counting ties as half. Values between two are interpolated."""
    levels, counts = np.unique(reference, return_counts=True)
    return np.interp(values, levels, (counts.cumsum() - counts / 2) / len(reference))
