"""The classifier that `vgse run` saves and `vgse compare` scores, as an estimator on arrays."""

from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from vgse.arrays import Array, softmax, thinned
from vgse.classifier.calibration import Calibration
from vgse.classifier.few_shot import seen_shares, turned_toward
from vgse.classifier.fitting import fit_all
from vgse.classifier.inputs import Directions, Inputs, View
from vgse.classifier.scorer import Fusion
from vgse.classifier.transduction import self_train
from vgse.classifier.tuning import Tuning, fuse, tune
from vgse.errors import InputError
from vgse.models.base import ZeroShotModel
from vgse.models.scores import Cosine, Scores

LEAST_LOSS_ALLOWED = 0.1


class ZeroShotClassifier(BaseEstimator):
    """A zero-shot `model` with its settings searched, its scores calibrated, and a gate for unfamiliar pictures.

    Args:
        model: Any `ZeroShotModel`. It is copied, never changed.
        accept: The share of a new class's pictures that the gate should let through.
        seed: Draws the validation folds in `fit`.

    Attributes:
        tuning_: What validation chose.
        fusion_: The calibrated scores. `fusion_.scorer()` gives them as plain arrays.
        gate_: The gate.
        lift_: The last correction of the seen classes' logits.
    """

    def __init__(self, model: ZeroShotModel, accept: float = 0.95, seed: int = 0) -> None:
        self.model, self.accept, self.seed = model, accept, seed

    def fit(
        self,
        features: Array,
        labels: Array,
        classes: Array,
        *,
        groups: Array | None = None,
        anchors: Array | None = None,
        examples: tuple[Array, Array] | None = None,
        unlabelled: Array | None = None,
    ) -> Self:
        """Learn from images of the seen classes.

        Args:
            features: As (images, dimensions).
            labels: Each image's class, as a row of `classes`. A row that no label points to is an unseen class.
            classes: As (classes, attributes). They must owe nothing to the images; if they do, use `fit_inputs`.
            groups: A value for each image. Images that share one stay on one side of a fold.
            anchors: A direction for each class in the features' leading columns, as (classes, columns).
            examples: The features and labels of a few pictures of unseen classes.
            unlabelled: The features of images of unknown classes.
        """
        features, labels, classes = np.asarray(features, np.float32), np.asarray(labels), np.asarray(classes)
        if features.ndim != 2 or labels.shape != features.shape[:1]:
            raise InputError(f"Features of shape {features.shape} need one label a row, not {labels.shape}.")
        if labels.dtype.kind not in "iu" or not np.isin(labels, range(len(classes))).all():
            raise InputError(f"Labels must be row numbers of `classes`, from 0 to {len(classes) - 1}.")
        if len(np.unique(labels)) < 3:
            raise InputError("At least 3 classes need images, so that validation can hold one out.")
        inputs = Inputs(features, labels, View(classes, [] if anchors is None else [Directions(np.asarray(anchors))]))
        if examples is not None:
            inputs = replace(
                inputs, examples=np.asarray(examples[0], np.float32), example_labels=np.asarray(examples[1])
            )
        if unlabelled is not None:
            inputs = replace(inputs, unlabelled=np.asarray(unlabelled, np.float32))
        return self.fit_inputs(inputs.with_folds(self.seed, groups))

    def fit_inputs(self, inputs: Inputs, tuning: Tuning | None = None) -> Self:
        """Learn from `inputs`, with their own folds. An earlier `tuning` on the same seen classes makes this quick."""
        self.tuning_ = tuning = tuning or tune(self.model, inputs, self.accept)
        model = fit_all(self.model, tuning.settings, tuning.learned.state, inputs)
        self.gate_, pictured = tuning.learned.gate, inputs.labels
        if len(inputs.examples):
            self.gate_ = self.gate_.with_classes(inputs.examples, inputs.example_labels)
            if isinstance(model, Cosine):
                model = turned_toward(model, inputs.examples, inputs.example_labels)
                pictured = np.concatenate([pictured, inputs.example_labels])

        checkable = inputs.seen.copy()
        checkable[inputs.seen] = inputs.checkable
        shares = seen_shares(pictured, checkable)
        parts = [model, *inputs.direction_scores(inputs.view, np.arange(len(inputs.labels)))]
        some = thinned(len(inputs.labels))
        rows = inputs.rows(inputs.view, some)

        def fused(parts: list[Scores], calibration: Calibration) -> Fusion:
            fusion = fuse(parts, calibration, shares)
            if inputs.described is None:
                return fusion
            return inputs.described.added_to(fusion, rows, inputs.labels[some], not self.model.reads_extra)

        fusion = fused(parts, tuning.calibrations[0])
        if len(tuning.calibrations) > 1:
            pooled, _ = self_train(fusion, inputs.features, inputs.labels, inputs.unlabelled)
            fusion = fused([*parts, pooled], tuning.calibrations[1])

        lost = max(LEAST_LOSS_ALLOWED, (100 - (tuning.seen_accuracy or 100)) / 200)
        self.lift_ = _lift(fusion.logits(rows), inputs.seen, lost)
        self.fusion_ = replace(fusion, bias=fusion.bias + np.float32(self.lift_) * inputs.seen)
        return self

    def decision_function(self, features: Array) -> Array:
        """Calibrated logits, as (images, classes)."""
        return self.fusion_.logits(np.asarray(features))

    def predict_proba(self, features: Array) -> Array:
        """Probabilities, as (images, classes)."""
        return softmax(self.decision_function(features))

    def predict(self, features: Array) -> Array:
        """Each image's likeliest class, seen or unseen."""
        return self.decision_function(features).argmax(axis=1)

    def accepts(self, features: Array) -> Array:
        """False for each image that is unlike all of the classes."""
        return self.gate_.accepts(np.asarray(features))


def _lift(logits: Array, seen: Array, lost: float) -> float:
    """What to add to the seen classes, so that unseen ones claim at most the share `lost` of the training images.

    With few classes, a fold predicts its held-out ones far worse than the whole set predicts the unseen ones, and its
    offset overshoots. Training images are easier than new ones, so losing many of them is a sure sign of that.
    """
    if seen.all():
        return 0.0
    leads = logits[:, seen].max(axis=1) - logits[:, ~seen].max(axis=1)
    return max(0.0, 1e-3 - float(np.quantile(leads, lost, method="lower")))
