"""Look up every class in every knowledge source."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vgse.data.names import some_names
from vgse.embeddings.anchors import anchor_directions
from vgse.encoders.text import is_image_text
from vgse.files import bytes_key, fingerprint
from vgse.knowledge.coverage import checked_readings
from vgse.knowledge.name_texts import name_texts
from vgse.knowledge.prompts import class_vectors, unknown_names
from vgse.knowledge.sources import Classes, Reading, class_descriptions, read_source, text_model
from vgse.knowledge.vectors import Knowledge
from vgse.knowledge.wordnet import imagenet_classes, unlabelled_imagenet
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
    texts, prompt = _descriptions(run), settings.embed.prompt
    described = _of_unseen(run, texts)
    unknown = [name for name, text in zip(run.names, name_texts(run.names, seen.tolist()), strict=True) if not text]
    if tower and described:
        unknown = unknown_names(tower.name, _classes(run), prompt, encoders.device, tower.revision)
    for_text = _for_text(run, described, unknown)
    readings = _read(run, anchors, encoders.device, for_text, described)
    is_unvalidated, directions = bool(described) and readings[0].is_random, []
    if tower:
        directions = [class_vectors(tower.name, for_text, prompt, encoders.device, tower.revision)]
        if is_unvalidated:  # Nothing can weigh a score that no seen class has.
            directions[0][:] = 0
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
    if overlap := imagenet_classes(names[~seen].tolist(), imagenet or unlabelled_imagenet(spec.backbone.name)):
        log.warning("The backbone was trained on these unseen classes, as part of ImageNet: %s.", some_names(overlap))
    models = {model: spec.revision(model) for source in spec.sources if (model := text_model(source))}
    summary: dict[str, Any] = {
        "sources": [source if text_model(source) else Path(source).name for source in settings.knowledge],
        "uncovered": uncovered,
        "imagenet_overlap": overlap,
        "web_pretrained": not (info and info.imagenet_only) or any(map(is_image_text, models, models.values())),
    }
    if spec.has_parts:
        summary["descriptions"] = texts
        summary["reliance"] = {name: _reliance(readings, run.names.index(name), name in unknown) for name in described}
        summary["unvalidated"] = is_unvalidated
    own = knowledge.subset(seen).vectors
    vectors = fingerprint([bytes_key(table.tobytes()) for table in own])
    origin = [spec.content(source) for source in spec.sources] + spec.encoder_shards[1:] if directions else None
    seen_anchors = fingerprint(origin, names[seen].tolist(), settings.embed.prompt)
    return Built(summary, {"seen_vectors": vectors, "seen_anchors": seen_anchors})


def read_sources(run: StoredRun, anchors: Sequence[str], device: str) -> list[Reading]:
    """Each source's reading, once it is sure that between them they cover what they must."""
    return _read(run, anchors, device, _classes(run), _of_unseen(run, _descriptions(run)))


def _read(
    run: StoredRun, anchors: Sequence[str], device: str, for_text: Classes, described: Collection[str]
) -> list[Reading]:
    spec, classes, prompt = run.spec, _classes(run), run.settings.embed.prompt
    readings = [
        read_source(source, for_text, anchors, prompt, device, spec.revision(model))
        if (model := text_model(source))
        else read_source(source, classes, anchors, prompt, device)
        for source in spec.sources
    ]
    with_examples = [addition.name for addition in run.added if addition.examples]
    return checked_readings(run.settings.knowledge, classes, readings, with_examples, described)


def _classes(run: StoredRun) -> Classes:
    described = {addition.name: addition.description for addition in run.added if addition.description}
    return Classes(run.names, run.seen.tolist(), described)


def _descriptions(run: StoredRun) -> dict[str, str]:
    """The classes' descriptions, in a run that has parts to match them to."""
    return class_descriptions(run.spec.sources, _classes(run)) if run.spec.has_parts else {}


def _of_unseen(run: StoredRun, texts: dict[str, str]) -> dict[str, str]:
    return {name: texts[name] for name, seen in zip(run.names, run.seen, strict=True) if name in texts and not seen}


def _for_text(run: StoredRun, described: dict[str, str], unknown: Collection[str]) -> Classes:
    """The classes as a text encoder gets them. With parts, it reads a description only in place of an `unknown` name.

    It reads descriptions far worse than names that it knows, and the mean of the two is worse than the name.
    """
    if not run.spec.has_parts:
        return _classes(run)
    texts = {name: text for name, text in described.items() if name in unknown}
    return replace(_classes(run), descriptions=texts, unknown=list(texts))


def _reliance(readings: Sequence[Reading], label: int, has_unknown_name: bool) -> float:
    """How much of a class's mix comes from matching its description: none if a source knows more than that.

    A table that describes the seen classes too relates it to them by their words, which counts for half.
    """
    covering = [reading for reading in readings if reading.vectors[label].any()]
    if any(not one.reads_descriptions or (one.reads_names and not has_unknown_name) for one in covering):
        return 0.0
    return 1.0 if all(reading.reads_names for reading in covering) else 0.5
