"""An embarrassingly simple approach to zero-shot learning (Romera-Paredes and Torr 2015)."""

from typing import ClassVar

from vgse.arrays import Array
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.ridge import mixing_weights, solve_ridge
from vgse.models.tables import directions


class Eszsl(ClassicalModel):
    """W = (X'X + feature_penalty I)^-1 X'Y S (S'S + class_penalty I)^-1, on all the feature dimensions.

    The left half is a ridge classifier for each seen class, and the right half mixes those classifiers. Each feature
    penalty costs one Cholesky factorisation, and the class penalties next to nothing.
    """

    grid: ClassVar = {"feature_penalty": [0.03, 0.2, 1.0, 3.0, 20.0], "class_penalty": [0.1, 0.3, 1.0, 3.0, 10.0]}
    n_components = None

    def __init__(self, feature_penalty: float = 3.0, class_penalty: float = 1.0) -> None:
        self.feature_penalty = feature_penalty
        self.class_penalty = class_penalty

    def _learn(self, training: ReducedSet) -> None:
        mix = mixing_weights(directions(training.classes, training.seen), training.seen, self.class_penalty)
        self.weights_ = training.once(_ridge_classifiers, self.feature_penalty) @ mix

    def _scores(self, reduced: Array) -> Array:
        return reduced @ self.weights_


def _moments(training: ReducedSet) -> tuple[Array, Array]:
    return training.features.T @ training.features, training.features.T @ training.one_hot


def _ridge_classifiers(training: ReducedSet, penalty: float) -> Array:
    return solve_ridge(*training.once(_moments), penalty)
