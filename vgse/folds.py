"""Validation folds: seen classes that take turns at being unseen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, seen_mask, thinned

HELD_OUT_SHARE = 0.2
MOST_CHECKED = 3000
N_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """`fit` and `check` index the training images. No image of the classes in `held_out` is in `fit`.

    `check` holds all of their images, and a fifth of those of the other classes.
    """

    held_out: Array
    fit: Array
    check: Array

    @property
    def scored(self) -> Array:
        """The rows of `check` that validation scores: all of them, or an even sample of a large fold."""
        return self.check[thinned(len(self.check), MOST_CHECKED)]

    def seen(self, labels: Array) -> Array:
        """Which classes have images in `fit`. `labels` are those of all the training images."""
        return seen_mask(labels[self.fit], int(np.max(labels)) + 1)


def make_folds(
    labels: Array,
    n_folds: int,
    seed: int,
    groups: Array | None = None,
    eligible: Array | None = None,
    first: Sequence[int] = (),
) -> list[Fold]:
    """Up to `n_folds` folds with disjoint held-out classes: a fifth of the classes each, and two where that leaves two.

    Within a class that stays seen, images that share a value in `groups` stay on one side. If `eligible` is given,
    only those classes are held out. `first` fixes the first fold's classes, as a benchmark does.
    """
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(labels) if eligible is None else eligible)
    size = max(1, min(max(2, int(HELD_OUT_SHARE * len(classes))), len(classes) - 2))
    groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    folds = []
    rest = classes[~np.isin(classes, first)]
    turns = [rest[start : start + size] for start in range(0, len(rest) - size + 1, size)]
    for held_out in map(np.sort, ([np.array(first), *turns] if len(first) else turns)[:n_folds]):
        checked = np.isin(labels, held_out) | held_out_images(labels, rng.random(len(labels))[groups])
        folds.append(Fold(held_out, np.flatnonzero(~checked), np.flatnonzero(checked)))
    return folds


def held_out_images(labels: Array, draws: Array) -> Array:
    """About a fifth of each class, lowest draws first. Every class keeps the images with its highest draw."""
    held = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        members = labels == label
        values = np.unique(draws[members])
        count = min(len(values) - 1, max(1, round(HELD_OUT_SHARE * len(values))))
        held |= members & (draws < values[count])
    return held
