"""A zero-shot problem as plain arrays."""

from dataclasses import dataclass

from vgse.arrays import Array, seen_mask
from vgse.evaluation.folds import Fold


@dataclass(frozen=True)
class Problem:
    """Everything that a comparison needs. Labels are rows of `classes` (classes, attributes) and of `names`.

    `fold_classes[i]` has the shape of `classes`, and is the table as it would be known without the images of
    `folds[i].held_out`. Its rows for unseen classes are never read. Where the table owes nothing to any image, as with
    human attributes or word vectors, it is `classes` itself.

    The test set may lack images of unseen classes, of seen ones, or of both.
    """

    train_features: Array
    train_labels: Array
    test_features: Array
    test_labels: Array
    names: list[str]
    classes: Array
    folds: list[Fold]
    fold_classes: list[Array]

    @property
    def seen(self) -> Array:
        return seen_mask(self.train_labels, len(self.classes))
