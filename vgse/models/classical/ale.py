"""Attribute label embedding (Akata et al. 2013)."""

import numpy as np

from vgse.arrays import Array
from vgse.models.classical.bilinear import HingeModel


class Ale(HingeModel):
    """The weighted ranking loss: k violators share a weight of 1 + 1/2 + ... + 1/k.

    They are counted exactly. The paper estimates k by sampling, to save scoring every class.
    """

    def _blame(self, violations: Array) -> Array:
        violated = violations > 0
        counts = np.arange(1, violations.shape[1] + 1)
        shares = np.cumsum(1 / counts) / counts
        return violated * shares[violated.sum(axis=1, keepdims=True) - 1]
