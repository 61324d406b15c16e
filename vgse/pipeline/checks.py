"""What can be found wrong before any slow work starts."""

from pathlib import Path

from vgse.errors import InputError
from vgse.knowledge.sources import check_source, text_model
from vgse.pipeline.contents import Contents
from vgse.pipeline.index import check_size
from vgse.pipeline.steps import knowledge

SMALLEST_FOLD = 0.64  # A fold learns from about four fifths of the images of four fifths of the classes.


def check_input(contents: Contents) -> None:
    plan, settings, index = contents.plan, contents.settings, contents.plan.index
    stale = {step.name for step in plan.steps() if not plan.is_current(step)}
    wanted = {step.name for step in plan.steps(contents.until)}
    if "cluster" in wanted:
        patches = sum(row.split == "train" for row in index.rows) * settings.segment.grid**2
        patches = int(patches * SMALLEST_FOLD) if index.classes else patches
        check_size(index.data, index.classes, index.seen, patches, settings.cluster.attributes)
    if "report" in wanted & stale and settings.report.vocabulary and not Path(settings.report.vocabulary).is_file():
        raise InputError(f"{settings.report.vocabulary}: no such vocabulary file.")
    if "knowledge" in stale:
        for source in settings.knowledge:
            check_source(source)
        if not any(map(text_model, settings.knowledge)) and (contents.backbone_is_new or "knowledge" not in wanted):
            knowledge.read_sources(contents, anchors=[])  # Coverage comes first, when converting a backbone is slow.
    if "extract" in wanted and contents.backbone_is_new and not (contents.reuse and plan.backbone.is_module):
        _ = contents.backbone


def lost_shards(contents: Contents, step: str) -> bool:
    """Whether shards that the finished `step` stored have since been deleted."""
    if step not in ("segment", "extract"):
        return False
    store, images = contents.regions if step == "segment" else contents.features, contents.all_images
    return any(key not in store for key in images["key"][images["skipped"] != "broken"])
