"""What the attribute classifier must be held against: the same classifier on other inputs.

A few of many directions tell classes apart whatever those directions mean, so its accuracy alone says little.
"""

import numpy as np
from sklearn.base import clone

from vgse.arrays import Array
from vgse.classifier.inputs import Inputs
from vgse.curves import best_among, per_class_accuracy
from vgse.evaluation.metrics import Metrics, zero_shot_metrics
from vgse.models.base import ZeroShotModel
from vgse.models.scores import Linear


def fit_controls(model: ZeroShotModel, inputs: Inputs, count: int, seed: int) -> dict[str, Linear]:
    """`model` on `count` random directions of the image features, and with free weights on all of the features."""
    features, labels, classes = inputs.features, inputs.labels, inputs.view.classes
    directions = np.random.default_rng(seed).standard_normal((count, features.shape[1]), np.float32)
    random = clone(model).fit(features @ directions.T, labels, classes).as_linear()
    whole = clone(model).set_params(per_class=None).fit(features, labels, classes).as_linear()
    return {"random_directions": Linear(random.weights @ directions, random.bias), "whole_feature": whole}


def control_figures(scores: Array, labels: Array, seen: Array) -> Metrics:
    """Accuracy among the seen classes, and among the unseen ones. Neither depends on a calibration."""
    of_seen = seen[labels]
    return {
        "seen_top1": per_class_accuracy(best_among(scores[of_seen], seen), labels[of_seen]),
        "zsl_top1": zero_shot_metrics(scores, labels, seen)["zsl_top1"],
    }
