"""The attribute relationship model on a topic model (after Hoo and Chan 2015). This project's reading."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from vgse.arrays import Array, class_means, unit_rows
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.classical.plsa import fit_topics, infer_mixtures
from vgse.models.ridge import solve_ridge
from vgse.models.tables import binary_table

N_LEAVES = 100
N_AXES = 16


def discriminant_axes(training: ReducedSet) -> Array:
    """The directions along which ridge classifiers for the seen classes vary most."""
    features = training.features
    classifiers = solve_ridge(features.T @ features, features.T @ training.one_hot, 1.0)
    scores = features @ classifiers
    return classifiers @ np.linalg.eigh(scores.T @ scores)[1][:, -N_AXES:]


class Codebook:
    """A random forest whose leaves are visual words: an image has one word from each tree."""

    def __init__(self, training: ReducedSet, n_trees: int, seed: int) -> None:
        forest = RandomForestClassifier(n_trees, max_leaf_nodes=N_LEAVES, random_state=seed)
        self.axes = discriminant_axes(training)
        self.forest = forest.fit(training.features @ self.axes, training.targets)
        self.n_words = 2 * N_LEAVES * n_trees

    def __call__(self, reduced: Array) -> Array:
        return self.forest.apply(reduced @ self.axes) + np.arange(0, self.n_words, 2 * N_LEAVES)


class Arm(ClassicalModel):
    """A seen class's signature is its mean mixture of pLSA topics. An unseen class joins those of a pair of seen ones.

    The pair is the two seen classes that its attributes relate it to most.
    """

    grid: ClassVar = {"n_topics": [20, 40, 100]}

    def __init__(self, n_topics: int = 20, n_trees: int = 10, seed: int = 0) -> None:
        self.n_topics = n_topics
        self.n_trees = n_trees
        self.seed = seed

    @abstractmethod
    def _relatedness(self, classes: Array, seen: Array) -> Array:
        """How related each class is to each seen one, from 0 to 1, as (classes, seen classes)."""

    def _learn(self, training: ReducedSet) -> None:
        seen = training.seen
        self.codebook_ = training.once(Codebook, self.n_trees, self.seed)
        words = self.codebook_(training.features)
        guesses = np.random.default_rng(self.seed).dirichlet(np.ones(self.n_topics), seen.sum()).astype(np.float32)
        self.topics_ = fit_topics(words, self.codebook_.n_words, guesses[training.targets])
        signatures = class_means(infer_mixtures(words, self.topics_), training.labels, len(seen))
        relatedness = self._relatedness(training.classes, seen)[~seen]
        self.pairs_ = np.argsort(-relatedness, axis=1, kind="stable")[:, :2]
        # Weighing the two by relatedness tells apart unseen classes that have the same pair.
        shares = np.take_along_axis(relatedness, self.pairs_, axis=1)[:, :, None] + 1e-6
        signatures[~seen] = (shares * signatures[seen][self.pairs_]).sum(axis=1) / shares.sum(axis=1)
        self.signatures_ = signatures

    def _scores(self, reduced: Array) -> Array:
        return infer_mixtures(self.codebook_(reduced), self.topics_) @ np.log(self.signatures_ + 0.1 / self.n_topics).T


class ArmBinary(Arm):
    """Relates classes by the share of binary attributes on which they agree."""

    def _relatedness(self, classes: Array, seen: Array) -> Array:
        signs = 2 * binary_table(classes, seen) - 1
        return (1 + signs @ signs[seen].T / signs.shape[1]) / 2


class ArmReal(Arm):
    """Relates classes by the Pearson correlation of their attribute values."""

    def _relatedness(self, classes: Array, seen: Array) -> Array:
        centred = unit_rows(classes - classes.mean(axis=1, keepdims=True))
        return (1 + centred @ centred[seen].T) / 2
