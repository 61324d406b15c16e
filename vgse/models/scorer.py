"""A finished classifier as plain arrays, so that prediction needs NumPy alone."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, unit_rows


@dataclass(frozen=True)
class Cosine:
    """The cosine between an image's projected features and each of the unit `directions` (classes, dimensions)."""

    mean: Array
    projection: Array
    directions: Array

    def scores(self, features: Array) -> Array:
        return unit_rows((features - self.mean) @ self.projection) @ self.directions.T


@dataclass(frozen=True)
class Linear:
    """Scores that are linear in the features, with `weights` as (classes, features)."""

    weights: Array
    bias: Array

    def scores(self, features: Array) -> Array:
        return features @ self.weights.T + self.bias

    def scaled(self, factors: Array) -> "Linear":
        """With each class's score multiplied by its factor."""
        return Linear(self.weights * factors[:, None], self.bias * factors)

    def __add__(self, other: "Linear") -> "Linear":
        return Linear(self.weights + other.weights, self.bias + other.bias)


@dataclass(frozen=True)
class Scorer:
    """Calibrated logits: each class's cosine times its `scale`, plus a linear score."""

    cosine: Cosine
    scale: Array
    linear: Linear

    def logits(self, features: Array) -> Array:
        return self.cosine.scores(features) * self.scale + self.linear.scores(features)


@dataclass(frozen=True)
class Gate:
    """Declines a picture that is further from every class's unit mean than most pictures of a new class are."""

    means: Array
    threshold: Array

    def familiarity(self, features: Array) -> Array:
        return (unit_rows(features) @ self.means.T).max(axis=1, initial=-1)

    def accepts(self, features: Array) -> Array:
        return np.greater_equal(self.familiarity(features), self.threshold)
