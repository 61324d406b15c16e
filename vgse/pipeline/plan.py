"""The steps of a run, what each may read, and which of them are stale.

Nothing here imports NumPy, so that `status` and a rerun with nothing to do answer at once.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from vgse.errors import InputError, suggestion
from vgse.files import content_key, fingerprint
from vgse.store.folder import RunFolder
from vgse.store.migrations import fingerprinted
from vgse.store.records import RENAMES, STAGE_OF, WITHOUT_CLASSES, Record, given
from vgse.store.spec import RunSpec

STAGES = ("segment", "extract", "cluster", "embed", "train", "evaluate", "report")


@dataclass(frozen=True)
class Step:
    """A unit of work with a folder of its own, built by `vgse.pipeline.steps.<name>.build`.

    A stage is one step, or two where the slower part reads seen classes alone and so outlives a change to the others.

    Attributes:
        reads: All that it can read of earlier steps, as `step` or `step.part`. It is redone when one of them changes.
        settings: The sections of the settings that it can read. `inputs` or the steps that it reads must cover them.
        inputs: A fingerprint of its own settings and input files. It is redone when that changes.
        still_holds: Whether a record is right although that fingerprint has changed.
        shards: The folders of shards that it fills. It is redone when they lack an image.
    """

    name: str
    reads: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    inputs: Callable[["Plan"], str] = lambda plan: fingerprint(None)
    still_holds: Callable[["Plan", Record], bool] = lambda plan, record: False
    shards: Callable[[RunSpec], list[str]] = lambda spec: []

    @property
    def stage(self) -> str:
        return STAGE_OF.get(self.name, self.name)


@dataclass(frozen=True)
class Plan:
    """A run folder, with the settings and the data that it should come to reflect."""

    folder: RunFolder
    spec: RunSpec

    def steps(self, until: str = STAGES[-1]) -> list[Step]:
        """The steps of the stages up to `until`. Those that need classes or parts are left out without them."""
        if until not in STAGES:
            raise InputError(f"'{until}' is not a stage.{suggestion(until, STAGES)} They are {', '.join(STAGES)}.")
        stages, has_classes = STAGES[: STAGES.index(until) + 1], bool(self.spec.index.classes)
        steps = [step for step in STEPS if step.stage in stages and (has_classes or step.name in WITHOUT_CLASSES)]
        return [step for step in steps if step.name != "name" or self.spec.has_parts]

    def is_current(self, step: Step, record: Record | None, earlier: Mapping[str, Record]) -> bool:
        """Whether `record` was made from these settings and data, and from the `earlier` steps."""
        return (
            record is not None
            and all(given(earlier, need) == then for need, then in record.needs.items())
            and (record.inputs == step.inputs(self) or step.still_holds(self, record))
        )

    def current(self, records: Mapping[str, Record], until: str = STAGES[-1]) -> dict[str, Record]:
        """Those of `records` that need not be built again."""
        found: dict[str, Record] = {}
        for step in self.steps(until):
            if self.is_current(step, records.get(step.name), found):
                found[step.name] = records[step.name]
        return found

    def lacks_shards(self, step: Step, record: Record) -> bool:
        """Whether the step has yet to store some readable image: a new one, or one whose shard was deleted."""
        unreadable = set(record.unreadable)
        return any(self.folder.unstored(name, self.spec.index) - unreadable for name in step.shards(self.spec))

    def section(self, name: str) -> dict[str, Any]:
        return fingerprinted(self.spec.settings, name)


def _knowledge_inputs(plan: Plan) -> str:
    spec, options = plan.spec, plan.spec.settings.embed
    sources = [spec.content(source.removeprefix("text:")) for source in spec.sources]
    inputs = [spec.class_inputs, sources, spec.backbone_key, options.anchors, options.prompt]
    return fingerprint(inputs + spec.encoder_shards[1:])


def _name_inputs(plan: Plan) -> str:
    options = plan.spec.settings.report
    return fingerprint(options.names, *map(plan.spec.content, (options.vocabulary, plan.spec.namer.name)))


def _renames_key(plan: Plan) -> str | bool:
    renames = plan.folder.path / RENAMES
    return renames.is_file() and content_key(renames)


def _has_no_renames(plan: Plan, record: Record) -> bool:
    """Whether `embed` applied no renames and there are none now, as after the atlas has written a blank file."""
    renames = plan.folder.path / RENAMES
    is_blank = not renames.is_file() or re.fullmatch(
        rb"attribute,name,clustering(\s+a\d+,,\w+)*\s*", renames.read_bytes()
    )
    return bool(is_blank) and record.gives.get("renames") == fingerprint([])


def _report_inputs(plan: Plan) -> str:
    """The page holds copies of the photos, so it is stale once one of them is deleted or edited."""
    spec = plan.spec
    vocabulary = spec.content(spec.settings.report.vocabulary)
    names = _renames_key(plan)
    return fingerprint([plan.section("report"), vocabulary, names, *spec.index.changed_images()])


_SEEN_KNOWLEDGE = ("knowledge.seen_vectors", "knowledge.seen_anchors")
_SEEN_CLASSES = ("segment.train", "extract.image_features", *_SEEN_KNOWLEDGE, "cluster")

# `knowledge` is first, as it is the likeliest to refuse the input. `extract` stores each picture's regions along with
# its features, so `segment` decodes pictures only when it runs alone.
STEPS = (
    Step("knowledge", settings=("knowledge", "embed"), inputs=_knowledge_inputs),
    Step(
        "extract",
        settings=("extract",),
        inputs=lambda plan: plan.spec.extract_key,
        shards=lambda spec: [spec.region_shards, *spec.encoder_shards],
    ),
    Step(
        "segment",
        settings=("segment",),
        inputs=lambda plan: plan.spec.segment_key,
        shards=lambda spec: [spec.region_shards],
    ),
    Step(
        "cluster",
        reads=("segment.train", "extract.features", "knowledge.seen_vectors"),
        settings=("cluster", "seed"),
        inputs=lambda plan: fingerprint([plan.section("cluster"), plan.spec.settings.seed]),
    ),
    Step("name", reads=("segment.train", "extract.features", "cluster"), settings=("report",), inputs=_name_inputs),
    Step(
        "relations",
        reads=(*_SEEN_CLASSES, "extract.features"),
        settings=("embed",),
        inputs=lambda plan: fingerprint(plan.section("embed")),
    ),
    Step(
        "embed",
        reads=("segment", "extract.features", "cluster", "name", "knowledge", "relations"),
        settings=("embed",),
        inputs=lambda plan: fingerprint(_renames_key(plan) if plan.spec.has_parts else None),
        still_holds=_has_no_renames,
    ),
    Step(
        "validation",
        reads=(*_SEEN_CLASSES, "extract.features", "segment.unlabelled", "relations", "embed.seen"),
        settings=("train", "seed"),
        inputs=lambda plan: fingerprint(plan.section("train")),
    ),
    Step(
        "train",
        reads=(
            *("segment.train", "segment.example", "segment.unlabelled", "extract.features", "extract.image_features"),
            *("knowledge", "cluster", "relations", "embed.seen", "embed.classes", "validation"),
        ),
        settings=("train", "seed"),
    ),
    Step("evaluate", reads=("segment", "extract.features", "extract.image_features", "knowledge", "cluster", "train")),
    Step(
        "report",
        reads=("segment", "extract", "knowledge", "cluster", "name", "relations", "embed", "train", "evaluate"),
        settings=("report", "knowledge", "extract", "cluster", "seed"),
        inputs=_report_inputs,
    ),
)
