"""Direct attribute prediction (Lampert, Nickisch and Harmeling 2009)."""

from typing import ClassVar

from vgse.arrays import Array
from vgse.models.classical.base import ClassicalModel, ReducedSet
from vgse.models.classical.convex import fit_logistic, sigmoid
from vgse.models.classical.likelihood import AttributeRule, informative_attributes


class Dap(ClassicalModel):
    """One logistic classifier an attribute. Each image takes its class's values as labels."""

    grid: ClassVar = {"penalty": [0.03, 0.2, 1.0]}

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def _learn(self, training: ReducedSet) -> None:
        table = informative_attributes(training.classes, training.seen)
        self.classifiers_ = fit_logistic(training.features, table[training.labels], self.penalty)
        self.rule_ = AttributeRule(table, training.seen)

    def _scores(self, reduced: Array) -> Array:
        return self.rule_(sigmoid(self.classifiers_(reduced)))
