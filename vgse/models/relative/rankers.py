"""Ranking functions for relative attributes (Parikh and Grauman 2011), and where they put unseen classes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import identity

from vgse.arrays import Array, class_means
from vgse.models.classical.base import ReducedSet
from vgse.models.classical.convex import fit_affine
from vgse.models.tables import orderings

MIN_PAIRS = 10_000
PAIRS_PER_IMAGE = 3


@dataclass(frozen=True)
class RankSpace:
    """Rankers, with what they give on a training set. `axes` are the scores' principal axes, leading one first."""

    rankers: Array
    axes: Array
    means: Array
    residuals: Array


def rank_space(training: ReducedSet, rankers: Array) -> RankSpace:
    ranks = training.features @ rankers
    means = rank_means(ranks, training)
    return RankSpace(rankers, np.linalg.eigh(ranks.T @ ranks)[1][:, ::-1], means, ranks - means[training.labels])


def fit_rankers(features: Array, labels: Array, classes: Array, penalty: float, seed: int) -> Array:
    """Weights (dimensions, attributes): squared hinge on ordered pairs of images, squared gap on similar ones.

    The pairs are a random sample, and together weigh as much as one pair an image.
    """
    n_images = len(features)
    n_pairs = max(MIN_PAIRS, PAIRS_PER_IMAGE * n_images)
    rng = np.random.default_rng(seed)
    first, second = (rng.permutation(n_pairs) % n_images for _ in range(2))
    picks = identity(n_images, np.float32, "csr")
    differences = picks[first] - picks[second]
    order = orderings(classes[labels[first]], classes[labels[second]], classes[np.unique(labels)].std(axis=0))
    share = n_images / n_pairs

    def loss(ranks: Array) -> tuple[float, Array]:
        errors = differences @ ranks - order
        errors *= errors * order <= 0
        return share * float(np.vdot(errors, errors)) / 2, share * (differences.T @ errors)

    return fit_affine(features, loss, classes.shape[1], penalty, curvature=1.5).weights


def neighbour_shares(values: Array, seen_values: Array) -> Array:
    """(2, seen classes, attributes): 1 for the nearest weaker class, then for the nearest stronger one.

    Tied classes split that share, and a class with the very same value is on both sides.
    """
    gaps = np.stack([values - seen_values, seen_values - values])
    gaps[gaps < 0] = np.inf
    near = (gaps == gaps.min(axis=1, keepdims=True)) & np.isfinite(gaps)
    return near / np.maximum(near.sum(axis=1, keepdims=True), 1)


def rank_means(ranks: Array, training: ReducedSet) -> Array:
    """Each class's mean rank scores. An unseen class lies midway between its neighbours on each attribute.

    With a neighbour on one side only, it lies beyond that one by the mean gap between the seen classes.
    """
    seen = training.seen
    means = class_means(ranks, training.labels, len(seen))
    gap = np.ptp(means[seen], axis=0) / max(seen.sum() - 1, 1)
    for unseen in np.flatnonzero(~seen):
        shares = neighbour_shares(training.classes[unseen], training.classes[seen])
        low, high = (shares * means[seen]).sum(axis=1)
        no_weaker, no_stronger = shares.sum(axis=1) == 0
        means[unseen] = np.select([no_weaker, no_stronger], [high - gap, low + gap], (low + high) / 2)
    return means
