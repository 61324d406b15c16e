"""Turning scores into probabilities, on held-out seen classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from vgse.arrays import Array, softmax
from vgse.evaluation.metrics import balanced_weights, best_offset, seen_unseen_curve

PRIOR_WEIGHT = 1e-3
IMAGES_TO_TRUST_H = 50


@dataclass(frozen=True)
class Evidence:
    """One fold's `scores` as (kinds of score, images, classes), its images' labels, and which classes it saw."""

    scores: Array
    labels: Array
    seen: Array


@dataclass(frozen=True)
class Calibration:
    """A weight for each kind of score, for seen classes and for unseen ones, and an offset to take from seen ones."""

    seen_weights: list[float]
    unseen_weights: list[float]
    offset: float

    def weights(self, seen: Array) -> Array:
        """As (kinds of score, classes). `seen` may lie between 0 and 1, for a class that is known from a few images."""
        return (np.outer(self.seen_weights, seen) + np.outer(self.unseen_weights, 1.0 - seen)).astype(np.float32)

    def logits(self, scores: Array, seen: Array) -> Array:
        return np.einsum("knc,kc->nc", scores, self.weights(seen)) - np.float32(self.offset) * seen


def calibrate(folds: Sequence[Evidence]) -> Calibration:
    """The weights with the best likelihood, then the offset with the best H.

    Seen and held-out classes count equally. A weak prior keeps the weights finite when validation makes no mistake,
    and the first kind of score always keeps some weight, so that classes never tie. The fewer the images,
    the closer seen and unseen weights stay to each other, and the offset to the likelihood's own.
    """
    kinds = len(folds[0].scores)
    spreads = np.tile(np.maximum(folds[0].scores.std(axis=2).mean(axis=1), 1e-6), 2)
    image_weights = [_image_weights(fold) / len(folds) for fold in folds]

    count = sum(np.bincount(fold.seen[fold.labels], minlength=2).min() for fold in folds)
    gap = np.hstack([np.eye(kinds), -np.eye(kinds), np.zeros((kinds, 1))])
    prior = np.diag([PRIOR_WEIGHT] * 2 * kinds + [0]) + gap.T @ gap / (count + 1)

    def unpack(values: Array) -> Calibration:
        weights = (values[:-1] / spreads).tolist()
        return Calibration(weights[:kinds], weights[kinds:], float(values[-1]))

    def objective(values: Array) -> tuple[float, Array]:
        loss, gradient = values @ prior @ values, 2 * prior @ values
        for fold, weights in zip(folds, image_weights, strict=True):
            errors = softmax(unpack(values).logits(fold.scores, fold.seen))
            truth = np.arange(len(errors)), fold.labels
            loss -= weights @ np.log(errors[truth] + 1e-30)
            errors[truth] -= 1
            errors *= weights[:, None]
            by_class = np.einsum("knc,nc->kc", fold.scores, errors)
            gradient[:-1] += np.concatenate([by_class @ fold.seen, by_class @ ~fold.seen]) / spreads
            gradient[-1] -= errors.sum(axis=0) @ fold.seen
        return float(loss), gradient

    bounds = ([(0.05, None)] + [(0.0, None)] * (kinds - 1)) * 2 + [(None, None)]
    found = minimize(objective, np.ones(2 * kinds + 1), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x
    curves = [seen_unseen_curve(unpack(found).logits(fold.scores, fold.seen), fold.labels, fold.seen) for fold in folds]
    found[-1] += best_offset(curves) * count / (count + IMAGES_TO_TRUST_H)
    return unpack(found)


def _image_weights(fold: Evidence) -> Array:
    weights = np.zeros(len(fold.labels), np.float32)
    for side in (fold.seen[fold.labels], ~fold.seen[fold.labels]):
        weights[side] = balanced_weights(fold.labels[side]) / 2
    return weights


def calibration_error(probabilities: Array, labels: Array, bins: int = 15) -> float:
    """The expected calibration error, in percent: how far the top probability is from being right that often."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == labels)
    sums = np.bincount(np.minimum((confidence * bins).astype(int), bins - 1), gaps)
    return float(100 * np.abs(sums).sum() / len(labels))
