"""The kinds of score that a run's classifier adds up, and how they become one `Scorer`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vgse.arrays import Array, class_means, unit_rows
from vgse.classifier.calibration import Calibration
from vgse.knowledge.vectors import Knowledge
from vgse.models.linear import CosineModel
from vgse.models.prototype import Prototype
from vgse.models.scorer import Cosine, Linear, Scorer
from vgse.models.whitening import thinned

if TYPE_CHECKING:
    from vgse.pipeline.contents import Contents


def make_model(contents: "Contents") -> CosineModel:
    options = contents.settings.train
    if options.model == "prototype":
        return Prototype()

    from vgse.models.vsd.model import Sdgzsl, VsdGzsl

    terms = options.model_dump(exclude={"model", "accept"})
    if options.model == "sdgzsl":
        terms = {name: value for name, value in terms.items() if getattr(Sdgzsl, name)}
    kind = Sdgzsl if options.model == "sdgzsl" else VsdGzsl
    return kind(**terms, seed=contents.settings.seed, device=contents.device)


def hint_scores(knowledge: Knowledge, sources: Sequence[float], features: Array, rows: Array) -> list[Linear]:
    """The score along each class's hint, if there are hints. `rows` are the training images.

    An image-text score stands as its model was trained to give it. An anchor's has no scale, so it is standardised.
    """
    hint = knowledge.hint(sources)
    if hint is None:
        return []
    weights = np.pad(hint, [(0, 0), (0, features.shape[1] - hint.shape[1])])
    if knowledge.hints_from_text:
        return [Linear(weights, np.zeros(len(hint), np.float32))]
    scores = features[rows[thinned(len(rows))]] @ weights.T
    return [Linear(weights, -scores.mean(axis=0)).scaled(1 / np.maximum(scores.std(axis=0), 1e-6))]


def combine(cosine: Cosine, linears: Sequence[Linear], calibration: Calibration, seen: Array) -> Scorer:
    scale, *factors = calibration.weights(seen)
    total = Linear(np.zeros((len(seen), len(cosine.mean)), np.float32), (-calibration.offset * seen).astype(np.float32))
    for linear, factor in zip(linears, factors, strict=True):
        total += linear.scaled(factor)
    return Scorer(cosine, scale, total)


def unit_means(features: Array, labels: Array) -> Array:
    """The direction of each class that has images."""
    present, local = np.unique(labels, return_inverse=True)
    return unit_rows(class_means(features, local, len(present)))
