"""Structured joint embedding (Akata et al. 2015)."""

import numpy as np

from vgse.arrays import Array
from vgse.models.classical.bilinear import HingeModel


class Sje(HingeModel):
    """The multiclass hinge: only the worst violator counts."""

    def _blame(self, violations: Array) -> Array:
        worst = (violations == violations.max(axis=1, keepdims=True)) & (violations > 0)
        return worst / np.maximum(worst.sum(axis=1, keepdims=True), 1)
