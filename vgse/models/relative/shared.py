"""Relative attributes on features shared between class and attribute classifiers. This project's reading."""

from typing import ClassVar

import numpy as np

from vgse.arrays import Array
from vgse.models.classical.base import ReducedSet
from vgse.models.classical.likelihood import informative_attributes
from vgse.models.relative.linear import Relative
from vgse.models.relative.rankers import RankSpace, fit_rankers, rank_space
from vgse.models.ridge import solve_ridge

ROUNDS = 5


class SharedRelative(Relative):
    """Learns the rankers in the `n_shared` directions that multi-task feature learning finds most useful."""

    grid: ClassVar = Relative.grid | {"n_shared": [16, 48, 128]}

    def __init__(
        self, penalty: float = 3.0, n_axes: int = 24, shrinkage: float = 0.9, n_shared: int = 48, seed: int = 0
    ) -> None:
        super().__init__(penalty, n_axes, shrinkage, seed)
        self.n_shared = n_shared

    def _rank_space(self, training: ReducedSet) -> RankSpace:
        return training.once(_shared_space, self.n_shared, self.penalty, self.seed)


def shared_directions(training: ReducedSet, penalty: float) -> Array:
    """An orthonormal basis from multi-task feature learning (Argyriou, Evgeniou and Pontil 2008), best axis first.

    Least squares for every class and attribute, each penalised by w' D^-1 w, alternates with D = (W W')^(1/2).
    Axes are ordered by how much of the tasks they predict: D's own order would favour features that barely vary.
    """
    attributes = informative_attributes(training.classes, training.seen)[training.labels]
    tasks = np.hstack([training.one_hot, attributes])
    features = training.features
    gram, cross = features.T @ features, features.T @ (tasks / np.maximum(tasks.std(axis=0), 1e-6))
    root = np.eye(len(gram), dtype=np.float32)  # D = root root'
    for _ in range(ROUNDS):
        weights = root @ solve_ridge(root.T @ gram @ root, root.T @ cross, penalty)
        axes, strengths, _ = np.linalg.svd(weights, full_matrices=False)
        root = axes * np.sqrt(len(gram) * strengths / (strengths.sum() + 1e-12))
    mixes = np.linalg.eigh(weights.T @ gram @ weights)[1][:, ::-1]
    return np.linalg.qr(weights @ mixes)[0]


def _shared_space(training: ReducedSet, n_shared: int, penalty: float, seed: int) -> RankSpace:
    axes = training.once(shared_directions, penalty)[:, :n_shared]
    rankers = fit_rankers(training.features @ axes, training.labels, training.classes, penalty, seed)
    return rank_space(training, axes @ rankers)
