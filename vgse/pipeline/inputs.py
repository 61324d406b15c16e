"""A run as the classifier sees it. The run's own steps and `compare` both start from here."""

from vgse.classifier.inputs import Directions, Inputs, View
from vgse.embeddings.relations import Relations
from vgse.models.base import ZeroShotModel
from vgse.models.registry import make_model
from vgse.pipeline.contents import Contents


def run_model(contents: Contents) -> ZeroShotModel:
    """The model that the run's settings name."""
    settings = contents.settings
    return make_model(settings.train.model, settings.train.terms, seed=settings.seed, device=contents.device)


def classifier_inputs(contents: Contents) -> Inputs:
    """Everything in the run that a classifier may learn from."""
    knowledge, classes, seen, folds = contents.knowledge, contents.classes.embeddings, contents.seen, contents.folds
    relations = contents.load("relations/relations", Relations)
    sources = contents.require("relations")["relation"]["sources"]
    tables = [contents.images(split) for split in ("train", "example", "unlabelled")]
    features, examples, unlabelled = (contents.image_features(table["key"].tolist()) for table in tables)

    labels, example_labels = (table["label"].to_numpy() for table in tables[:2])
    anchors = knowledge.anchor_directions(sources)
    directions = [] if anchors is None else [Directions(anchors, standardise=not knowledge.anchors_from_text)]
    view = View(classes, directions, space=relations.space)
    fold_views = [
        View(embeddings, view.subset(seen).directions, space=space)
        for embeddings, space in zip(relations.embeddings, relations.spaces, strict=True)
    ]
    return Inputs(features, labels, view, folds, fold_views, examples, example_labels, unlabelled)
