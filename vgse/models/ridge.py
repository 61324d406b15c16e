"""Ridge regression, over images and over classes."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from vgse.arrays import Array


def solve_ridge(gram: Array, right: Array, penalty: float) -> Array:
    """Ridge regression's weights from its normal equations: (gram + penalty I)^-1 right."""
    shifted = gram.copy()
    shifted[np.diag_indices_from(shifted)] += penalty
    return cho_solve(cho_factor(shifted.T, overwrite_a=True, check_finite=False), right, check_finite=False)


def mixing_weights(classes: Array, seen: Array, penalty: float) -> Array:
    """The weights, as (seen classes, classes), by which a ridge on `classes` mixes the seen classes' values."""
    return solve_ridge(classes[seen] @ classes[seen].T, classes[seen] @ classes.T, penalty)
