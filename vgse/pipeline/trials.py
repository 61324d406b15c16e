"""A validation fold, ready to try models on."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, seen_mask
from vgse.evaluation.folds import Fold
from vgse.evaluation.metrics import seen_unseen_curve
from vgse.models.whitening import Space

MOST_CHECKED = 3000


@dataclass(frozen=True)
class Trial:
    """`points` are the images to fit on, projected into `space`. Labels count among the run's seen classes."""

    fit: Array
    check: Array
    space: Space
    points: Array
    labels: Array
    check_labels: Array
    seen: Array

    def merit(self, scores: Array) -> float:
        return seen_unseen_curve(scores, self.check_labels, self.seen).merit()


def make_trial(fold: Fold, space: Space, features: Array, labels: Array) -> Trial:
    check = fold.check[:: -(-len(fold.check) // MOST_CHECKED)]
    seen = seen_mask(labels[fold.fit], int(np.max(labels)) + 1)
    return Trial(fold.fit, check, space, space.project(features)[fold.fit], labels[fold.fit], labels[check], seen)
