"""The figures by which a zero-shot classifier is judged (Xian et al. 2018).

Everywhere, `scores` is (images, classes), `labels` holds each image's class, and `seen` marks the seen classes.
"""

from collections.abc import Callable

import numpy as np

from vgse.arrays import Array, softmax
from vgse.classifier.gate import Gate
from vgse.curves import best_among, harmonic_mean, per_class_accuracy, seen_unseen_curve
from vgse.evaluation.labels import METRIC_LABELS

Metrics = dict[str, float | None]


def zero_shot_metrics(scores: Array, labels: Array, seen: Array) -> Metrics:
    """T1, U, S, H and AUSUC of calibrated scores.

    A figure is None where the images that it needs are missing. So is T1 with one unseen class, which cannot be missed.
    """
    of_seen = seen[labels]
    predicted = scores.argmax(axis=1)
    unseen_accuracy = per_class_accuracy(predicted[~of_seen], labels[~of_seen])
    seen_accuracy = per_class_accuracy(predicted[of_seen], labels[of_seen])
    metrics: Metrics = dict.fromkeys(METRIC_LABELS) | {"unseen": unseen_accuracy, "seen": seen_accuracy}
    if unseen_accuracy is not None:
        if (~seen).sum() > 1:
            metrics["zsl_top1"] = per_class_accuracy(best_among(scores[~of_seen], ~seen), labels[~of_seen])
        if seen_accuracy is not None:
            metrics["harmonic"] = float(harmonic_mean(unseen_accuracy, seen_accuracy))
            metrics["ausuc"] = seen_unseen_curve(scores, labels, seen).area()
    return metrics


def mean_metrics(results: list[Metrics]) -> Metrics:
    """Each figure's mean over the results that have it."""
    found = {key: [value for result in results if (value := result[key]) is not None] for key in METRIC_LABELS}
    return {key: float(np.mean(values)) if values else None for key, values in found.items()}


def calibration_error(probabilities: Array, labels: Array, bins: int = 15) -> float:
    """The expected calibration error, in percent: how far the top probability is from being right that often."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == labels)
    sums = np.bincount(np.minimum((confidence * bins).astype(int), bins - 1), gaps)
    return float(100 * np.abs(sums).sum() / len(labels))


def score_test_set(
    logits: Callable[[Array], Array], gate: Gate, features: Array, labels: Array, seen: Array
) -> Metrics:
    """A classifier's zero-shot figures, its calibration error and the share that its `gate` declines, in percent."""
    if not len(labels):
        return dict.fromkeys([*METRIC_LABELS, "calibration_error", "declined"])
    scores = logits(features)
    return zero_shot_metrics(scores, labels, seen) | {
        "calibration_error": calibration_error(softmax(scores), labels),
        "declined": float(100 * np.mean(~gate.accepts(features))),
    }
