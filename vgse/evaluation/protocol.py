"""One protocol for every model: search and calibrate on held-out seen classes, refit, and score the test set once.

A run's steps call the same functions one by one, and store what lies between them.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from vgse.classifier.estimator import ZeroShotClassifier
from vgse.classifier.tuning import FoldAnswers
from vgse.evaluation.metrics import Metrics, mean_metrics, score_test_set, zero_shot_metrics
from vgse.evaluation.problem import Problem
from vgse.models.base import Settings, ZeroShotModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A model's chosen settings and its figures, or the `error` that stopped it. `seconds` includes the search."""

    seconds: float
    settings: Settings = field(default_factory=dict)
    validation: Metrics = field(default_factory=dict)
    metrics: Metrics = field(default_factory=dict)
    error: str | None = None


def evaluate(model: ZeroShotModel, problem: Problem) -> Outcome:
    """Run the protocol. A model that fails gives an outcome with its error, so that other models can go on."""
    start, inputs = time.perf_counter(), problem.inputs
    try:
        fitted = ZeroShotClassifier(model).fit_inputs(inputs)
        test = problem.test_features, problem.test_labels
        metrics = score_test_set(fitted.decision_function, fitted.gate_, *test, inputs.seen)
    except Exception as error:  # A user's own model can raise anything.
        log.debug("%s failed.", type(model).__name__, exc_info=True)
        return Outcome(time.perf_counter() - start, error=f"{type(error).__name__}: {error}")
    validation = score_folds(fitted.tuning_.learned.answers, fitted.lift_)
    return Outcome(time.perf_counter() - start, fitted.tuning_.settings, validation, metrics)


def score_folds(answers: Sequence[FoldAnswers], lift: float) -> Metrics:
    """The folds' mean figures, with the `lift` that the finished classifier adds to its seen classes."""
    return mean_metrics([zero_shot_metrics(fold.logits(lift), fold.labels, fold.seen) for fold in answers])
