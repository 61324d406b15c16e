"""Feature scaling, so that one grid of penalties suits features of any size."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from vgse.arrays import Array


@dataclass(frozen=True)
class Reduction:
    """Centres rows, scales them to a mean squared length of 1, and projects them on `axes` if there are any."""

    mean: Array
    scale: float
    axes: Array | None

    def __call__(self, rows: Array) -> Array:
        scaled = (np.asarray(rows, np.float32) - self.mean) / self.scale
        return scaled if self.axes is None else scaled @ self.axes


def fit_reduction(rows: Array, n_components: int | None) -> Reduction:
    """A reduction to at most `n_components` principal components. With None it only centres and scales."""
    rows = np.asarray(rows, np.float32)
    mean = rows.mean(axis=0)
    centred = rows - mean
    scale = float(np.sqrt(np.square(centred).sum(axis=1).mean())) or 1.0
    if n_components is None:
        return Reduction(mean, scale, None)
    if rows.shape[1] <= 2 * n_components:
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :n_components]
    else:
        axes = randomized_svd(centred, n_components, n_iter=2, random_state=0)[2].T
    return Reduction(mean, scale, np.ascontiguousarray(axes))
