import numpy as np

from vgse.arrays import softmax
from vgse.classifier.calibration import Calibration, FoldScores, calibrate
from vgse.classifier.transduction import self_train
from vgse.classifier.tuning import fuse
from vgse.evaluation.metrics import calibration_error
from vgse.models.prototype import Prototype


def test_calibration_recovers_planted_weights_and_ignores_noise():
    rng, seen = np.random.default_rng(0), np.arange(12) < 6
    scores = rng.normal(size=(2, 6000, 12)).astype(np.float32)
    chances = softmax(1.5 * scores[0])
    labels = (chances.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1).clip(max=11)
    scores[0] += 2 * seen
    found = calibrate([FoldScores(scores, labels, seen)])
    np.testing.assert_allclose([found.seen_weights, found.unseen_weights], [[1.5, 0], [1.5, 0]], atol=0.2)
    assert calibration_error(softmax(found.logits(scores, seen)), labels) < 3
    assert calibration_error(softmax(6 * scores[0]), labels) > 20


def test_self_training_helps_with_uneven_and_absent_classes():
    rng = np.random.default_rng(0)
    classes = rng.normal(size=(30, 8))
    centres = classes @ rng.normal(size=(8, 40)) / 3 + 0.9 * rng.normal(size=(30, 40))

    def draw(labels):
        return (centres[labels] + rng.normal(size=(len(labels), 40))).astype(np.float32)

    labels, seen = np.arange(400) % 20, np.arange(30) < 20
    features, pool = draw(labels), draw(np.repeat(np.arange(20, 28), [100, 10] * 4))
    cosine = Prototype(2.0).fit(features, labels, classes).classifier_
    scorer = fuse([cosine], Calibration([10], [10], 1), seen)
    learned, _ = self_train(scorer, features, labels, pool)
    truth = np.repeat(np.arange(20, 28), 50)
    before, after = (
        np.mean(scores[:, 20:].argmax(axis=1) + 20 == truth)
        for scores in (scorer.logits(draw(truth)), learned.scores(draw(truth)))
    )
    assert after > before + 0.05
