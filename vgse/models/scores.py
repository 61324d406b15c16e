"""Fitted class scores as plain arrays. Each reads as many leading columns of the features as it has weights for."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vgse.arrays import Array, unit_rows


class Scores(Protocol):
    def scores(self, features: Array) -> Array:
        """A score for each image and class, as (images, classes). Higher is likelier."""


@dataclass(frozen=True)
class Cosine:
    """The cosine between an image's projected features and each of the unit `directions` (classes, dimensions)."""

    mean: Array
    projection: Array
    directions: Array

    def scores(self, features: Array) -> Array:
        return unit_rows((features[:, : len(self.mean)] - self.mean) @ self.projection) @ self.directions.T


@dataclass(frozen=True)
class Linear:
    """Scores that are linear in the features, with `weights` as (classes, features)."""

    weights: Array
    bias: Array

    @classmethod
    def standardised(cls, weights: Array, features: Array) -> "Linear":
        """Scores by `weights`, with mean 0 and variance 1 on these images. A row of zeros scores 0."""
        scores = features[:, : weights.shape[1]] @ weights.T
        return cls(weights, -scores.mean(axis=0)).scaled(1 / np.maximum(scores.std(axis=0), 1e-6))

    def scores(self, features: Array) -> Array:
        return features[:, : self.weights.shape[1]] @ self.weights.T + self.bias

    def scaled(self, factors: Array) -> "Linear":
        """With each class's score multiplied by its factor."""
        return Linear(self.weights * factors[:, None], self.bias * factors)

    def shifted(self, start: int) -> "Linear":
        """The same scores, for features that begin at column `start`."""
        return Linear(np.pad(self.weights, [(0, 0), (start, 0)]), self.bias)
