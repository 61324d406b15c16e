"""Adding several kinds of score into calibrated logits. This module needs NumPy alone."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array
from vgse.models.scores import Cosine, Linear, Scores


@dataclass(frozen=True)
class Scorer:
    """A classifier as the arrays that a run stores: each class's cosine times its `scale`, plus a linear score.

    In a purely linear classifier, the cosine has no dimensions and gives 0.
    """

    cosine: Cosine
    scale: Array
    linear: Linear

    def logits(self, features: Array) -> Array:
        return self.cosine.scores(features) * self.scale + self.linear.scores(features)


@dataclass(frozen=True)
class Fusion:
    """A weighted sum of `parts`, the model's first. `weights` is (parts, classes), and `bias` has a value a class."""

    parts: list[Scores]
    weights: Array
    bias: Array

    def logits(self, features: Array) -> Array:
        return sum((part.scores(features) * row for part, row in zip(self.parts, self.weights, strict=True)), self.bias)

    def scorer(self) -> Scorer:
        """The same logits from plain arrays. The model's part must be a cosine or linear, and the others linear."""
        width = max((part.weights.shape[1] for part in self.parts if isinstance(part, Linear)), default=0)
        weights, bias = np.zeros((len(self.bias), width), np.float32), self.bias.astype(np.float32)
        cosine = Cosine(np.zeros(0, np.float32), np.zeros((0, 0), np.float32), weights[:, :0])
        for number, (part, factors) in enumerate(zip(self.parts, self.weights, strict=True)):
            if isinstance(part, Linear):
                scaled = part.scaled(factors)
                weights[:, : scaled.weights.shape[1]] += scaled.weights
                bias += scaled.bias
            elif isinstance(part, Cosine) and number == 0:
                cosine = part
            else:
                raise TypeError("This model's scores are neither cosines nor linear, so they have no form as arrays.")
        return Scorer(cosine, self.weights[0], Linear(weights, bias))
