"""The attribute classifier and descriptions, on classes that are planted colourings of a few parts."""

from dataclasses import replace

import numpy as np
import pytest

from vgse.arrays import class_means, unit_rows
from vgse.classifier.described import CLAIM_ALL, Described
from vgse.classifier.estimator import ZeroShotClassifier
from vgse.classifier.inputs import Inputs, View
from vgse.embeddings.descriptions import Descriptions
from vgse.evaluation.controls import control_figures, fit_controls
from vgse.evaluation.metrics import zero_shot_metrics
from vgse.models.attributes import AttributeClassifier
from vgse.models.prototype import Prototype

PARTS, COLOURS, CLASSES, SEEN = 6, 5, 26, 20
GROUPS, IS_SEEN = np.repeat(np.arange(PARTS), COLOURS), np.arange(CLASSES) < SEEN
RNG = np.random.default_rng(0)
TRUTH = np.eye(COLOURS, dtype=np.float32)[RNG.integers(COLOURS, size=(CLASSES, PARTS))].reshape(CLASSES, -1)
MIXING = RNG.normal(size=(PARTS * COLOURS, 40))


def draw(n_classes):
    """Image features, the roots of the strengths, and labels."""
    labels = np.repeat(np.arange(n_classes), 15)
    strengths = np.stack([[RNG.dirichlet(0.3 + 3 * part) for part in TRUTH[c].reshape(PARTS, -1)] for c in labels])
    features = TRUTH[labels] @ MIXING + RNG.normal(size=(len(labels), 40))
    return features.astype(np.float32), np.sqrt(strengths.reshape(len(labels), -1), dtype=np.float32), labels


(FEATURES, ROOTS, LABELS), (TEST, TEST_ROOTS, TEST_LABELS) = draw(SEEN), draw(CLASSES)
MEASURED = class_means(ROOTS**2, LABELS, SEEN)


@pytest.mark.parametrize("count", [3, 6])
def test_each_class_is_a_short_sum_of_its_own_attributes(count):
    model = AttributeClassifier(count).fit(ROOTS, LABELS, unit_rows(TRUTH))
    weights = model.as_linear().weights
    assert weights.min() == 0
    assert set(np.count_nonzero(weights, axis=1)) <= set(range(1, count + 1))
    assert (weights * TRUTH).sum() > 0.95 * weights.sum()
    figures = control_figures(model.decision_function(TEST_ROOTS), TEST_LABELS, IS_SEEN)
    assert min(figures.values()) > (90 if count == PARTS else 70)


def test_the_controls_read_the_image_features_alone():
    inputs = Inputs(FEATURES, LABELS, View(unit_rows(TRUTH), extra=np.zeros_like(ROOTS)))
    controls = fit_controls(AttributeClassifier(1), inputs, 30, seed=0)
    found = {name: control_figures(one.scores(TEST), TEST_LABELS, IS_SEEN) for name, one in controls.items()}
    assert found["whole_feature"]["seen_top1"] > 95 > found["random_directions"]["seen_top1"] > 20


def described(is_alone):
    shares = np.where(IS_SEEN[:, None], np.nan, TRUTH)
    return Descriptions(shares, 1.0 * (~IS_SEEN & is_alone), GROUPS)


def test_a_description_finds_the_seen_class_that_it_fits():
    shares = np.where(np.arange(PARTS * COLOURS) < 5 * COLOURS, TRUTH[:SEEN], np.nan)  # One part is left unsaid.
    mix = Descriptions(shares, np.ones(SEEN), GROUPS).mixed(np.zeros((SEEN, SEEN)), MEASURED)
    assert mix.argmax(axis=1).tolist() == list(range(SEEN))
    np.testing.assert_allclose(mix.sum(axis=1), 1, atol=1e-5)


def test_a_description_moves_only_the_parts_that_it_mentions():
    shares = np.full((1, PARTS * COLOURS), np.nan)
    shares[0, :COLOURS] = np.eye(COLOURS)[2]
    before = np.sqrt(MEASURED.mean(axis=0, keepdims=True))
    after = Descriptions(shares, np.ones(1), GROUPS).switched_on(before, MEASURED, 0.5)
    assert np.sign(after - before)[0].tolist() == [-1, -1, 1, -1, -1] + [0] * (PARTS - 1) * COLOURS


def fit(classes, is_alone):
    descriptions = described(is_alone)
    inputs = Inputs(FEATURES, LABELS, View(classes, extra=ROOTS)).with_folds(0)
    said = Described(descriptions.contrasts(MEASURED), np.zeros((CLASSES, 0)), descriptions.reliance > 0)
    return (ZeroShotClassifier(Prototype()).fit_inputs(replace(inputs, described=one)) for one in (None, said))


def test_a_description_alone_finds_its_class_and_takes_few_of_the_seen_ones():
    without, found = fit(np.random.default_rng(1).normal(size=(CLASSES, 8)), is_alone=True)
    scorer, rows = found.fusion_.scorer(), np.hstack([TEST, TEST_ROOTS])
    before, after = (zero_shot_metrics(f(rows), TEST_LABELS, IS_SEEN) for f in (without.fusion_.logits, scorer.logits))
    assert after["zsl_top1"] > 70 > 50 > before["zsl_top1"]
    assert after["unseen"] > 60
    assert (scorer.logits(np.hstack([FEATURES, ROOTS])).argmax(axis=1) >= SEEN).mean() <= CLAIM_ALL + 0.005


def test_a_description_changes_no_other_class_and_does_not_harm_a_known_one():
    rows = np.hstack([TEST, TEST_ROOTS])
    before, after = (one.fusion_.scorer().logits(rows) for one in fit(unit_rows(TRUTH), is_alone=False))
    np.testing.assert_allclose(after[:, :SEEN], before[:, :SEEN], atol=1e-3)
    assert ((after - before)[TEST_LABELS >= SEEN, TEST_LABELS[TEST_LABELS >= SEEN]] > 0).mean() > 0.95
