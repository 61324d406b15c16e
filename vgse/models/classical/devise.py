"""The deep visual-semantic embedding's ranking loss (Frome et al. 2013), on fixed features."""

from typing import ClassVar

from vgse.arrays import Array
from vgse.models.classical.bilinear import HingeModel


class Devise(HingeModel):
    """The pairwise hinge: every violator counts alike. The loss is the mean over the classes."""

    grid: ClassVar = {"rate": [10.0, 30.0, 100.0, 300.0, 1000.0]}

    def __init__(self, rate: float = 30.0, steps: int = 400, seed: int = 0) -> None:
        super().__init__(rate, steps, seed)

    def _blame(self, violations: Array) -> Array:
        return (violations > 0) / violations.shape[1]
