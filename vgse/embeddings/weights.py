"""Each target class as a weighted mix of seen ones.

Every function takes knowledge vectors, `seen` (seen classes, dimensions) and `targets` (targets, dimensions), and
gives weights as (targets, seen classes).
"""

import numpy as np
import quadprog
from scipy.spatial.distance import cdist

from vgse.arrays import Array

SMO_RIDGE = 1e-6


def smo(seen: Array, targets: Array, floor: float = -1.0) -> Array:
    """VGSE's similarity matrix optimisation: the closest mix whose weights sum to 1 and lie between `floor` and 1.

    A tiny ridge makes the quadratic programme's solution unique when classes outnumber dimensions.
    """
    seen, identity = seen.astype(np.float64), np.eye(len(seen))
    gram = seen @ seen.T + SMO_RIDGE * identity
    inverse_factor = np.linalg.inv(np.linalg.cholesky(gram).T)
    constraints = np.hstack([np.ones((len(seen), 1)), identity, -identity])
    bounds = np.concatenate([[1], np.full(len(seen), floor - 1e-12), np.full(len(seen), -1 - 1e-12)])
    solutions = [
        quadprog.solve_qp(inverse_factor, seen @ target, constraints, bounds, meq=1, factorized=True)[0]
        for target in targets
    ]
    return np.reshape(solutions, (len(targets), len(seen)))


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
