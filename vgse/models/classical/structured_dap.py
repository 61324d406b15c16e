"""DAP with a tree over the attributes (after Mensink, Verbeek and Csurka 2013). This project's reading."""

from typing import ClassVar

import numpy as np

from vgse.arrays import Array, softmax
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.classical.convex import Affine, fit_logistic, minimise
from vgse.models.classical.dap import Dap
from vgse.models.classical.likelihood import informative_attributes
from vgse.models.classical.tree_crf import chow_liu_tree, fit_crf

CRF_IMAGES = 1000
CRF_PENALTY = 1e-3


class StructuredDap(ClassicalModel):
    """A CRF on DAP's classifier scores. Attributes that go together share their evidence instead of repeating it.

    A class scores the log-probability of its attribute vector, plus an offset that has all classes predicted equally
    often on the training images.
    """

    grid: ClassVar = Dap.grid

    def __init__(self, penalty: float = 1.0, seed: int = 0) -> None:
        self.penalty = penalty
        self.seed = seed

    def _learn(self, training: ReducedSet) -> None:
        table = informative_attributes(training.classes, training.seen)
        present = table[training.labels]
        self.classifiers_ = fit_logistic(training.features, present, self.penalty)
        sample = np.random.default_rng(self.seed).permutation(len(present))[:CRF_IMAGES]
        scores = self.classifiers_(training.features[sample])
        scores -= (centre := scores.mean(axis=0))
        self.tree_ = chow_liu_tree(table[training.seen])
        self.gains_, _, self.couplings_ = fit_crf(self.tree_, scores, present[sample], CRF_PENALTY)
        # Biases and couplings add a constant to each class's score, so the offsets take their place.
        weights = (self.gains_ * table).T
        self.rule_ = Affine(weights, equalising_offsets(scores @ weights) - centre @ weights)

    def _scores(self, reduced: Array) -> Array:
        return self.rule_(self.classifiers_(reduced))


def equalising_offsets(scores: Array) -> Array:
    """What to add to each class's scores so that their softmax has the same mean for every class."""

    def objective(offsets: Array) -> tuple[float, Array]:
        shifted = scores + offsets
        probabilities = softmax(shifted)
        log_partition = shifted.max(axis=1) - np.log(probabilities.max(axis=1))
        return log_partition.mean() - offsets.mean(), probabilities.mean(axis=0) - 1 / len(offsets)

    return minimise(objective, np.zeros(scores.shape[1]), tolerance=1e-6)
