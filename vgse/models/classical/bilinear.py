"""Stochastic gradient descent on a compatibility x' W s, for the models that differ only in their loss."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from vgse.arrays import Array
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.tables import directions

BATCH_SIZE = 128


class BilinearModel(ClassicalModel):
    """Takes `steps` steps and keeps the mean of the weights. Stopping early is the only regulariser.

    The search varies `rate`, which moves the stopping point along the path at a constant cost.
    """

    grid: ClassVar = {"rate": [1.0, 3.0, 10.0, 30.0, 100.0]}
    has_bias: ClassVar[bool] = False

    def __init__(self, rate: float = 3.0, steps: int = 400, seed: int = 0) -> None:
        self.rate = rate
        self.steps = steps
        self.seed = seed

    @abstractmethod
    def _slopes(self, scores: Array, one_hot: Array) -> Array:
        """The derivative of each image's loss in its `scores` (images, seen classes)."""

    def _learn(self, training: ReducedSet) -> None:
        classes = directions(training.classes, training.seen)
        similarity = classes[training.seen] @ classes.T
        among_seen = similarity[:, training.seen]
        inputs = self._inputs(training.features)
        # W stays in the span of the seen classes, so it is kept as W = mix @ S, whatever the embeddings' width.
        mix = np.zeros((inputs.shape[1], len(among_seen)), np.float32)
        total = np.zeros_like(mix)
        for batch in np.random.default_rng(self.seed).integers(len(inputs), size=(self.steps, BATCH_SIZE)):
            rows = inputs[batch]
            slopes = self._slopes(rows @ mix @ among_seen, training.one_hot[batch])
            mix -= rows.T @ (self.rate / BATCH_SIZE * slopes)
            total += mix
        self.weights_ = total / self.steps @ similarity

    def _inputs(self, reduced: Array) -> Array:
        return np.pad(reduced, [(0, 0), (0, 1)], constant_values=0.3) if self.has_bias else reduced

    def _scores(self, reduced: Array) -> Array:
        return self._inputs(reduced) @ self.weights_


class HingeModel(BilinearModel):
    """A ranking loss with margin 1. Subclasses say how much each wrong class is to be pushed down."""

    @abstractmethod
    def _blame(self, violations: Array) -> Array:
        """Weights from 1 + wrong score - true score, as (images, seen classes). The true class's violation is 0."""

    def _slopes(self, scores: Array, one_hot: Array) -> Array:
        true_scores = (scores * one_hot).sum(axis=1, keepdims=True)
        blame = self._blame((1 - one_hot) * (1 + scores - true_scores)).astype(np.float32)
        return blame - one_hot * blame.sum(axis=1, keepdims=True)
