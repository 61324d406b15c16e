"""Each target class as a weighted mix of seen ones.

Every function takes knowledge vectors, `seen` (seen classes, dimensions) and `targets` (targets, dimensions), and
gives weights as (targets, seen classes).
"""

import daqp
import numpy as np
from scipy.spatial.distance import cdist

from vgse.arrays import Array
from vgse.errors import InputError

SMO_RIDGE = 1e-6
_INEQUALITY, _EQUALITY = 0, 5  # DAQP's codes for the kinds of constraint.


def smo(seen: Array, targets: Array, floor: float = -1.0) -> Array:
    """VGSE's similarity matrix optimisation: the closest mix whose weights sum to 1 and lie between `floor` and 1.

    A tiny ridge makes the quadratic programme's solution unique when classes outnumber dimensions.
    """
    seen, count = seen.astype(np.float64), len(seen)
    gram = seen @ seen.T + SMO_RIDGE * np.eye(count)
    lower, upper = np.append(np.full(count, floor), 1.0), np.ones(count + 1)  # Of each weight, and then of their sum.
    kinds = np.array([_INEQUALITY] * count + [_EQUALITY], np.intc)
    solver = daqp.Model()
    solver.setup(gram, np.zeros(count), np.ones((1, count)), upper, lower, kinds.copy())
    solver.settings = {"primal_tol": 1e-10}
    weights = np.empty((len(targets), count))
    for row, target in enumerate(targets):
        solver.update(f=-seen @ target, sense=kinds.copy())
        weights[row], _, status, _ = solver.solve()
        if status < 1:
            raise InputError(f"embed.relation=smo: no weights were found (solver status {status}). Try ridge.")
    return weights


def wavg(seen: Array, targets: Array, neighbours: int = 5, eta: float = 5.0) -> Array:
    """VGSE's weighted average of the nearest seen classes, by exp(-eta x distance), scaled here to sum to 1."""
    distances = cdist(targets, seen)
    rank = distances.argsort(axis=1).argsort(axis=1)
    weights = np.exp(-eta * distances) * (rank < neighbours)
    return weights / weights.sum(axis=1, keepdims=True)


def kernel_ridge(seen: Array, targets: Array, penalty: float, locality: float = 0.0) -> Array:
    """Kernel ridge regression around the seen classes' mean, so that the weights sum to 1.

    The kernel is the dot product, or for a positive `locality` the Gaussian exp(locality x (dot product - 1)).
    """
    kernel = (np.vstack([seen, targets]) @ seen.T).astype(np.float64)
    if locality:
        kernel = np.exp(locality * (kernel - 1))
    weights = np.linalg.solve(kernel[: len(seen)] + penalty * np.eye(len(seen)), kernel[len(seen) :].T).T
    return weights + (1 - weights.sum(axis=1, keepdims=True)) / len(seen)
