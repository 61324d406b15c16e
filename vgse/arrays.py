"""Small array operations that every stage uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit_rows(rows: Array) -> Array:
    """Each row scaled to length 1. A zero row stays zero."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def softmax(scores: Array) -> Array:
    """Softmax over the last axis. SciPy's costs a quarter of a second to import, which `predict` would pay."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def class_means(rows: Array, labels: Array, n_classes: int) -> Array:
    """The mean row of each class, as (n_classes, columns). A class with no rows gets zeros."""
    means = np.zeros((n_classes, rows.shape[1]), np.result_type(rows.dtype, np.float32))
    for label in np.unique(labels):
        means[label] = rows[labels == label].mean(axis=0, dtype=means.dtype)
    return means


def seen_mask(labels: Array, n_classes: int) -> Array:
    """Which classes have at least one row in `labels`."""
    return np.bincount(labels, minlength=n_classes) > 0


def balanced_weights(labels: Array) -> Array:
    """Image weights that sum to 1 and give each class present an equal share."""
    counts = np.bincount(labels)
    return 1 / (counts[labels] * np.count_nonzero(counts))


def thinned(count: int, most: int = 8000) -> slice:
    """A slice that takes at most `most` of `count` rows, evenly spaced."""
    return slice(None, None, -(-count // most))


def present_means(rows: Array, labels: Array) -> Array:
    """The mean row of each class that has rows, in the order of the labels."""
    present, local = np.unique(labels, return_inverse=True)
    return class_means(rows, local, len(present))


def first_equal_rows(rows: Array) -> Array:
    """For each row, the position of the first row that equals it apart from rounding errors."""
    order = np.argsort(rows @ np.random.default_rng(0).normal(size=rows.shape[1]))
    differs = np.abs(np.diff(rows[order], axis=0)).max(axis=1) > 1e-5
    firsts = np.empty(len(rows), np.int64)
    for equal in np.split(order, np.flatnonzero(differs) + 1):
        firsts[equal] = equal.min()
    return firsts
