"""Convex combination of semantic embeddings (Norouzi et al. 2014)."""

from typing import ClassVar

import numpy as np

from vgse.arrays import Array, softmax, unit_rows
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.classical.seen_classifier import PENALTIES, seen_classifier
from vgse.models.tables import directions


class Conse(ClassicalModel):
    """Averages the embeddings of the `top` likeliest seen classes by probability, and scores classes by cosine."""

    grid: ClassVar = {"penalty": PENALTIES, "top": [3, 10, 30]}

    def __init__(self, penalty: float = 0.25, top: int = 10) -> None:
        self.penalty = penalty
        self.top = top

    def _learn(self, training: ReducedSet) -> None:
        self.classifier_ = training.once(seen_classifier, self.penalty)
        self.classes_ = directions(training.classes, training.seen)
        self.seen_ = training.seen

    def _scores(self, reduced: Array) -> Array:
        probabilities = softmax(self.classifier_(reduced))
        lowest_kept = np.sort(probabilities, axis=1)[:, -self.top :][:, :1]
        mixed = (probabilities * (probabilities >= lowest_kept)) @ self.classes_[self.seen_]
        return unit_rows(mixed) @ self.classes_.T
