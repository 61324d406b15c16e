"""Whitening features by their spread within classes, for the relations and the cosine models."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from vgse.arrays import Array, thinned

SHRINKAGE = 3.0
SPARE_DIMENSIONS = 32


def shrunk_factor(deviations: Array, shrinkage: float) -> Array:
    """The lower Cholesky factor of the covariance, with `shrinkage` times its mean variance added to the diagonal."""
    covariance = deviations.T @ deviations / len(deviations)
    covariance[np.diag_indices_from(covariance)] += shrinkage * covariance.diagonal().mean() + 1e-10
    return scipy.linalg.cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)


@dataclass(frozen=True)
class Space:
    """A few whitened dimensions: those in which the seen classes' means differ, and the widest of the rest."""

    mean: Array
    projection: Array

    def project(self, features: Array) -> Array:
        return features @ self.projection - self.mean @ self.projection


class Whitening:
    """Whitening by the within-class covariance, shrunk toward a sphere. It reads only `rows`, if they are given."""

    def __init__(self, features: Array, labels: Array, rows: Array | None = None) -> None:
        rows = np.arange(len(features)) if rows is None else rows
        present, local = np.unique(labels[rows], return_inverse=True)
        self.means = np.stack(
            [features[rows[labels[rows] == label]].mean(axis=0, dtype=np.float32) for label in present]
        )
        self.mean = self.means.mean(axis=0)
        some = thinned(len(rows))
        self.deviations = features[rows[some]].astype(np.float32, copy=False) - self.means[local[some]]
        if self.deviations.any():
            self.factor = shrunk_factor(self.deviations, SHRINKAGE)
        else:  # One image a class shows no spread, so no direction is favoured.
            self.factor = np.eye(features.shape[1], dtype=np.float32)

    def whiten(self, features: Array) -> Array:
        return scipy.linalg.solve_triangular(self.factor, (features - self.mean).T, lower=True, check_finite=False).T

    def as_weights(self, directions: Array) -> Array:
        """For directions in the whitened space, as rows, the weights on centred features that give the same scores."""
        return scipy.linalg.solve_triangular(self.factor, directions.T, lower=True, trans=1, check_finite=False).T

    def space(self) -> Space:
        widest = np.random.default_rng(0).standard_normal((len(self.mean), SPARE_DIMENSIONS), np.float32)
        for _ in range(3):
            widest = np.linalg.qr(self.deviations.T @ (self.deviations @ widest))[0]
        basis = np.linalg.qr(self.whiten(np.vstack([self.means[1:], self.mean + widest.T])).T)[0]
        return Space(self.mean, np.ascontiguousarray(self.as_weights(basis.T).T))
