from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from vgse.evaluation.compare import choose, evaluate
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
    assert outcome.choice.settings == {"sign": 1}
    assert outcome.choice.offset == pytest.approx(50, abs=0.5)
    assert min(*outcome.metrics.values(), outcome.choice.top1, outcome.choice.harmonic) > 95


def test_test_images_are_scored_once_and_last_and_never_fitted(problem):
    evaluate(Nearest(), problem)
    touched = [kind for kind, features, _ in calls if np.isin(features, problem.test_features).any()]
    assert touched == ["score"]
    assert calls[-1][1] is problem.test_features


def test_test_data_and_unseen_classes_change_no_choice(problem):
    noise = np.random.default_rng(1).normal
    table = np.where(problem.seen[:, None], problem.classes, np.nan)
    blind = replace(
        problem,
        test_features=noise(size=problem.test_features.shape),
        test_labels=problem.test_labels[::-1],
        fold_classes=[table] * 5,
    )
    assert evaluate(Eszsl(), blind).choice == evaluate(Eszsl(), problem).choice


def test_each_fold_uses_its_own_class_table(problem):
    tables = [problem.classes + number for number in range(5)]
    choose(Nearest(sign=1), replace(problem, fold_classes=tables))
    used = [classes for kind, _, classes in calls if kind == "fit"]
    np.testing.assert_array_equal(used, [table[problem.seen] for table in tables])


def test_a_setting_that_was_changed_is_not_searched(problem):
    assert evaluate(Eszsl(feature_penalty=7), problem).choice.settings.keys() == {"class_penalty"}


def test_a_slow_model_can_ask_for_fewer_folds(problem):
    class Slow(Nearest):
        max_folds = 2

    choose(Slow(sign=1), problem)
    assert [kind for kind, _, _ in calls] == ["fit", "score"] * 2


@pytest.mark.parametrize(
    ("kept", "expected"), [("seen", {"seen"}), ("unseen", {"zsl_top1", "unseen"}), ("none", set())]
)
def test_missing_test_images_leave_their_figures_empty(problem, kept, expected):
    of_seen = problem.seen[problem.test_labels]
    rows = {"seen": of_seen, "unseen": ~of_seen, "none": of_seen & ~of_seen}[kept]
    outcome = evaluate(
        Nearest(), replace(problem, test_features=problem.test_features[rows], test_labels=problem.test_labels[rows])
    )
    assert {key for key, value in outcome.metrics.items() if value is not None} == expected
    assert outcome.choice.top1 > 95


def test_without_folds_the_defaults_are_used(problem):
    outcome = evaluate(Nearest(sign=1), replace(problem, folds=[], fold_classes=[]))
    assert (outcome.metrics["zsl_top1"], outcome.metrics["unseen"], outcome.choice.top1) == (100, 0, None)


@pytest.mark.parametrize(("spoil", "cause"), [(lambda s: s[:, 1:], "shape"), (lambda s: s * np.nan, "not finite")])
def test_bad_scores_are_an_error_not_a_result(problem, spoil, cause):
    class Broken(Nearest):
        def decision_function(self, features):
            return spoil(super().decision_function(features))

    outcome = evaluate(Broken(), problem)
    assert cause in outcome.error
    assert set(outcome.metrics.values()) == {None}
