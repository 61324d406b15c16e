"""Random class splits, and problems from ready-made features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vgse.arrays import Array
from vgse.classifier.inputs import Inputs, View
from vgse.evaluation.problem import Problem
from vgse.folds import held_out_images


def redraw_split(labels: Array, tested: Array, count: int, class_split: int, groups: Array | None = None) -> Array:
    """Which images are test images once `count` classes, drawn by the seed `class_split`, are the unseen ones.

    `tested` marks today's test images. All of an unseen class's images are tested. A class that had test images only,
    and is now seen, keeps a fifth of them. Among seen classes, images that share a value in `groups` stay on one side.
    """
    rng = np.random.default_rng(class_split)
    unseen = np.isin(labels, rng.choice(np.unique(labels), count, replace=False))
    groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    was_seen = np.isin(labels, labels[~tested])
    drawn = held_out_images(labels, rng.random(len(labels))[groups])
    test_groups = groups[~unseen & np.where(was_seen, tested, drawn)]
    newly_tested = np.isin(groups, test_groups) & ~np.isin(groups, groups[~unseen & ~tested])
    return unseen | np.where(was_seen, tested, newly_tested)


@dataclass(frozen=True)
class Benchmark:
    """Images' features, and a class table that owes nothing to them. `train` and `test` index the images."""

    features: Array
    labels: Array
    train: Array
    test: Array
    names: list[str]
    classes: Array

    def with_unseen(self, count: int, class_split: int) -> Self:
        """The same images, with `count` classes unseen. See `redraw_split`."""
        used = np.union1d(self.train, self.test)
        tested = redraw_split(self.labels[used], np.isin(used, self.test), count, class_split)
        return replace(self, train=used[~tested], test=used[tested])

    def problem(self, seed: int) -> Problem:
        """`seed` draws the validation folds."""
        inputs = Inputs(self.features[self.train], self.labels[self.train], View(self.classes)).with_folds(seed)
        return Problem(inputs, self.features[self.test], self.labels[self.test], self.names)
