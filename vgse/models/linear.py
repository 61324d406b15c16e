"""The base of `prototype` and the generators: models that end in a cosine classifier on projected features."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from sklearn.base import clone

from vgse.arrays import Array, class_means, seen_mask, unit_rows
from vgse.embeddings.weights import kernel_ridge
from vgse.models.base import Settings, ZeroShotModel
from vgse.models.scores import Cosine
from vgse.models.tables import directions
from vgse.whitening import Space, Whitening

State = dict[str, Array]
PENALTIES = [0.1, 0.01, 0.5, 2.0]


def prototypes(points: Array, labels: Array, classes: Array, penalty: float) -> Array:
    """A direction for each class: a seen class's mean point, and for an unseen class a kernel ridge of those."""
    seen = seen_mask(labels, len(classes))
    means = unit_rows(class_means(points, labels, len(classes)))
    vectors = directions(classes, seen)
    means[~seen] = kernel_ridge(vectors[seen], vectors[~seen], penalty) @ (means[seen] - means[seen].mean(axis=0))
    return unit_rows(means)


class CosineModel(ZeroShotModel):
    """A model in two steps: `learn` reads only seen classes, so a new unseen class needs just `classifier` again.

    Both take `points`, which are features projected into a `Space`.
    """

    classifier_: Cosine

    def checkpoints(self) -> Sequence[int]:
        """The lengths of training among which validation may choose."""
        return [0]

    def learn(self, points: Array, labels: Array, classes: Array) -> Iterator[State]:
        """What has been learned at each of `checkpoints()`."""
        yield {}

    @abstractmethod
    def class_directions(self, state: State, points: Array, labels: Array, classes: Array) -> tuple[Array, Array]:
        """A square map of the points, and each class's direction after that map."""

    def classifier(self, state: State, space: Space, points: Array, labels: Array, classes: Array) -> Cosine:
        encoder, found = self.class_directions(state, points, labels, classes)
        return Cosine(space.mean, (space.projection @ encoder).astype(np.float32), unit_rows(found))

    def fit(self, features: Array, labels: Array, classes: Array) -> Self:
        self.classifier_ = next(self.fit_each([{}], features, labels, classes)).classifier_
        return self

    def fit_each(self, settings: list[Settings], features: Array, labels: Array, classes: Array) -> Iterator[Self]:
        """Whitens and learns once: the grid holds only settings of the classifier."""
        space = Whitening(features, labels).space()
        points = space.project(features.astype(np.float32))
        *_, state = self.learn(points, labels, classes)
        for setting in settings:
            model = clone(self).set_params(**setting)
            model.classifier_ = model.classifier(state, space, points, labels, classes)
            yield model

    def decision_function(self, features: Array) -> Array:
        return self.classifier_.scores(features)
