"""Relative attributes with non-linear rankers."""

from typing import ClassVar

from sklearn.kernel_approximation import Nystroem

from vgse.arrays import Array
from vgse.models.classical.base import ReducedSet
from vgse.models.relative.linear import Relative

GAMMA = 0.3
MAX_LANDMARKS = 512


class KernelRelative(Relative):
    """`Relative` on a Nystroem map of the kernel exp(-GAMMA |x - y|^2), for features of mean squared length 1."""

    grid: ClassVar = Relative.grid | {"penalty": [0.1, 0.5, 3.0]}

    def ranks(self, features: Array) -> Array:
        return self._mapped(self.reduction_(features)) @ self.rankers_

    def _learn(self, training: ReducedSet) -> None:
        self.kernel_, mapped = training.once(_kernel_map, self.seed)
        self.kernel_reduction_ = mapped.reduction
        super()._learn(mapped)

    def _scores(self, reduced: Array) -> Array:
        return super()._scores(self._mapped(reduced))

    def _mapped(self, reduced: Array) -> Array:
        return self.kernel_reduction_(self.kernel_.transform(reduced))


def _kernel_map(training: ReducedSet, seed: int) -> tuple[Nystroem, ReducedSet]:
    kernel = Nystroem(gamma=GAMMA, n_components=min(MAX_LANDMARKS, len(training.features)), random_state=seed)
    return kernel, ReducedSet(kernel.fit_transform(training.features), training.labels, training.classes, MAX_LANDMARKS)
