"""ImageNet anchors: the backbone's classifier rows, used as a thousand more named classes."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from vgse.arrays import Array, unit_rows
from vgse.data.names import name_key
from vgse.embeddings.weights import kernel_ridge
from vgse.models.whitening import shrunk_factor

PENALTY, LOCALITY = 0.3, 2.0
PROFILE_SHRINKAGE = 10.0


def anchor_hints(vectors: Array, anchor_vectors: Array | None, classifier: Array) -> Array:
    """The classifier row that each class would have had, by a Gaussian kernel ridge from the anchors' knowledge."""
    hints = np.zeros((len(vectors), classifier.shape[1]), np.float32)
    if anchor_vectors is not None and (usable := anchor_vectors.any(axis=1)).sum() > 1:
        covered, mean = vectors.any(axis=1), anchor_vectors[usable].mean(axis=0)
        mix = kernel_ridge(
            unit_rows(anchor_vectors[usable] - mean), unit_rows(vectors[covered] - mean), PENALTY, LOCALITY
        )
        hints[covered] = unit_rows(mix @ unit_rows(classifier - classifier.mean(axis=0))[usable])
    return hints


def profile_map(features: Array, profiles: Array) -> Array:
    """A ridge regression from centred image features to profiles. It carries hints into the attribute space."""
    deviations = features - features.mean(axis=0)
    factor = shrunk_factor(deviations, PROFILE_SHRINKAGE)
    return scipy.linalg.cho_solve((factor, True), deviations.T @ profiles / len(deviations), check_finite=False)


def imagenet_classes(names: Sequence[str], synonyms: Sequence[Sequence[str]]) -> list[str]:
    """Those of `names` that are a name of an ImageNet-1K class, or its plural."""
    known = {name_key(synonym) + ending for group in synonyms for synonym in group for ending in ("", "s", "es")}
    return [name for name in names if name_key(name) in known]
