"""The model that VGSE's released code evaluates with (Xu et al. 2022), and calls SJE."""

from typing import ClassVar

from vgse.arrays import Array, softmax
from vgse.models.classical.bilinear import BilinearModel


class LinearSoftmax(BilinearModel):
    """A linear layer with bias into the embedding space, a dot product with each class, and a softmax.

    As in that code, the cross-entropy applies a second softmax to those probabilities, which bounds each image's loss.
    """

    grid: ClassVar = {"rate": [100.0, 300.0, 1000.0, 3000.0]}
    has_bias = True

    def __init__(self, rate: float = 1000.0, steps: int = 400, seed: int = 0) -> None:
        super().__init__(rate, steps, seed)

    def _slopes(self, scores: Array, one_hot: Array) -> Array:
        probabilities = softmax(scores)
        errors = softmax(probabilities) - one_hot
        return probabilities * (errors - (errors * probabilities).sum(axis=1, keepdims=True))
