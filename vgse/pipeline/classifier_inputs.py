"""A run as the classifier sees it. The run's own steps and `compare` both start from here.

With `only_attributes`, the inputs have no score but the model's, which reads the square roots of the strengths.
"""

from dataclasses import replace

import numpy as np

from vgse.arrays import Array
from vgse.classifier.described import Described
from vgse.classifier.inputs import Directions, Inputs, View
from vgse.embeddings.descriptions import Descriptions
from vgse.knowledge.vectors import Knowledge
from vgse.models.attributes import AttributeClassifier
from vgse.models.base import ZeroShotModel
from vgse.models.registry import ATTRIBUTES, make_model
from vgse.parallel import side_by_side
from vgse.settings import Settings
from vgse.store.reader import StoredRun


def run_model(settings: Settings, device: str) -> ZeroShotModel:
    """The model that the settings name."""
    if settings.train.model == ATTRIBUTES:
        return AttributeClassifier(settings.train.per_class, settings.seed)
    return make_model(settings.train.model, settings.train.terms, seed=settings.seed, device=device)


def seen_inputs(run: StoredRun, only_attributes: bool = False) -> Inputs:
    """What tuning learns from: the seen classes and the unlabelled images. Unseen classes can come and go."""
    directions = [] if only_attributes else _directions(run, run.seen_knowledge, run.seen[run.seen])
    inputs = _inputs(run, run.training.labels, View(run.seen_embeddings, directions), only_attributes)
    if not only_attributes:
        return inputs
    heads = [run.head, *run.fold_heads]
    roots = side_by_side(lambda head: np.sqrt(run.profiles(run.training.keys, head)), heads, "Measuring")
    views = zip([inputs.view, *inputs.fold_views], roots, strict=True)
    view, *fold_views = (replace(view, extra=extra) for view, extra in views)
    return replace(inputs, view=view, fold_views=fold_views)


def classifier_inputs(run: StoredRun, only_attributes: bool = False) -> Inputs:
    """Everything in the run that a classifier may learn from: also unseen classes, their descriptions and examples.

    Its folds have no extra features, so a model that reads those must be tuned on `seen_inputs`.
    """
    described, examples = _described(run), run.images("example")
    knowledge, reads_roots = run.knowledge, only_attributes or described is not None
    if described:  # What the encoder makes of a description is part of the description's score.
        knowledge = replace(knowledge, anchors=[table * ~described.is_alone[:, None] for table in knowledge.anchors])
    view = View(
        run.classes.embeddings,
        [] if only_attributes else _directions(run, knowledge, run.seen),
        np.sqrt(run.profiles(run.training.keys)) if reads_roots else None,
    )
    return replace(
        _inputs(run, run.images("train")["label"].to_numpy(), view, only_attributes),
        examples=run.image_features(examples["key"].tolist()),
        example_labels=examples["label"].to_numpy(),
        described=described,
    )


def _inputs(run: StoredRun, labels: Array, view: View, only_attributes: bool) -> Inputs:
    """The training images under `view`, the folds' own views of the seen classes, and the unlabelled images."""
    relations, seen = run.relations, np.isin(range(len(view.classes)), labels)
    fold_views = [
        replace(view.subset(seen), classes=embeddings, space=space, extra=None)
        for embeddings, space in zip(relations.embeddings, relations.spaces, strict=True)
    ]
    keys = [] if only_attributes else run.images("unlabelled")["key"].tolist()
    features, unlabelled = run.image_features(run.training.keys), run.feature_rows(keys, view.extra is not None)
    return Inputs(features, labels, replace(view, space=relations.space), run.folds, fold_views, unlabelled=unlabelled)


def _directions(run: StoredRun, knowledge: Knowledge, seen: Array) -> list[Directions]:
    """The anchors, if any. A class that an image-text encoder has no words for scores as the average seen class."""
    anchors = knowledge.anchor_directions(run.summary("relations")["relation"]["sources"])
    if anchors is None:
        return []
    if knowledge.anchors_from_text:
        anchors = np.where(anchors.any(axis=1, keepdims=True), anchors, _average(anchors, seen))
    return [Directions(anchors, standardise=not knowledge.anchors_from_text)]


def _average(anchors: Array, seen: Array) -> Array:
    """The mean of the seen classes' rows that are not zero, or zeros."""
    return anchors[seen].sum(axis=0) / max(1, np.count_nonzero(anchors[seen].any(axis=1)))


def _described(run: StoredRun) -> Described | None:
    if not run.summary("embed.classes").get("described"):
        return None
    descriptions, knowledge = run.load("embed/descriptions", Descriptions, "embed.classes"), run.knowledge
    is_alone = (descriptions.reliance > 0) & (run.classes.examples == 0)
    readings = np.zeros((len(is_alone), 0), np.float32)
    if knowledge.anchors_from_text:
        (anchors,) = knowledge.anchors
        readings = (anchors - _average(anchors, run.seen)) * (is_alone & anchors.any(axis=1))[:, None]
    return Described(descriptions.contrasts(run.relations.measured.profiles), readings, is_alone)
