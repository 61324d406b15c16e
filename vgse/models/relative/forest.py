"""Relative attributes with a random forest in place of the Gaussians. The formulas are this project's reading."""

from typing import ClassVar

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from vgse.arrays import Array
from vgse.models.classical.base import ReducedSet
from vgse.models.relative.linear import Relative
from vgse.models.relative.rankers import neighbour_shares

SAMPLES_PER_CLASS = 150


class RfRelative(Relative):
    """A forest on real rank scores of the seen classes, and modelled ones of the unseen classes.

    A modelled sample is the unseen class's mean plus the deviation of a real image from a neighbouring seen class,
    so it keeps the shape that real classes have, Gaussian or not.
    """

    grid: ClassVar = {"penalty": [0.3, 3.0], "n_axes": [12, 48]}

    def __init__(
        self, penalty: float = 3.0, n_axes: int = 12, n_trees: int = 40, leaf_size: int = 30, seed: int = 0
    ) -> None:
        self.penalty = penalty
        self.n_axes = n_axes
        self.n_trees = n_trees
        self.leaf_size = leaf_size
        self.seed = seed

    def _learn_classes(self, residuals: Array, training: ReducedSet) -> None:
        rng = np.random.default_rng(self.seed)
        labels = np.repeat(np.arange(len(self.means_)), SAMPLES_PER_CLASS)
        donors = [
            rng.choice(len(residuals), SAMPLES_PER_CLASS, p=_donors(label, training)) for label in np.unique(labels)
        ]
        forest = ExtraTreesClassifier(self.n_trees, min_samples_leaf=self.leaf_size, random_state=self.seed)
        self.forest_ = forest.fit((self.means_[labels] + residuals[np.concatenate(donors)]) @ self.axes_.T, labels)

    def _scores(self, reduced: Array) -> Array:
        return np.log(self.forest_.predict_proba(reduced @ (self.rankers_ @ self.axes_) @ self.axes_.T) + 1e-4)


def _donors(label: int, training: ReducedSet) -> Array:
    """The chance of each training image to lend its deviation to class `label`."""
    if training.seen[label]:
        chances = (training.labels == label).astype(float)
    else:
        shares = neighbour_shares(training.classes[label], training.classes[training.seen]).sum(axis=(0, 2))
        chances = (shares / np.bincount(training.targets))[training.targets]
    return chances / chances.sum()
