"""Relative attributes (Parikh and Grauman 2011)."""

from typing import ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from vgse.arrays import Array
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.relative.rankers import RankSpace, fit_rankers, rank_space

PRIOR_IMAGES_PER_DIMENSION = 4
DEGREES_OF_FREEDOM = 4


class Relative(ClassicalModel):
    """A ranking function for each attribute, and a Gaussian for each class over the rank scores.

    An unseen class has the seen classes' mean covariance. Rank scores are strongly correlated, so classes are modelled
    on their `n_axes` principal axes, and the share `shrinkage` of each covariance is made spherical.

    Scores have Student's tails. Among unseen classes that changes no answer, but a Gaussian's log-density falls so
    fast that an offset between seen and unseen classes does not carry over from validation.
    """

    grid: ClassVar = {"penalty": [0.3, 3.0], "n_axes": [12, 24, 48], "shrinkage": [0.3, 0.9]}

    def __init__(self, penalty: float = 3.0, n_axes: int = 24, shrinkage: float = 0.9, seed: int = 0) -> None:
        self.penalty = penalty
        self.n_axes = n_axes
        self.shrinkage = shrinkage
        self.seed = seed

    def ranks(self, features: Array) -> Array:
        """How strongly each image shows each attribute, as (images, attributes)."""
        return self.reduction_(features) @ self.rankers_

    def _rank_space(self, training: ReducedSet) -> RankSpace:
        return training.once(_plain_space, self.penalty, self.seed)

    def _learn(self, training: ReducedSet) -> None:
        space = self._rank_space(training)
        self.rankers_, self.axes_ = space.rankers, np.ascontiguousarray(space.axes[:, : self.n_axes])
        self.means_ = space.means @ self.axes_
        self._learn_classes(space.residuals @ self.axes_, training)

    def _learn_classes(self, residuals: Array, training: ReducedSet) -> None:
        size = residuals.shape[1]
        residuals = residuals.astype(np.float64)
        pooled = residuals.T @ residuals / len(residuals)
        ridge = (self.shrinkage * np.trace(pooled) / size + 1e-9) * np.eye(size)
        prior = PRIOR_IMAGES_PER_DIMENSION * size
        whiteners = []
        for label in range(len(self.means_)):
            own = residuals[training.labels == label]
            covariance = (1 - self.shrinkage) * (own.T @ own + prior * pooled) / (len(own) + prior) + ridge
            whiteners.append(solve_triangular(np.linalg.cholesky(covariance), np.eye(size), lower=True).T)
        self.whiteners_ = np.array(whiteners, np.float32)

    def _scores(self, reduced: Array) -> Array:
        points = reduced @ (self.rankers_ @ self.axes_)
        log_densities = []
        for mean, whitener in zip(self.means_, self.whiteners_, strict=True):
            white = (points - mean) @ whitener
            falloff = np.log1p(np.einsum("ij,ij->i", white, white) / DEGREES_OF_FREEDOM)
            log_densities.append(np.log(whitener.diagonal()).sum() - (DEGREES_OF_FREEDOM + len(mean)) / 2 * falloff)
        return np.column_stack(log_densities)


def _plain_space(training: ReducedSet, penalty: float, seed: int) -> RankSpace:
    return rank_space(training, fit_rankers(training.features, training.labels, training.classes, penalty, seed))
