"""One protocol for every model: choose on held-out seen classes, refit, and score the test set once."""

import inspect
import logging
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from vgse.arrays import Array, seen_mask
from vgse.evaluation.metrics import METRIC_LABELS, Curve, Metrics, best_offset, seen_unseen_curve, zero_shot_metrics
from vgse.evaluation.problem import Problem
from vgse.models.base import Settings, ZeroShotModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """The winning settings, the offset to take from seen classes' scores, and their mean T1 and H on the folds."""

    settings: Settings = field(default_factory=dict)
    offset: float = 0.0
    top1: float | None = None
    harmonic: float | None = None


@dataclass(frozen=True)
class Outcome:
    """A model's test metrics, or the `error` that stopped it. `seconds` includes the search."""

    seconds: float
    choice: Choice
    metrics: Metrics
    error: str | None


def evaluate(model: ZeroShotModel, problem: Problem) -> Outcome:
    """Run the protocol. A model that fails gives an outcome with its error, so that other models can go on."""
    start = time.perf_counter()
    choice, metrics, failure = Choice(), dict.fromkeys(METRIC_LABELS), None
    try:
        choice = choose(model, problem)
        if len(problem.test_labels):
            metrics = _test_metrics(model, choice, problem)
    except Exception as error:  # A user's own model can raise anything.
        log.debug("%s failed.", type(model).__name__, exc_info=True)
        failure = f"{type(error).__name__}: {error}"
    return Outcome(time.perf_counter() - start, choice, metrics, failure)


def choose(model: ZeroShotModel, problem: Problem) -> Choice:
    """The settings with the best mean T1 + AUSUC over the folds, then their best offset for H. Reads no test data."""
    candidates = list(ParameterGrid(open_grid(model)))
    by_fold = [_curves(model, candidates, problem, fold) for fold in range(len(problem.folds))[: model.max_folds]]
    if not by_fold:
        return Choice()
    merits = [[curve.unseen[-1] + curve.area() for curve in curves] for curves in by_fold]
    best = int(np.mean(merits, axis=0).argmax())
    curves = [curves[best] for curves in by_fold]
    offset = best_offset(curves)
    top1, harmonic = np.mean([(curve.unseen[-1], curve.harmonic_at(np.array(offset))) for curve in curves], axis=0)
    return Choice(candidates[best], offset, float(top1), float(harmonic))


def open_grid(model: ZeroShotModel) -> dict[str, list[Any]]:
    """The model's grid, less the settings that its maker changed from their defaults."""
    parameters = inspect.signature(type(model)).parameters
    return {key: values for key, values in model.grid.items() if getattr(model, key) == parameters[key].default}


def _curves(model: ZeroShotModel, candidates: list[Settings], problem: Problem, index: int) -> list[Curve]:
    """Each candidate's curve on one fold. The real unseen classes are left out, so they are no candidates."""
    fold, classes = problem.folds[index], problem.fold_classes[index][problem.seen]
    features, labels = problem.train_features, np.unique(problem.train_labels, return_inverse=True)[1]
    seen, checked = seen_mask(labels[fold.fit], len(classes)), features[fold.check]
    return [
        seen_unseen_curve(_scores(fitted, checked, len(classes)), labels[fold.check], seen)
        for fitted in model.fit_each(candidates, features[fold.fit], labels[fold.fit], classes)
    ]


def _test_metrics(model: ZeroShotModel, choice: Choice, problem: Problem) -> Metrics:
    fitted = clone(model).set_params(**choice.settings)
    fitted.fit(problem.train_features, problem.train_labels, problem.classes)
    scores = _scores(fitted, problem.test_features, len(problem.classes))
    return zero_shot_metrics(scores - choice.offset * problem.seen, problem.test_labels, problem.seen)


def _scores(model: ZeroShotModel, features: Array, n_classes: int) -> Array:
    scores = np.asarray(model.decision_function(features))
    if scores.shape != (len(features), n_classes):
        raise ValueError(f"scores have shape {scores.shape}, not (images, classes) = {(len(features), n_classes)}")
    if not np.isfinite(scores).all():
        raise ValueError("some scores are not finite")
    return scores
