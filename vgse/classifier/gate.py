"""Declining pictures that are unlike all of the classes. This module needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, present_means, unit_rows
from vgse.folds import Fold


@dataclass(frozen=True)
class Gate:
    """Accepts a picture whose cosine to the nearest of the unit class `means` reaches `threshold`."""

    means: Array
    threshold: Array

    def accepts(self, features: Array) -> Array:
        return np.greater_equal(_nearest_cosine(features, self.means), self.threshold)

    def with_classes(self, features: Array, labels: Array) -> "Gate":
        """A gate that also knows the classes of these images."""
        return Gate(np.vstack([self.means, _unit_means(features[:, : self.means.shape[1]], labels)]), self.threshold)


def fit_gate(features: Array, labels: Array, folds: Sequence[Fold], accept: float) -> Gate:
    """A gate that lets through the share `accept` of the pictures of classes that the folds hold out."""
    cosines = [
        _nearest_cosine(
            features[fold.scored[~fold.seen(labels)[labels[fold.scored]]]],
            _unit_means(features[fold.fit], labels[fold.fit]),
        )
        for fold in folds
    ]
    threshold = np.quantile(np.concatenate(cosines), 1 - accept) if folds and accept < 1 else -1.0
    return Gate(_unit_means(features, labels), np.array(threshold))


def _nearest_cosine(features: Array, means: Array) -> Array:
    return (unit_rows(features[:, : means.shape[1]]) @ means.T).max(axis=1, initial=-1)


def _unit_means(features: Array, labels: Array) -> Array:
    return unit_rows(present_means(features, labels))
