"""What can be found wrong before any slow work starts."""

from collections.abc import Collection
from pathlib import Path

from vgse.errors import InputError
from vgse.knowledge.sources import check_source, text_model
from vgse.pipeline.limits import check_classes, check_patches
from vgse.pipeline.steps import knowledge
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun

SMALLEST_FOLD = 0.64  # A fold learns from about four fifths of the images of four fifths of the classes.


def check_input(
    run: StoredRun, encoders: RunEncoders, wanted: Collection[str], current: Collection[str], reuses: bool
) -> None:
    """Refuse bad input. The steps in `wanted` are to be finished, and those in `current` are up to date already."""
    settings, index, spec = run.settings, run.index, run.spec
    if "cluster" in wanted:
        check_classes(index)
        patches = sum(image.split == "train" for image in index.images) * spec.backbone.regions
        check_patches(spec, int(patches * SMALLEST_FOLD) if index.classes else patches)
    if "train" in wanted and settings.train.model == "attributes" and not spec.has_parts:
        raise InputError("train.model=attributes reads the attributes of parts, which need extract.mode=object.")
    vocabulary = settings.report.vocabulary
    if {"name", "report"} & set(wanted).difference(current) and vocabulary and not Path(vocabulary).is_file():
        raise InputError(f"{vocabulary}: no such vocabulary file.")
    if index.classes and "knowledge" not in current:
        for source in spec.sources:
            check_source(source)
        if not any(map(text_model, spec.sources)) and ("extract" not in current or "knowledge" not in wanted):
            knowledge.read_sources(run, [], "cpu")  # Coverage comes first, when converting a backbone is slow.
    if "extract" in wanted and "extract" not in current and not (reuses and spec.backbone.is_module):
        _ = encoders.backbone, encoders.image_text
