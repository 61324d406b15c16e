import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from vgse.curves import best_offset, seen_unseen_curve
from vgse.evaluation.metrics import mean_metrics, zero_shot_metrics
from vgse.evaluation.ordering import pair_accuracy

SEEN = np.array([True, False, True, False, True])


@st.composite
def scored_images(draw):
    """Scores on a coarse grid, so that many images switch at the same offset, and classes of unequal size."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    labels = np.r_[0, 1, rng.integers(0, 5, draw(st.integers(0, 40)))]
    return rng.integers(0, 4, (len(labels), 5)) + np.eye(5)[labels], labels


def recall(predicted, labels, images):
    present = np.unique(labels[images])
    return 100 * np.mean([(predicted[labels == label] == label).mean() for label in present])


def sweep(scores, labels):
    """(U, S) at every offset between the whole numbers at which an answer can change."""
    answers = [(scores - offset * SEEN).argmax(axis=1) for offset in np.arange(-5.5, 6)]
    return np.array([[recall(answer, labels, side) for side in (~SEEN[labels], SEEN[labels])] for answer in answers])


@given(scored_images())
def test_ausuc_equals_a_brute_force_sweep(case):
    unseen, seen = sweep(*case).T
    area = sum(np.diff(unseen) * (seen[1:] + seen[:-1]) / 2) / 100
    assert zero_shot_metrics(*case, SEEN)["ausuc"] == pytest.approx(area)


@given(scored_images())
def test_the_curve_gives_h_at_every_offset(case):
    expected = [2 * u * s / (u + s) if u + s else 0 for u, s in sweep(*case)]
    assert seen_unseen_curve(*case, SEEN).harmonic_at(np.arange(-5.5, 6)) == pytest.approx(expected, abs=1e-9)


@given(scored_images(), st.integers(-3, 3))
def test_t1_and_ausuc_ignore_calibration(case, offset):
    scores, labels = case
    plain, shifted = (zero_shot_metrics(table, labels, SEEN) for table in (scores, scores - offset * SEEN))
    assert (shifted["zsl_top1"], shifted["ausuc"]) == pytest.approx((plain["zsl_top1"], plain["ausuc"]))
    assert seen_unseen_curve(scores, labels, SEEN).unseen[-1] == pytest.approx(plain["zsl_top1"])


def test_accuracies_weigh_classes_alike():
    rng = np.random.default_rng(0)
    labels = rng.choice(5, 300, p=[0.5, 0.3, 0.1, 0.05, 0.05])
    scores = rng.normal(size=(300, 5)) + np.eye(5)[labels]
    unseen, seen = (
        100 * recall_score(labels, scores.argmax(axis=1), labels=side, average="macro") for side in ([1, 3], [0, 2, 4])
    )
    top1 = 100 * recall_score(labels, (scores - 99 * SEEN).argmax(axis=1), labels=[1, 3], average="macro")
    found = zero_shot_metrics(scores, labels, SEEN)
    del found["ausuc"]
    assert found == pytest.approx(
        {"zsl_top1": top1, "unseen": unseen, "seen": seen, "harmonic": 2 / (1 / unseen + 1 / seen)}
    )


def test_figures_without_their_images_are_none_and_skipped_in_means():
    only_seen, only_unseen = (zero_shot_metrics(np.eye(5)[[0, 1]], np.array([label, label]), SEEN) for label in (0, 1))
    assert only_seen == {"zsl_top1": None, "unseen": None, "seen": 50, "harmonic": None, "ausuc": None}
    assert mean_metrics([only_seen, only_unseen]) == only_seen | {"zsl_top1": 100, "unseen": 50}


def test_the_best_offset_undoes_a_planted_bias():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 5, 2000)
    curves = [
        seen_unseen_curve(2 * np.eye(5)[labels] + rng.normal(size=(2000, 5)) + 7 * SEEN, labels, SEEN) for _ in range(2)
    ]
    assert best_offset(curves) == pytest.approx(7, abs=0.3)


def test_pair_accuracy_counts_only_ordered_pairs():
    strengths = np.array([[1, 1, 2, 3], [5, 5, 5, 5], [1, 2, 3, 4]]).T
    ranks = np.array([[9, 0, 1, 10], [1, 2, 3, 4], [0, 0, 0, 0]]).T
    assert pair_accuracy(ranks, strengths) == pytest.approx((80 + 0) / 2)
