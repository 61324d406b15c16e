"""A run as the classifier sees it. The run's own steps and `compare` both start from here."""

from dataclasses import replace

from vgse.arrays import Array
from vgse.classifier.inputs import Directions, Inputs, View
from vgse.knowledge.vectors import Knowledge
from vgse.models.base import ZeroShotModel
from vgse.models.registry import make_model
from vgse.settings import Settings
from vgse.store.reader import StoredRun


def run_model(settings: Settings, device: str) -> ZeroShotModel:
    """The model that the settings name."""
    return make_model(settings.train.model, settings.train.terms, seed=settings.seed, device=device)


def seen_inputs(run: StoredRun) -> Inputs:
    """What tuning learns from: the seen classes and the unlabelled images. Unseen classes can come and go."""
    view, relations = _view(run, run.seen_embeddings, run.seen_knowledge), run.relations
    fold_views = [
        replace(view, classes=embeddings, space=space)
        for embeddings, space in zip(relations.embeddings, relations.spaces, strict=True)
    ]
    features, unlabelled = (run.image_features(run.images(split)["key"].tolist()) for split in ("train", "unlabelled"))
    return Inputs(features, run.training.labels, view, run.folds, fold_views, unlabelled=unlabelled)


def classifier_inputs(run: StoredRun) -> Inputs:
    """Everything in the run that a classifier may learn from: also the unseen classes, and their examples."""
    examples = run.images("example")
    return replace(
        seen_inputs(run),
        labels=run.images("train")["label"].to_numpy(),
        view=_view(run, run.classes.embeddings, run.knowledge),
        examples=run.image_features(examples["key"].tolist()),
        example_labels=examples["label"].to_numpy(),
    )


def _view(run: StoredRun, embeddings: Array, knowledge: Knowledge) -> View:
    anchors = knowledge.anchor_directions(run.summary("relations")["relation"]["sources"])
    directions = [] if anchors is None else [Directions(anchors, standardise=not knowledge.anchors_from_text)]
    return View(embeddings, directions, space=run.relations.space)
