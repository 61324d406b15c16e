"""The map of patches, by t-SNE."""

import numpy as np

from vgse.arrays import Array

PERPLEXITY = 25


def lay_out(points: Array, seed: int = 0) -> Array:
    """Places for unit vectors, as (points, 2) from 0 to 1. Patches that are alike lie together."""
    if len(points) < 5:
        return np.random.default_rng(seed).random((len(points), 2))

    from openTSNE import TSNE

    places = TSNE(
        perplexity=min(PERPLEXITY, (len(points) - 1) / 3),
        early_exaggeration_iter=100,
        n_iter=250,
        neighbors="exact",
        theta=0.8,
        initialization="pca" if np.ptp(points, axis=0).any() else "random",
        random_state=seed,
    ).fit(points)
    places = np.asarray(places) - np.min(places, axis=0)
    return places / np.maximum(places.max(axis=0), 1e-12)
