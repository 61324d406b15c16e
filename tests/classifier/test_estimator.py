import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from vgse.arrays import class_means, unit_rows
from vgse.classifier.estimator import ZeroShotClassifier
from vgse.classifier.inputs import Directions, Inputs, View
from vgse.errors import InputError
from vgse.evaluation.metrics import zero_shot_metrics
from vgse.evaluation.protocol import score_folds
from vgse.models.base import ZeroShotModel
from vgse.models.classical.eszsl import Eszsl
from vgse.models.prototype import Prototype
from vgse.models.scores import Linear


class World:
    """Classes whose centres are partly a linear function of their attributes. The last `unseen` have no images."""

    def __init__(self, seen, unseen, seed=0, unexplained=1.0, noise=1.0):
        self.rng, self.noise, count = np.random.default_rng(seed), noise, seen + unseen
        self.classes, self.seen = self.rng.normal(size=(count, 6)), np.arange(count) < seen
        explained = self.classes @ self.rng.normal(size=(6, 48)) / 3
        self.centres = explained + unexplained * self.rng.normal(size=(count, 48))

    def draw(self, counts):
        """Features and labels, with `counts` images for each of the first classes."""
        labels = np.repeat(np.arange(len(counts)), counts)
        return (self.centres[labels] + self.noise * self.rng.normal(size=(len(labels), 48))).astype(np.float32), labels

    def fit(self, counts, model=None, **more):
        return ZeroShotClassifier(model or Prototype()).fit(*self.draw(counts), self.classes, **more)

    def figures(self, classifier):
        features, labels = self.draw([30] * len(self.seen))
        return zero_shot_metrics(classifier.decision_function(features), labels, self.seen)


@pytest.mark.parametrize("model", [Prototype(), Eszsl()], ids=repr)
def test_seen_and_unseen_classes_are_recognised_with_honest_probabilities(model):
    world = World(30, 5, unexplained=0.3)
    classifier, (features, labels) = world.fit([15] * 30, model), world.draw([20] * 30 + [120] * 5)
    assert world.figures(classifier)["harmonic"] > 65
    right = classifier.predict(features) == labels
    assert classifier.predict_proba(features).max(axis=1).mean() == pytest.approx(right.mean(), abs=0.1)
    assert classifier.accepts(features).mean() > 0.85 > 0.5 > classifier.accepts(features[:, ::-1]).mean()


def test_anchors_and_examples_each_help_and_the_stored_arrays_give_the_same_logits():
    world = World(20, 5, unexplained=2, noise=2)
    features, labels = world.draw([0] * 20 + [3] * 5)
    helps = {"anchors": unit_rows(world.centres[:, :32]), "examples": (features, labels)}
    plain = world.figures(world.fit([10] * 20))["zsl_top1"]
    for name, value in helps.items():
        assert world.figures(world.fit([10] * 20, **{name: value}))["zsl_top1"] > plain + 20
    classifier = world.fit([10] * 20, **helps, unlabelled=world.draw([4] * 25)[0])
    assert len(classifier.fusion_.parts) == 3
    stored = classifier.fusion_.scorer().logits(features)
    np.testing.assert_allclose(stored, classifier.decision_function(features), atol=1e-3)


@pytest.mark.parametrize("counts", [[1] * 3, [1] * 5, [1] * 12, [2] * 3, [2] * 5, [30] + [1] * 8], ids=str)
def test_with_a_picture_or_two_a_class_the_lone_unseen_class_leaves_seen_pictures_alone(counts):
    taken, overconfidence = [], []
    for seed in range(5):
        world = World(len(counts), 1, seed, noise=1.3)
        classifier, (features, labels) = world.fit(counts), world.draw([20] * len(counts))
        answers = classifier.predict(features)
        taken.append(np.mean(answers == len(counts)))
        overconfidence.append(classifier.predict_proba(features).max(axis=1).mean() - np.mean(answers == labels))
    assert np.mean(taken) < 0.15
    assert np.mean(overconfidence) < 0.1


def test_a_fold_with_one_candidate_and_no_seen_images_has_only_u():
    classifier = World(3, 1).fit([1] * 3)
    figures = score_folds(classifier.tuning_.learned.answers, classifier.lift_)
    assert [name for name, value in figures.items() if value is not None] == ["unseen"]


def test_the_folds_figures_follow_the_last_correction():
    answers = World(12, 2, noise=2).fit([10] * 12).tuning_.learned.answers
    before, after = score_folds(answers, 0), score_folds(answers, 1000)
    assert before["unseen"] > after["unseen"] == 0
    assert before["seen"] < after["seen"]
    assert (before["zsl_top1"], before["ausuc"]) == pytest.approx((after["zsl_top1"], after["ausuc"]))


class Matching(ZeroShotModel):
    """Scores the nearness of the extra features to each class's embedding."""

    reads_extra = True

    def fit(self, features, labels, classes):
        assert np.allclose(class_means(features, labels, len(classes))[labels], classes[labels], atol=1)
        self.linear_ = Linear(classes, -np.square(classes).sum(axis=1) / 2)
        return self

    def decision_function(self, features):
        return self.linear_.scores(features)

    def as_linear(self):
        return self.linear_


@pytest.mark.parametrize("through", ["model", "directions"])
def test_extra_features_are_read_under_each_folds_own_view(through):
    world = World(15, 4, noise=50)  # Only the extra features tell the classes apart.
    (features, labels), (test, truth) = world.draw([10] * 15), world.draw([20] * 19)
    table = 4 * unit_rows(world.classes)

    def view(order):
        extra = (table[labels] + 0.3 * world.rng.normal(size=(len(labels), 6)))[:, order]
        directions = [Directions(table[:, order], start=48, standardise=False)] if through == "directions" else []
        return View(table[:, order], directions, extra)

    inputs = Inputs(features, labels, view(np.arange(6))).with_folds(0)
    fold_views = [view(world.rng.permutation(6)).subset(world.seen) for _ in inputs.folds]
    classifier = ZeroShotClassifier(Matching() if through == "model" else Prototype())
    scorer = classifier.fit_inputs(replace(inputs, fold_views=fold_views)).fusion_.scorer()

    assert score_folds(classifier.tuning_.learned.answers, 0)["harmonic"] > 90
    assert zero_shot_metrics(scorer.logits(np.hstack([test, table[truth]])), truth, world.seen)["harmonic"] > 90
    assert (scorer.cosine.projection.size == 0) == (through == "model")


@pytest.mark.parametrize(
    ("labels", "message"), [([0, 1, 2], "one label a row"), ([0, 1, 2, 9], "row numbers"), ([0, 0, 1, 1], "3 classes")]
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        ZeroShotClassifier(Prototype()).fit(np.eye(4), labels, np.eye(5))


def test_a_stored_classifier_needs_numpy_alone():
    code = "import sys, vgse.classifier.scorer, vgse.classifier.gate; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"scipy", "sklearn", "torch", "pandas"}.isdisjoint(loaded)
