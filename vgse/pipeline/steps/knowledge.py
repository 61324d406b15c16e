"""Look up every class in every knowledge source."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vgse.data.names import some_names
from vgse.embeddings.anchors import anchor_directions
from vgse.encoders.text import is_image_text
from vgse.files import bytes_key, fingerprint
from vgse.knowledge.coverage import checked_readings
from vgse.knowledge.prompts import class_vectors
from vgse.knowledge.sources import Classes, Reading, read_source, text_model
from vgse.knowledge.vectors import Knowledge
from vgse.knowledge.wordnet import imagenet_classes
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents

log = logging.getLogger(__name__)


def build(contents: Contents, folder: Path) -> Built:
    settings, seen = contents.settings, contents.seen
    info = None if contents.plan.backbone.is_module else contents.backbone.info
    imagenet = info.class_names if info else []
    anchors = [synonyms[0] for synonyms in imagenet] if settings.embed.anchors else []
    readings = read_sources(contents, anchors)
    from_text = contents.plan.backbone.is_image_text
    directions = []
    if from_text:
        directions = [
            class_vectors(settings.extract.backbone, _classes(contents), settings.embed.prompt, contents.device)
        ]
    elif any(reading.anchors is not None for reading in readings):
        directions = [
            anchor_directions(reading.vectors, reading.anchors, contents.backbone.classifier) for reading in readings
        ]
    knowledge = Knowledge([reading.vectors for reading in readings], directions, np.array(from_text))
    storage.save(folder / "knowledge", knowledge)

    names = np.array(contents.names)
    if uncovered := names[seen & ~knowledge.covered.any(axis=1)].tolist():
        log.warning(
            "No knowledge source covers these seen classes, so no class is built from them: %s.", some_names(uncovered)
        )
    if overlap := imagenet_classes(names[~seen].tolist(), imagenet):
        log.warning("The backbone was trained on these unseen classes, as part of ImageNet: %s.", some_names(overlap))
    encoders = [model for source in settings.knowledge if (model := text_model(source))]
    summary = {
        "sources": [source if text_model(source) else Path(source).name for source in settings.knowledge],
        "uncovered": uncovered,
        "imagenet_overlap": overlap,
        "web_pretrained": not (info and info.imagenet_only) or any(map(is_image_text, encoders)),
    }
    own = knowledge.subset(seen).vectors
    vectors = fingerprint([bytes_key(table.tobytes()) for table in own])
    origin = [contents.plan.content(source) for source in settings.knowledge] if directions else None
    return {
        "seen_vectors": vectors,
        "seen_hints": fingerprint(origin, names[seen].tolist(), settings.embed.prompt),
    }, summary


def read_sources(contents: Contents, anchors: Sequence[str]) -> list[Reading]:
    """Each source's reading, once it is sure that between them they cover what they must."""
    settings, classes = contents.settings, _classes(contents)
    readings = [
        read_source(name, classes, anchors, settings.embed.prompt, contents.device) for name in settings.knowledge
    ]
    with_examples = [addition.name for addition in contents.added if addition.examples]
    return checked_readings(settings.knowledge, classes, readings, with_examples)


def _classes(contents: Contents) -> Classes:
    described = {addition.name: addition.description for addition in contents.added if addition.description}
    return Classes(contents.names, contents.seen.tolist(), described)
