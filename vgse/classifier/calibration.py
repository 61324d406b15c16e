"""Turning scores into probabilities, on held-out seen classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from vgse.arrays import Array, balanced_weights, softmax
from vgse.curves import best_offset, seen_unseen_curve

PRIOR_WEIGHT = 1e-3
IMAGES_TO_TRUST_OFFSET = 20
IMAGES_TO_TRUST_H = 50
IMAGES_TO_TRUST_WEIGHTS = 100
USUAL_WEIGHT = 1.5  # Of scores whose standard deviation over the classes is 1.


@dataclass(frozen=True)
class FoldScores:
    """One fold's `scores` as (kinds of score, images, classes), its images' labels, and which classes it saw."""

    scores: Array
    labels: Array
    seen: Array

    def among(self, classes: Array) -> "FoldScores":
        """With only the `classes` in a mask as candidates. It must hold every class that has images here."""
        return FoldScores(self.scores[:, :, classes], (np.cumsum(classes) - 1)[self.labels], self.seen[classes])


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
        """Calibrated logits as (images, classes), from `scores` as (kinds of score, images, classes)."""
        return np.einsum("knc,kc->nc", scores, self.weights(seen)) - np.float32(self.offset) * seen


def calibrate(folds: Sequence[FoldScores], checkable: Array | None = None) -> Calibration:
    """The weights with the best likelihood, then the offset with the best H.

    Seen and held-out classes count equally. A weak prior keeps the weights finite when validation makes no mistake,
    and the first kind of score always keeps some weight, so that classes never tie. The fewer the images,
    the closer seen and unseen weights stay to each other and to `USUAL_WEIGHT`, and the offset to 0.

    `checkable` marks the classes with enough images to be both fitted and checked. The others are no candidates while
    they are seen: they would never be the right answer, and the offset would grow without end.
    """
    kinds = len(folds[0].scores)
    spreads = np.tile(np.maximum(folds[0].scores.std(axis=2).mean(axis=1), 1e-6), 2)
    if checkable is not None:
        folds = [fold.among(checkable | ~fold.seen) for fold in folds]
    image_weights = [_image_weights(fold) / len(folds) for fold in folds]

    count = sum(np.bincount(fold.seen[fold.labels], minlength=2).min() for fold in folds)
    gap = np.hstack([np.eye(kinds), -np.eye(kinds), np.zeros((kinds, 1))])
    prior = np.diag([PRIOR_WEIGHT] * 2 * kinds + [0]) + gap.T @ gap / (count + 1)
    choices = sum(len(fold.labels) for fold in folds if len(fold.seen) > 1)
    usual = np.r_[np.full(2 * kinds, USUAL_WEIGHT), 0]
    doubt = np.full(len(usual), PRIOR_WEIGHT * max(0, IMAGES_TO_TRUST_WEIGHTS / (choices + 1) - 1))
    doubt[-1] = max(0, 1 / (count + 1) - 1 / IMAGES_TO_TRUST_OFFSET)

    def unpack(values: Array) -> Calibration:
        weights = (values[:-1] / spreads).tolist()
        return Calibration(weights[:kinds], weights[kinds:], float(values[-1]))

    def objective(values: Array) -> tuple[float, Array]:
        loss = values @ prior @ values + doubt @ (values - usual) ** 2
        gradient = 2 * prior @ values + 2 * doubt * (values - usual)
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

    least = 0.05 if count else USUAL_WEIGHT  # With no seen image to check, nothing speaks against the seen classes.
    bounds = ([(least, None)] + [(0.0, None)] * (kinds - 1)) * 2 + [(None, None)]
    found = minimize(objective, np.ones(2 * kinds + 1), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x
    if two_sided := [fold for fold in folds if fold.seen[fold.labels].any()]:
        logits = (unpack(found).logits(fold.scores, fold.seen) for fold in two_sided)
        curves = [seen_unseen_curve(rows, fold.labels, fold.seen) for rows, fold in zip(logits, two_sided, strict=True)]
        found[-1] += best_offset(curves) * count / (count + IMAGES_TO_TRUST_H)
    return unpack(found)


def _image_weights(fold: FoldScores) -> Array:
    """Half of the weight goes to the seen classes' images and half to the others', equally by class."""
    weights = np.zeros(len(fold.labels), np.float32)
    for side in (fold.seen[fold.labels], ~fold.seen[fold.labels]):
        weights[side] = balanced_weights(fold.labels[side]) / 2
    return weights
