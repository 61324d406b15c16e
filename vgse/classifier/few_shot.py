"""Classes that are known from a few pictures."""

from dataclasses import replace

import numpy as np

from vgse.arrays import Array, class_means, unit_rows
from vgse.models.scores import Cosine

PICTURES_TO_BE_HALF_SEEN = 8


def seen_shares(labels: Array, checkable: Array) -> Array:
    """How much of the seen classes' calibration each class takes, from 0 to 1. `labels` are those of its pictures.

    That calibration was fitted for the `checkable` classes, which take all of it. Any other class takes more of it the
    more pictures it has, so a class with one picture competes almost as an unseen class does.
    """
    counts = np.bincount(labels, minlength=len(checkable))
    return np.where(checkable & (counts > 0), 1.0, counts / (counts + PICTURES_TO_BE_HALF_SEEN))


def turned_toward(cosine: Cosine, examples: Array, labels: Array) -> Cosine:
    """`cosine` with each class's direction turned toward its examples' mean. The direction counts as one example."""
    n_classes = len(cosine.directions)
    points = (examples[:, : len(cosine.mean)] - cosine.mean) @ cosine.projection
    counts = np.bincount(labels, minlength=n_classes)[:, None].astype(np.float32)
    means = unit_rows(class_means(points, labels, n_classes))
    return replace(cosine, directions=unit_rows(cosine.directions + counts * means))
