"""The closed form: the nearest class prototype by cosine, in whitened features."""

from typing import Any, ClassVar

import numpy as np

from vgse.arrays import Array
from vgse.models.linear import PENALTIES, CosineModel, State, prototypes


class Prototype(CosineModel):
    """Seen prototypes are class means. Unseen ones come from the class embeddings, by a kernel ridge of `penalty`."""

    grid: ClassVar[dict[str, list[Any]]] = {"penalty": PENALTIES}

    def __init__(self, penalty: float = 0.1) -> None:
        self.penalty = penalty

    def class_directions(self, state: State, points: Array, labels: Array, classes: Array) -> tuple[Array, Array]:
        return np.eye(points.shape[1]), prototypes(points, labels, classes, self.penalty)
