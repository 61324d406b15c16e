"""ImageNet anchors: the backbone's classifier rows, used as a thousand more named classes."""

import numpy as np
import scipy.linalg

from vgse.arrays import Array, unit_rows
from vgse.embeddings.weights import kernel_ridge
from vgse.whitening import shrunk_factor

PENALTY, LOCALITY = 0.3, 2.0
PROFILE_SHRINKAGE = 10.0


def anchor_directions(vectors: Array, anchor_vectors: Array | None, classifier: Array) -> Array:
    """For each class, the row that the ImageNet `classifier` would have had for it, as (classes, features).

    A Gaussian kernel ridge learns the rows from `anchor_vectors`, the ImageNet classes' knowledge, and is applied to
    the classes' own `vectors`. A class without knowledge gets zeros.
    """
    directions = np.zeros((len(vectors), classifier.shape[1]), np.float32)
    if anchor_vectors is not None and (usable := anchor_vectors.any(axis=1)).sum() > 1:
        covered, mean = vectors.any(axis=1), anchor_vectors[usable].mean(axis=0)
        mix = kernel_ridge(
            unit_rows(anchor_vectors[usable] - mean), unit_rows(vectors[covered] - mean), PENALTY, LOCALITY
        )
        directions[covered] = unit_rows(mix @ unit_rows(classifier - classifier.mean(axis=0))[usable])
    return directions


def profile_map(features: Array, profiles: Array) -> Array:
    """A ridge regression from centred image features to profiles. It turns anchor directions into profiles."""
    deviations = features - features.mean(axis=0)
    factor = shrunk_factor(deviations, PROFILE_SHRINKAGE)
    return scipy.linalg.cho_solve((factor, True), deviations.T @ profiles / len(deviations), check_finite=False)
