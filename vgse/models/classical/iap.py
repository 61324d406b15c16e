"""Indirect attribute prediction (Lampert, Nickisch and Harmeling 2009)."""

from typing import ClassVar

from vgse.arrays import Array, softmax
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.classical.likelihood import AttributeRule, informative_attributes
from vgse.models.classical.seen_classifier import PENALTIES, seen_classifier


class Iap(ClassicalModel):
    """An attribute's probability is that of the seen classes which have it."""

    grid: ClassVar = {"penalty": PENALTIES}

    def __init__(self, penalty: float = 0.25) -> None:
        self.penalty = penalty

    def _learn(self, training: ReducedSet) -> None:
        table = informative_attributes(training.classes, training.seen)
        self.classifier_ = training.once(seen_classifier, self.penalty)
        self.rule_ = AttributeRule(table, training.seen, self._weights(table, training.seen))

    def _weights(self, table: Array, seen: Array) -> Array | float:
        return 1.0

    def _scores(self, reduced: Array) -> Array:
        return self.rule_(softmax(self.classifier_(reduced)) @ self.rule_.table[self.rule_.seen])
