"""Noting which files and which model weights a run is made from."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vgse.errors import InputError
from vgse.pipeline.given_objects import objects_note
from vgse.store.folder import RunFolder
from vgse.store.index import restamp
from vgse.store.spec import RunSpec


def with_current_files(spec: RunSpec) -> RunSpec:
    """`spec`, with the content keys that its knowledge, weights, vocabulary, boxes and masks have now."""
    settings, sources = spec.settings, [source.removeprefix("text:") for source in spec.sources]
    index = restamp(spec.index, [*sources, settings.extract.backbone, settings.report.vocabulary])
    return replace(spec, index=replace(index, files=index.files | objects_note(spec)))


def with_revisions(spec: RunSpec, stale: Collection[str], reuse: Path | None) -> RunSpec:
    """`spec`, with a revision for each downloaded model that the `stale` steps use.

    A run keeps the revisions that it has. It takes those of `reuse` too, whose features were made with them.
    """
    from vgse.encoders.pretrained import model_revision
    from vgse.knowledge.sources import text_model

    revisions, other = dict(spec.index.revisions), RunFolder(reuse) if reuse else None
    encoders = [encoder.name for encoder in (spec.backbone, spec.image_text) if encoder]
    for name, theirs in other.snapshot().spec.index.revisions.items() if other and other.started else ():
        ours = revisions.setdefault(name, theirs)
        if name in encoders and ours.partition("@")[0] != theirs.partition("@")[0]:
            raise InputError(f"{reuse}: was made with other weights of {name} than this run. Leave out --reuse.")
    models = [*encoders] if "extract" in stale or "knowledge" in stale else []
    models += [model for source in spec.sources if "knowledge" in stale and (model := text_model(source))]
    models += [spec.namer.name] if "name" in stale and spec.settings.report.names else []
    for name in models:
        if name not in revisions and name not in spec.index.files:
            with suppress(InputError):  # Loading the model will name the cause.
                revisions[name] = model_revision(name)
    return replace(spec, index=replace(spec.index, revisions=revisions))
