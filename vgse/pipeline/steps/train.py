"""Build the classifier over all classes, from what validation chose and learned."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vgse.arrays import Array, class_means, unit_rows
from vgse.classifier.calibration import Calibration
from vgse.classifier.transduction import self_train
from vgse.models.scorer import Cosine, Gate
from vgse.models.whitening import thinned
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.scoring import combine, hint_scores, make_model, unit_means
from vgse.pipeline.steps.relations import Relations
from vgse.pipeline.steps.validation import Learned

EXAMPLES_TO_BE_HALF_SEEN = 8
LEAST_LOSS_ALLOWED = 0.1


def build(contents: Contents, folder: Path) -> Built:
    chosen, learned = contents.require("validation"), contents.load("validation/learned", Learned)
    features, space = (
        contents.image_features(contents.training.keys),
        contents.load("relations/relations", Relations).space,
    )
    labels = np.flatnonzero(contents.seen)[contents.training.labels]
    model = make_model(contents).set_params(**chosen["settings"])
    cosine = model.classifier(learned.state, space, space.project(features), labels, contents.classes.embeddings)
    cosine, gate = _with_examples(contents, cosine, learned.gate)

    examples = contents.classes.examples
    calibrations = [Calibration(**values) for values in chosen["calibrations"]]
    sources, seen = (
        contents.require("relations")["relation"]["sources"],
        contents.seen + examples / (examples + EXAMPLES_TO_BE_HALF_SEEN),
    )
    hints = hint_scores(contents.knowledge, sources, features, np.arange(len(features)))
    scorer = combine(cosine, hints, calibrations[0], seen)
    if len(pool := contents.images("unlabelled")):
        pooled, _ = self_train(scorer, features, labels, contents.image_features(pool["key"].tolist()))
        scorer = combine(cosine, [*hints, pooled], calibrations[1], seen)
    lost = max(LEAST_LOSS_ALLOWED, (100 - (chosen["metrics"]["seen"] or 100)) / 200)
    lift = _lift(scorer.logits(features[thinned(len(features))]), contents.seen, lost)
    scorer = replace(scorer, linear=replace(scorer.linear, bias=scorer.linear.bias + np.float32(lift) * contents.seen))
    storage.save(folder / "scorer", scorer)
    storage.save(folder / "gate", gate)
    return {}, {"model": contents.settings.train.model, "lift": lift}


def _lift(logits: Array, seen: Array, lost: float) -> float:
    """What to add to the seen classes, so that unseen ones claim at most the share `lost` of the training images.

    With few classes, a fold predicts its held-out ones far worse than the whole set predicts the unseen ones, and its
    offset overshoots. Training images are easier than new ones, so losing many of them is a sure sign of that.
    """
    if seen.all():
        return 0.0
    return max(
        0.0,
        -float(np.quantile(logits[:, seen].max(axis=1) - logits[:, ~seen].max(axis=1), lost, method="lower")) + 1e-3,
    )


def _with_examples(contents: Contents, cosine: Cosine, gate: Gate) -> tuple[Cosine, Gate]:
    """Turn each class that has example pictures toward them, and let the gate know it."""
    examples = contents.images("example")
    if examples.empty:
        return cosine, gate
    features, labels = contents.image_features(examples["key"].tolist()), examples["label"].to_numpy()
    means = unit_rows(class_means((features - cosine.mean) @ cosine.projection, labels, len(contents.names)))
    directions = unit_rows(cosine.directions + contents.classes.examples[:, None].astype(np.float32) * means)
    return replace(cosine, directions=directions), replace(
        gate, means=np.vstack([gate.means, unit_means(features, labels)])
    )
