"""The interface of every zero-shot model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from vgse.arrays import Array
from vgse.models.scores import Linear

Settings = dict[str, Any]


class ZeroShotModel(BaseEstimator, ABC):
    """A classifier that also scores classes with no training images.

    As in scikit-learn, the constructor only stores settings, and what `fit` learns ends in an underscore.
    Validation tries every combination in `grid` on held-out seen classes. A model that sets `reads_extra` is
    given a problem's extra features, which may differ from fold to fold, in place of the image features.
    """

    grid: ClassVar[dict[str, list[Any]]] = {}
    reads_extra: ClassVar[bool] = False

    @abstractmethod
    def fit(self, features: Array, labels: Array, classes: Array) -> Self:
        """Learn from `features` (images, dimensions), whose `labels` are rows of `classes` (classes, attributes).

        A row of `classes` that no label points to is an unseen class.
        """

    @abstractmethod
    def decision_function(self, features: Array) -> Array:
        """Finite scores as (images, classes), for seen and unseen classes alike. Higher is likelier."""

    def fit_each(self, settings: list[Settings], features: Array, labels: Array, classes: Array) -> Iterator[Self]:
        """A fitted copy for each of `settings`. Override it to share work between them."""
        for setting in settings:
            yield clone(self).set_params(**setting).fit(features, labels, classes)

    def as_linear(self) -> Linear | None:
        """The fitted scores as weights and a bias, if they are linear in the features. A run can store those."""
        return None

    def predict(self, features: Array, candidates: Array | None = None) -> Array:
        """The best class for each image, among the class indices `candidates` if they are given."""
        scores = self.decision_function(features)
        candidates = np.arange(scores.shape[1]) if candidates is None else np.asarray(candidates)
        return candidates[scores[:, candidates].argmax(axis=1)]
