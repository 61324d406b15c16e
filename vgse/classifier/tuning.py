"""The slow half of fitting: search, calibrate and train. It reads only seen classes, so it outlives new unseen ones."""

from dataclasses import dataclass, replace

import numpy as np

from vgse.arrays import Array
from vgse.classifier.calibration import Calibration, FoldScores, calibrate
from vgse.classifier.few_shot import seen_shares
from vgse.classifier.fitting import learn_seen, search
from vgse.classifier.gate import Gate, fit_gate
from vgse.classifier.inputs import Inputs, View
from vgse.classifier.scorer import Fusion
from vgse.classifier.transduction import self_train
from vgse.curves import best_among, per_class_accuracy
from vgse.folds import Fold
from vgse.models.base import Settings, ZeroShotModel
from vgse.models.linear import State
from vgse.models.scores import Scores
from vgse.progress import track


@dataclass(frozen=True)
class FoldAnswers:
    """For each image that a fold checked: its label, its best seen and held-out class, and the seen one's `lead`."""

    labels: Array
    best_seen: Array
    best_unseen: Array
    lead: Array
    seen: Array

    @classmethod
    def of(cls, logits: Array, labels: Array, seen: Array) -> "FoldAnswers":
        lead = logits[:, seen].max(axis=1).astype(np.float64) - logits[:, ~seen].max(axis=1)
        return cls(labels, best_among(logits, seen), best_among(logits, ~seen), lead, seen)

    def logits(self, lift: float) -> Array:
        """Logits that give the fold's answers once `lift` is added to the seen classes. Other classes get -inf."""
        logits, images = np.full((len(self.labels), len(self.seen)), -np.inf), np.arange(len(self.labels))
        logits[images, self.best_seen], logits[images, self.best_unseen] = self.lead + lift, 0
        return logits

    def seen_accuracy(self) -> float | None:
        of_seen = self.seen[self.labels]
        return per_class_accuracy(self.logits(0).argmax(axis=1)[of_seen], self.labels[of_seen])


@dataclass(frozen=True)
class Learned:
    """The arrays that tuning leaves: the model's `state`, the gate, and each fold's calibrated answers."""

    state: State
    gate: Gate
    answers: list[FoldAnswers]


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`.

    Args:
        settings: The model's best settings.
        calibrations: One for the model's and the directions' scores; with unlabelled images, a second that adds theirs.
        seen_accuracy: S on the folds, if they have images of seen classes to check.
        learned: The arrays.
    """

    settings: Settings
    calibrations: list[Calibration]
    seen_accuracy: float | None
    learned: Learned


def tune(model: ZeroShotModel, inputs: Inputs, accept: float) -> Tuning:
    """Choose the settings, the calibration and the gate on the folds, then train on all the seen classes."""
    settings, fitted = search(model, inputs)
    calibrations, answers = _calibrate(fitted, inputs)
    accuracies = [found for fold in answers if (found := fold.seen_accuracy()) is not None]
    gate = fit_gate(inputs.features, inputs.seen_labels, inputs.folds, accept)
    learned = Learned(learn_seen(model, settings, inputs), gate, answers)
    return Tuning(settings, calibrations, float(np.mean(accuracies)) if accuracies else None, learned)


def fuse(parts: list[Scores], calibration: Calibration, shares: Array) -> Fusion:
    """The calibrated sum of `parts`, for classes that take these `shares` of the seen classes' calibration."""
    return Fusion(parts, calibration.weights(shares), (-calibration.offset * shares).astype(np.float32))


def _calibrate(fitted: list[Scores], inputs: Inputs) -> tuple[list[Calibration], list[FoldAnswers]]:
    """The calibrations, and the folds' answers under the last. Without folds, the scores are added as they are."""
    if not fitted:
        ones = [1.0] * (1 + len(inputs.view.directions))
        return [Calibration(ones, ones, 0.0)], []
    labels, parts, scores, shares = inputs.seen_labels, [], [], []
    for model, fold, view in zip(fitted, inputs.folds, inputs.fold_views, strict=True):
        parts.append([model, *inputs.direction_scores(view, fold.fit)])
        checked = inputs.rows(view, fold.scored)
        stacked = np.stack([part.scores(checked) for part in parts[-1]])
        scores.append(FoldScores(stacked, labels[fold.scored], fold.seen(labels)))
        shares.append(seen_shares(labels[fold.fit], inputs.checkable))
    calibrations = [calibrate(scores, inputs.checkable)]
    if len(inputs.unlabelled):
        for turn in track(range(len(scores)), "Self-training", len(scores)):
            fusion = fuse(parts[turn], calibrations[0], shares[turn])
            more = _self_trained_scores(fusion, inputs, inputs.folds[turn], inputs.fold_views[turn])
            scores[turn] = replace(scores[turn], scores=np.concatenate([scores[turn].scores, more[None]]))
        calibrations.append(calibrate(scores, inputs.checkable))
    return calibrations, [
        FoldAnswers.of(calibrations[-1].logits(fold.scores, share), fold.labels, fold.seen)
        for fold, share in zip(scores, shares, strict=True)
    ]


def _self_trained_scores(fusion: Fusion, inputs: Inputs, fold: Fold, view: View) -> Array:
    """The fold's own check images stand in for the unlabelled ones, at most as many, with their labels hidden."""
    checked = inputs.rows(view, fold.scored)
    pool = np.random.default_rng(0).permutation(len(checked))[: len(inputs.unlabelled)]
    linear, own = self_train(fusion, inputs.features[fold.fit], inputs.seen_labels[fold.fit], checked[pool])
    scores = linear.scores(checked)
    scores[pool] = own
    return scores
