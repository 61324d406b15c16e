from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from vgse.classifier.estimator import ZeroShotClassifier
from vgse.classifier.inputs import View
from vgse.evaluation.metrics import METRIC_LABELS
from vgse.evaluation.protocol import evaluate
from vgse.evaluation.splits import Benchmark
from vgse.models.base import ZeroShotModel
from vgse.models.classical.eszsl import Eszsl

calls = []


class Nearest(ZeroShotModel):
    """Right when `sign` is 1, since the features are the class embeddings plus noise. It favours seen classes by 50."""

    grid: ClassVar = {"sign": [-1, 1, 0]}

    def __init__(self, sign=-1):
        self.sign = sign

    def fit(self, features, labels, classes):
        calls.append(("fit", features, classes))
        self.classes_, self.bias_ = classes, 50 * np.isin(np.arange(len(classes)), labels)
        return self

    def decision_function(self, features):
        calls.append(("score", features, self.classes_))
        return self.bias_ - self.sign * np.linalg.norm(features[:, None] - self.classes_, axis=2)


@pytest.fixture
def problem():
    calls.clear()
    rng = np.random.default_rng(0)
    classes, labels = rng.normal(size=(13, 6)), np.repeat(np.arange(13), 20)
    tested = np.isin(labels, [0, 5, 12]) | (np.arange(260) % 4 == 0)
    features = classes[labels] + 0.2 * rng.normal(size=(260, 6))
    return Benchmark(features, labels, np.flatnonzero(~tested), np.flatnonzero(tested), [], classes).problem(seed=0)


def test_the_search_finds_the_planted_setting_and_bias(problem):
    outcome = evaluate(Nearest(), problem)
    assert outcome.settings == {"sign": 1}
    assert min(figures[key] for figures in (outcome.metrics, outcome.validation) for key in METRIC_LABELS) > 95


def test_test_images_are_scored_once_and_last_and_never_fitted(problem):
    evaluate(Nearest(), problem)
    touched = [kind for kind, features, _ in calls if np.isin(features, problem.test_features).any()]
    assert touched == ["score"]
    assert np.array_equal(calls[-1][1], problem.test_features)


def test_unseen_classes_change_no_choice(problem):
    inputs = problem.inputs
    other = replace(inputs, view=View(np.where(inputs.seen[:, None], inputs.view.classes, 7)))
    first, second = (ZeroShotClassifier(Eszsl()).fit_inputs(each).tuning_ for each in (inputs, other))
    assert (first.settings, first.calibrations) == (second.settings, second.calibrations)


def test_each_fold_uses_its_own_class_table(problem):
    tables = [view.classes + number for number, view in enumerate(problem.inputs.fold_views)]
    evaluate(Nearest(sign=1), replace(problem, inputs=replace(problem.inputs, fold_views=[*map(View, tables)])))
    np.testing.assert_array_equal([classes for kind, _, classes in calls if kind == "fit"][:-1], tables)


def test_a_setting_that_was_changed_is_not_searched(problem):
    assert evaluate(Eszsl(feature_penalty=7), problem).settings.keys() == {"class_penalty"}


@pytest.mark.parametrize(
    ("kept", "expected"), [("seen", {"seen"}), ("unseen", {"zsl_top1", "unseen"}), ("none", set())]
)
def test_missing_test_images_leave_their_figures_empty(problem, kept, expected):
    of_seen = problem.inputs.seen[problem.test_labels]
    rows = {"seen": of_seen, "unseen": ~of_seen, "none": of_seen & ~of_seen}[kept]
    outcome = evaluate(
        Nearest(), replace(problem, test_features=problem.test_features[rows], test_labels=problem.test_labels[rows])
    )
    assert {key for key in METRIC_LABELS if outcome.metrics[key] is not None} == expected
    assert outcome.validation["zsl_top1"] > 95


def test_without_folds_the_defaults_are_used(problem):
    outcome = evaluate(Nearest(sign=1), replace(problem, inputs=replace(problem.inputs, folds=[], fold_views=[])))
    assert (outcome.metrics["zsl_top1"], outcome.metrics["unseen"], outcome.validation["zsl_top1"]) == (100, 0, None)


@pytest.mark.parametrize(("spoil", "cause"), [(lambda s: s[:, 1:], "shape"), (lambda s: s * np.nan, "not finite")])
def test_bad_scores_are_an_error_not_a_result(problem, spoil, cause):
    class Broken(Nearest):
        def decision_function(self, features):
            return spoil(super().decision_function(features))

    outcome = evaluate(Broken(), problem)
    assert cause in outcome.error
    assert not outcome.metrics
