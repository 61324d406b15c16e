"""What the classical models have in common: scaled features, and work that is shared across a search."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import clone

from vgse.arrays import Array, seen_mask
from vgse.models.base import Settings, ZeroShotModel
from vgse.models.classical.reduction import fit_reduction

Result = TypeVar("Result")


class ReducedSet:
    """A training set with its features reduced. `targets` numbers each image's class among the seen classes."""

    def __init__(self, features: Array, labels: Array, classes: Array, n_components: int | None) -> None:
        self.reduction = fit_reduction(features, n_components)
        self.features = self.reduction(features)
        self.labels = np.asarray(labels)
        self.classes = np.asarray(classes, np.float32)
        self.seen = seen_mask(self.labels, len(self.classes))
        self.targets = np.unique(self.labels, return_inverse=True)[1]
        self.one_hot = np.eye(self.seen.sum(), dtype=np.float32)[self.targets]
        self._results: dict[Hashable, Any] = {}

    def once(self, function: Callable[..., Result], *arguments: Hashable) -> Result:
        """`function(self, *arguments)`, computed the first time it is asked for. Do not change the result."""
        if (function, arguments) not in self._results:
            self._results[function, arguments] = function(self, *arguments)
        return self._results[function, arguments]


class ClassicalModel(ZeroShotModel):
    """A model on the leading principal components of the features. Subclasses write `_learn` and `_scores`."""

    n_components: ClassVar[int | None] = 512

    @abstractmethod
    def _learn(self, training: ReducedSet) -> None: ...

    @abstractmethod
    def _scores(self, reduced: Array) -> Array: ...

    def fit(self, features: Array, labels: Array, classes: Array) -> Self:
        return self._fit_on(ReducedSet(features, labels, classes, self.n_components))

    def fit_each(self, settings: list[Settings], features: Array, labels: Array, classes: Array) -> Iterator[Self]:
        training = ReducedSet(features, labels, classes, self.n_components)
        for setting in settings:
            yield clone(self).set_params(**setting)._fit_on(training)

    def decision_function(self, features: Array) -> Array:
        return self._scores(self.reduction_(features))

    def _fit_on(self, training: ReducedSet) -> Self:
        self.reduction_ = training.reduction
        self._learn(training)
        return self
