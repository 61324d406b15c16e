"""The semantic autoencoder (Kodirov, Xiang and Gong 2017)."""

from typing import ClassVar, Literal

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.tables import directions


class Sae(ClassicalModel):
    """Minimises |X - S W|^2 + encoding |X W' - S|^2, and matches by cosine among `attributes` or `features`.

    Its Sylvester equation, S'S W + encoding W X'X = (1 + encoding) S'X, is a division in the eigenvectors of S'S and
    X'X, which every setting shares.
    """

    grid: ClassVar = {
        "encoding": [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0],
        "space": ["attributes", "features"],
    }

    def __init__(self, encoding: float = 10.0, space: Literal["attributes", "features"] = "attributes") -> None:
        self.encoding = encoding
        self.space = space

    def _learn(self, training: ReducedSet) -> None:
        self.classes_ = directions(training.classes, training.seen)
        class_values, class_axes, cross, feature_values, feature_axes = training.once(_diagonalised)
        divisors = class_values[:, None] + self.encoding * feature_values + 1e-4
        self.encoder_ = class_axes @ ((1 + self.encoding) * cross / divisors) @ feature_axes.T

    def _scores(self, reduced: Array) -> Array:
        if self.space == "attributes":
            return unit_rows(reduced @ self.encoder_.T) @ self.classes_.T
        return unit_rows(reduced) @ unit_rows(self.classes_ @ self.encoder_).T


def _diagonalised(training: ReducedSet) -> tuple[Array, ...]:
    features, seen_classes = training.features, directions(training.classes, training.seen)[training.seen]
    counts = training.one_hot.sum(axis=0)
    class_axes, singular, _ = np.linalg.svd(seen_classes.T * np.sqrt(counts), full_matrices=False)
    feature_values, feature_axes = np.linalg.eigh(features.T @ features)
    cross = (seen_classes @ class_axes).T @ (training.one_hot.T @ features) @ feature_axes
    return singular**2, class_axes, cross, np.maximum(feature_values, 0), feature_axes
