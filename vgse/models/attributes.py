"""A classifier whose score for a class is a short sum of evidence: a few attributes, each with a positive weight."""

from typing import Self

import numpy as np

from vgse.arrays import Array, balanced_weights, class_means, seen_mask, softmax
from vgse.embeddings.weights import kernel_ridge
from vgse.models.base import ZeroShotModel
from vgse.models.scores import Linear
from vgse.models.tables import directions

STEPS, BATCH, RATE = 300, 512, 0.03
PRUNING = (0.15, 0.6)  # The shares of the steps between which the attributes are dropped, gradually.
DECAY, RIDGE_PENALTY = 3e-3, 0.5
LEAST_SPREAD = 0.3  # Of the mean spread, added to each attribute's, so that a rare one is not blown up.


class AttributeClassifier(ZeroShotModel):
    """Logistic regression with at most `per_class` weights a class, none negative. With None, the weights are free.

    An unseen class is trained on made-up images: its predicted mean, plus real images' differences from their own.
    """

    reads_extra = True

    def __init__(self, per_class: int | None = 10, seed: int = 0) -> None:
        self.per_class, self.seed = per_class, seed

    def fit(self, features: Array, labels: Array, classes: Array) -> Self:
        mean, spread = features.mean(axis=0), features.std(axis=0)
        spread += LEAST_SPREAD * spread.mean() + 1e-6
        means = _all_means(features, labels, classes)
        deviations = ((features - means[labels]) / spread).astype(np.float32)
        weights, bias = self._train(((means - mean) / spread).astype(np.float32), deviations, labels)
        self.linear_ = Linear(weights / spread, bias - (weights / spread) @ mean)
        return self

    def decision_function(self, features: Array) -> Array:
        return self.linear_.scores(features)

    def as_linear(self) -> Linear:
        return self.linear_

    def _train(self, means: Array, deviations: Array, labels: Array) -> tuple[Array, Array]:
        """Weights and biases by Adam. A batch has every class about equally often."""
        rng, (n_classes, width) = np.random.default_rng(self.seed), means.shape
        unseen = np.flatnonzero(~seen_mask(labels, n_classes))
        values, momentum, squares = np.zeros((3, n_classes, width + 1), np.float32)
        weights, made_up = values[:, :-1], round(BATCH * len(unseen) / n_classes)
        for step, rows in enumerate(rng.choice(len(labels), (STEPS, BATCH), p=balanced_weights(labels)), start=1):
            truth = np.r_[rng.choice(unseen, made_up), labels[rows[made_up:]]]
            points = means[truth] + deviations[rows]
            errors = softmax(points @ weights.T + values[:, -1])
            errors[np.arange(BATCH), truth] -= 1
            gradient = np.c_[errors.T @ points / BATCH + DECAY * weights, errors.mean(axis=0)]
            momentum += 0.1 * (gradient - momentum)
            squares += 0.01 * (gradient**2 - squares)
            rate = RATE * min(1, 4 * (1 - step / STEPS)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            values -= rate * momentum / (np.sqrt(squares) + 1e-8)
            if self.per_class:
                _keep_largest(weights, _kept_count(step / STEPS, width, self.per_class))
        return weights, values[:, -1]


def _all_means(features: Array, labels: Array, classes: Array) -> Array:
    """Each class's mean features: measured if it is seen, and else predicted from its embedding by a kernel ridge.

    An embedding that lists the features themselves, as a profile does, also passes on what no mix of seen classes has.
    """
    seen, means = seen_mask(labels, len(classes)), class_means(features, labels, len(classes))
    centre, vectors = means[seen].mean(axis=0), directions(classes, seen)
    direct = np.zeros_like(means)
    if classes.shape == means.shape:
        direct += vectors * (vectors[seen] * (means[seen] - centre)).sum(axis=1).mean()
    means[~seen] = direct[~seen] + kernel_ridge(vectors[seen], vectors[~seen], RIDGE_PENALTY) @ (means - direct)[seen]
    return means


def _kept_count(progress: float, width: int, per_class: int) -> int:
    """How many weights a class may have at this share of the steps. It falls geometrically from all to `per_class`."""
    return min(width, round(width * (per_class / width) ** float(np.interp(progress, PRUNING, (0, 1)))))


def _keep_largest(weights: Array, count: int) -> None:
    """Set all but each row's `count` largest weights to 0, and any negative ones too."""
    np.put_along_axis(weights, np.argpartition(-weights, count - 1, axis=1)[:, count:], 0, axis=1)
    weights.clip(min=0, out=weights)
