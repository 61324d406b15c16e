"""Problems from ready-made features and a class table that owes nothing to the images."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vgse.arrays import Array
from vgse.evaluation.folds import held_out_images, make_folds
from vgse.evaluation.problem import Problem

N_FOLDS = 5


@dataclass(frozen=True)
class Benchmark:
    """`train` and `test` index the rows of `features` and `labels`."""

    features: Array
    labels: Array
    train: Array
    test: Array
    names: list[str]
    classes: Array

    def with_unseen(self, count: int, class_split: int) -> Self:
        """The same images with `count` classes, drawn by `class_split`, unseen.

        All of their images become test images. A class that was unseen and no longer is keeps a fifth for testing.
        """
        rng = np.random.default_rng(class_split)
        used = np.union1d(self.train, self.test)
        labels = self.labels[used]
        unseen = rng.choice(np.unique(labels), count, replace=False)
        was_seen = np.isin(labels, self.labels[self.train])
        tested = np.where(was_seen, np.isin(used, self.test), held_out_images(labels, rng.random(len(used))))
        tested |= np.isin(labels, unseen)
        return replace(self, train=used[~tested], test=used[tested])

    def problem(self, seed: int) -> Problem:
        """`seed` draws the validation folds."""
        folds = make_folds(self.labels[self.train], N_FOLDS, seed)
        return Problem(
            train_features=self.features[self.train],
            train_labels=self.labels[self.train],
            test_features=self.features[self.test],
            test_labels=self.labels[self.test],
            names=self.names,
            classes=self.classes,
            folds=folds,
            fold_classes=[self.classes] * len(folds),
        )
