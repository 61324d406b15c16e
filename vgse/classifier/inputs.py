"""The arrays that a classifier is fitted from.

A row of features is an image's features, then any extra ones, such as its attributes' strengths. The image features are
the same in every fold. Extra features were learned from the training images, so each fold brings its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from vgse.arrays import Array, seen_mask, thinned
from vgse.classifier.described import Described
from vgse.folds import N_FOLDS, Fold, make_folds
from vgse.models.scores import Linear
from vgse.whitening import Space


@dataclass(frozen=True)
class Directions:
    """A direction for each class in the features, whose score is added to the model's. The anchors are one such.

    Args:
        rows: As (classes, columns). A class that is not covered has zeros, and so scores 0.
        start: The first column of the features that `rows` reads.
        standardise: Whether to give each class's score mean 0 and variance 1 on the training images. Leave it off for
            scores that are already comparable between classes, as an image-text model's are.
    """

    rows: Array
    start: int = 0
    standardise: bool = True

    def fit(self, features: Array) -> Linear:
        """The scores, given the training images' features."""
        linear = Linear(self.rows, np.zeros(len(self.rows), np.float32)).shifted(self.start)
        return Linear.standardised(linear.weights, features) if self.standardise else linear


@dataclass(frozen=True)
class View:
    """Everything that may have been learned from training images: from all of them, or from one fold's `fit` alone.

    Args:
        classes: The class embeddings, as (classes, attributes).
        directions: Further scores. Every view has the same kinds, in the same order.
        extra: Extra features for all the training images, as (images, columns).
        space: The whitened space of the image features, if it is already known. It only saves time.
    """

    classes: Array
    directions: Sequence[Directions] = ()
    extra: Array | None = None
    space: Space | None = None

    def subset(self, classes: Array) -> "View":
        """With only the `classes` in a mask."""
        directions = [replace(kind, rows=kind.rows[classes]) for kind in self.directions]
        return replace(self, classes=self.classes[classes], directions=directions)


@dataclass(frozen=True)
class Inputs:
    """Everything that a classifier learns from. It holds no test data.

    Args:
        features: The training images' features, as (images, dimensions).
        labels: Their classes, as rows of `view.classes`. A row that no label points to is an unseen class.
        view: What all the training images show.
        folds: The validation folds.
        fold_views: What each fold's `fit` images show, with rows for the seen classes only.
        examples: The features of a few pictures of unseen classes, with any extra columns.
        example_labels: Their classes.
        unlabelled: The features of images of unknown classes, with any extra columns.
        described: What descriptions say of unseen classes. It needs `view.extra`.
    """

    features: Array
    labels: Array
    view: View
    folds: Sequence[Fold] = ()
    fold_views: Sequence[View] = ()
    examples: Array = field(default_factory=lambda: np.zeros((0, 0)))
    example_labels: Array = field(default_factory=lambda: np.zeros(0, int))
    unlabelled: Array = field(default_factory=lambda: np.zeros((0, 0)))
    described: Described | None = None

    @cached_property
    def seen(self) -> Array:
        """Which classes have training images."""
        return seen_mask(self.labels, len(self.view.classes))

    @cached_property
    def seen_labels(self) -> Array:
        """`labels`, counted among the seen classes alone, as the folds count them."""
        return np.unique(self.labels, return_inverse=True)[1]

    @cached_property
    def checkable(self) -> Array:
        """Which seen classes have images to check while they are seen. One with a single picture or group has none."""
        labels = self.seen_labels
        found = np.bincount(labels) > 1
        for fold in self.folds:
            found &= seen_mask(labels[fold.check], len(found))
        return found

    def with_folds(self, seed: int, groups: Array | None = None) -> "Inputs":
        """With folds drawn by `seed`, for a view that owes nothing to the images, such as human attributes."""
        folds = make_folds(self.seen_labels, N_FOLDS, seed, groups)
        return replace(self, folds=folds, fold_views=[self.view.subset(self.seen)] * len(folds))

    def rows(self, view: View, rows: Array | slice) -> Array:
        """The features of these training images, followed by their extra features in `view`."""
        return self.features[rows] if view.extra is None else np.hstack([self.features[rows], view.extra[rows]])

    def direction_scores(self, view: View, rows: Array) -> list[Linear]:
        """The scores of `view.directions`, standardised on these training images."""
        return [kind.fit(self.rows(view, rows[thinned(len(rows))])) for kind in view.directions]
