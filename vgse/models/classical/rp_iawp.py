"""IAP with attributes weighted by relevance probability. The formulas are this project's reading."""

from typing import ClassVar

import numpy as np

from vgse.arrays import Array
from vgse.models.classical.iap import Iap


class RpIawp(Iap):
    """An attribute counts for more in a class when few seen classes share that class's value of it.

    The relevance is p(class | its value), raised to the power `relevance`. A power of 0 gives IAP.
    """

    grid: ClassVar = Iap.grid | {"relevance": [0.25, 0.5, 1.0]}

    def __init__(self, penalty: float = 0.25, relevance: float = 0.5) -> None:
        super().__init__(penalty)
        self.relevance = relevance

    def _weights(self, table: Array, seen: Array) -> Array:
        having = table[seen].sum(axis=0)
        weights = (1 + np.where(table > 0, having, seen.sum() - having)) ** -self.relevance
        return weights * table.shape[1] / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
