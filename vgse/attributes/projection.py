"""The space in which patches are compared."""

import math

import numpy as np
import scipy.linalg

from vgse.arrays import Array

MAX_IMAGES = 1500


def fit_projection(patches: Array, dimensions: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The mean of `patches` (images, regions, channels), and a half-whitening projection that is blind to place."""
    sample = patches[np.sort(rng.permutation(len(patches))[:MAX_IMAGES])].astype(np.float32)
    mean = sample.mean(axis=(0, 1))
    sample -= mean
    rows = sample.reshape(-1, len(mean))
    covariance = rows.T @ rows / len(rows)
    place = _place_directions(sample.mean(axis=0))
    covariance -= place @ (place.T @ covariance)
    covariance -= (covariance @ place) @ place.T
    kept = min(dimensions, len(mean))
    variances, directions = scipy.linalg.eigh(covariance, subset_by_index=(len(mean) - kept, len(mean) - 1))
    variances = np.maximum(variances, 1e-4 * variances[-1] + 1e-12)
    return mean, np.ascontiguousarray(directions / variances**0.25, np.float32)


def _place_directions(cell_means: Array) -> Array:
    """The directions that tell left from right and top from bottom, as (channels, directions).

    A network's padding marks the side of the frame, which would split one attribute into a copy for each side.
    """
    side = math.isqrt(len(cell_means))
    grid = cell_means.reshape(side, side, -1)
    symmetric = np.mean([np.rot90(view, turns) for view in (grid, grid[::-1]) for turns in range(4)], axis=0)
    directions = scipy.linalg.orth((grid - symmetric).reshape(len(cell_means), -1).T, rcond=1e-3)
    return directions[:, : cell_means.shape[1] // 32]  # A narrow feature map has no room to give many away.
