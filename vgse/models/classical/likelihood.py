"""Lampert's rule from attribute probabilities to class scores, which DAP, IAP and their extensions share."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array
from vgse.models.tables import binary_table

SMALLEST_PROBABILITY = 1e-5


def informative_attributes(classes: Array, seen: Array) -> Array:
    """The binary table, less the attributes that all seen classes agree on: no classifier can learn those."""
    table = binary_table(classes, seen)
    return table[:, np.ptp(table[seen], axis=0) > 0]


@dataclass(frozen=True)
class AttributeRule:
    """Scores a class by the sum, over attributes, of log p(its value | image) - log p(its value).

    `weights` multiplies those terms, and is broadcast against `table` (classes, attributes).
    """

    table: Array
    seen: Array
    weights: Array | float = 1.0

    def __call__(self, probabilities: Array) -> Array:
        prior = self.table[self.seen].mean(axis=0)
        present = np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        for_present, for_absent = np.log(present / prior), np.log((1 - present) / (1 - prior))
        return for_present @ (self.weights * self.table).T + for_absent @ (self.weights * (1 - self.table)).T
