"""DAP with hybrid attributes (after Cheng, Qiao and Wang 2017). The formulas are this project's reading."""

from typing import ClassVar

import numpy as np

from vgse.arrays import Array, class_means
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.classical.convex import Affine, fit_logistic, sigmoid
from vgse.models.classical.dap import Dap
from vgse.models.classical.likelihood import AttributeRule, informative_attributes
from vgse.models.classical.sparse_coding import encode, learn_atoms
from vgse.models.ridge import mixing_weights
from vgse.models.tables import directions

SPARSITY = 0.1


class HaDap(ClassicalModel):
    """Joins `n_atoms` non-semantic attributes, from sparse codes of the features, to the semantic ones.

    A seen class has its mean code. An unseen class's is predicted from its semantic attributes by ridge regression.
    The non-semantic attributes together count `code_weight` times as much as the semantic ones.
    """

    grid: ClassVar = Dap.grid | {"code_weight": [0.25, 0.5, 1.0, 2.0]}

    def __init__(self, penalty: float = 1.0, code_weight: float = 1.0, n_atoms: int = 64, seed: int = 0) -> None:
        self.penalty = penalty
        self.code_weight = code_weight
        self.n_atoms = n_atoms
        self.seed = seed

    def _learn(self, training: ReducedSet) -> None:
        semantic, coded = training.once(_tables, self.n_atoms, self.seed)
        self.classifiers_ = training.once(_classifiers, self.n_atoms, self.seed, self.penalty)
        each_code = self.code_weight * semantic.shape[1] / max(coded.shape[1], 1)
        weights = np.repeat([1, each_code], [semantic.shape[1], coded.shape[1]]).astype(np.float32)
        self.rule_ = AttributeRule(np.hstack([semantic, coded]), training.seen, weights)

    def _scores(self, reduced: Array) -> Array:
        return self.rule_(sigmoid(self.classifiers_(reduced)))


def _tables(training: ReducedSet, n_atoms: int, seed: int) -> tuple[Array, Array]:
    features, seen = training.features, training.seen
    codes = encode(features, learn_atoms(features, n_atoms, SPARSITY, seed), SPARSITY)
    means = class_means(codes, training.labels, len(seen))
    means -= means[seen].mean(axis=0)
    means[~seen] = mixing_weights(directions(training.classes, seen), seen, 1.0).T[~seen] @ means[seen]
    return informative_attributes(training.classes, seen), informative_attributes(means, seen)


def _classifiers(training: ReducedSet, n_atoms: int, seed: int, penalty: float) -> Affine:
    table = np.hstack(training.once(_tables, n_atoms, seed))
    return fit_logistic(training.features, table[training.labels], penalty)
