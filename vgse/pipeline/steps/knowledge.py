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
from vgse.pipeline.job import Built, Job
from vgse.store import tensors
from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    settings, spec, seen, encoders = run.settings, run.spec, run.seen, job.encoders
    info = None if spec.backbone.is_module else encoders.backbone.info
    imagenet = info.class_names if info else []
    # An encoder with a text tower gives each class its direction itself, in place of the ImageNet classes.
    tower = spec.image_text or (spec.backbone if spec.backbone.is_image_text else None)
    anchors = [synonyms[0] for synonyms in imagenet] if settings.embed.anchors and not tower else []
    readings = read_sources(run, anchors, encoders.device)
    directions = []
    if tower:
        directions = [class_vectors(tower.name, _classes(run), settings.embed.prompt, encoders.device, tower.revision)]
    elif any(reading.anchors is not None for reading in readings):
        directions = [
            anchor_directions(reading.vectors, reading.anchors, encoders.backbone.classifier) for reading in readings
        ]
    knowledge = Knowledge([reading.vectors for reading in readings], directions, np.array(bool(tower)))
    tensors.save(folder / "knowledge", knowledge)

    names = np.array(run.names)
    if uncovered := names[seen & ~knowledge.covered.any(axis=1)].tolist():
        log.warning(
            "No knowledge source covers these seen classes, so no class is built from them: %s.", some_names(uncovered)
        )
    if overlap := imagenet_classes(names[~seen].tolist(), imagenet):
        log.warning("The backbone was trained on these unseen classes, as part of ImageNet: %s.", some_names(overlap))
    models = {model: spec.revision(model) for source in spec.sources if (model := text_model(source))}
    summary = {
        "sources": [source if text_model(source) else Path(source).name for source in settings.knowledge],
        "uncovered": uncovered,
        "imagenet_overlap": overlap,
        "web_pretrained": not (info and info.imagenet_only) or any(map(is_image_text, models, models.values())),
    }
    own = knowledge.subset(seen).vectors
    vectors = fingerprint([bytes_key(table.tobytes()) for table in own])
    origin = [spec.content(source) for source in spec.sources] + spec.encoder_shards[1:] if directions else None
    seen_anchors = fingerprint(origin, names[seen].tolist(), settings.embed.prompt)
    return Built(summary, {"seen_vectors": vectors, "seen_anchors": seen_anchors})


def read_sources(run: StoredRun, anchors: Sequence[str], device: str) -> list[Reading]:
    """Each source's reading, once it is sure that between them they cover what they must."""
    spec, classes, prompt = run.spec, _classes(run), run.settings.embed.prompt
    readings = [
        read_source(source, classes, anchors, prompt, device, spec.revision(text_model(source) or ""))
        for source in spec.sources
    ]
    with_examples = [addition.name for addition in run.added if addition.examples]
    return checked_readings(run.settings.knowledge, classes, readings, with_examples)


def _classes(run: StoredRun) -> Classes:
    described = {addition.name: addition.description for addition in run.added if addition.description}
    return Classes(run.names, run.seen.tolist(), described)
