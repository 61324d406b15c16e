"""The steps of a run, what each depends on, and which of them are stale.

This module reads only JSON, so that `status` and a rerun with nothing to do answer at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vgse.encoders.spec import BackboneSpec
from vgse.errors import InputError, suggestion
from vgse.files import content_key, fingerprint
from vgse.pipeline.folder import Record, RunFolder
from vgse.pipeline.index import Index
from vgse.settings import Settings

STAGES = ("segment", "extract", "cluster", "embed", "train", "evaluate", "report")
RENAMES = "names.csv"


@dataclass(frozen=True)
class Plan:
    """A run folder, with the settings and the data that it should come to reflect."""

    folder: RunFolder
    settings: Settings
    index: Index

    @property
    def backbone(self) -> BackboneSpec:
        options = self.settings.extract
        weights = self.index.files.get(options.backbone, ["", ""])[1]
        regions = self.settings.segment.grid**2
        return BackboneSpec(
            options.backbone, options.architecture, options.layer, options.size, options.precision, regions, weights
        )

    def content(self, name: str) -> str:
        """A file's content key, or `name` itself if it is no file."""
        return self.index.files.get(name, ["", name])[1]

    @property
    def backbone_key(self) -> str:
        return fingerprint(self.backbone.key_fields | {"name": self.content(self.backbone.name)})

    @property
    def regions_name(self) -> str:
        return "regions-" + fingerprint(self.settings.segment.grid, self.settings.segment.compactness)

    @property
    def features_name(self) -> str:
        return "features-" + fingerprint(self.regions_name, self.backbone_key, self.settings.extract.mode)

    def steps(self, until: str = STAGES[-1]) -> list["Step"]:
        """The steps of the stages up to `until`. Without classes, those that need them are left out."""
        if until not in STAGES:
            raise InputError(f"'{until}' is not a stage.{suggestion(until, STAGES)} They are {', '.join(STAGES)}.")
        stages = STAGES[: STAGES.index(until) + 1]
        return [step for step in STEPS if step.stage in stages and (self.index.classes or not step.needs_classes)]

    def records(self) -> dict[str, Record | None]:
        return {step.name: self.folder.record(step.name) for step in self.steps()}

    def finished(self, *, current: bool = False) -> dict[str, Record]:
        """The records of the steps that were made from what the earlier steps now hold.

        With `current`, they must also match the settings and the data. Reading a run asks that only of `segment` and
        `extract`, whose classes and backbone a reader takes from the settings. So a run stays readable when a later
        release adds a setting to another stage.
        """
        records = self.records()
        for step in self.steps():
            record = records[step.name]
            exact = current or step.name in ("segment", "extract")
            if record and (record.needs != step.found(records) or (exact and record.inputs != self.inputs(step))):
                records[step.name] = None
        return {name: record for name, record in records.items() if record}

    def is_current(self, step: "Step") -> bool:
        """Whether the step can stay as it is, given the earlier steps as they now are."""
        records = self.records()
        record = records[step.name]
        return record is not None and (record.inputs, record.needs) == (self.inputs(step), step.found(records))

    def inputs(self, step: "Step") -> str:
        return fingerprint(step.inputs(self))

    @cached_property
    def rows_key(self) -> str:
        return fingerprint([row[:5] for row in self.index.rows])


@dataclass(frozen=True)
class Step:
    """A unit of work with a folder of its own, built by `vgse.pipeline.steps.<name>.build`.

    A stage is one step, or two where the slower part reads seen classes alone and so outlives a change to the others.
    """

    name: str
    stage: str
    needs: tuple[str, ...]
    inputs: Callable[[Plan], Any]
    needs_classes: bool = True

    def found(self, records: dict[str, Record | None]) -> dict[str, str]:
        """The fingerprints that `records` give for what this step needs. Empty ones stand for unfinished steps."""
        parts = {need: need.partition(".") for need in self.needs}
        return {
            need: record.gives[part or "all"] if (record := records[name]) else ""
            for need, (name, _, part) in parts.items()
            if name in records
        }


def _classes(plan: Plan) -> Any:
    return plan.index.classes, plan.index.seen, plan.index.added


def _knowledge(plan: Plan) -> Any:
    options, sources = (
        plan.settings.embed,
        [plan.content(source.removeprefix("text:")) for source in plan.settings.knowledge],
    )
    return _classes(plan), sources, plan.backbone_key, options.anchors, options.prompt


def _segment(plan: Plan) -> Any:
    return _classes(plan), plan.index.validation_classes, plan.rows_key, plan.regions_name


def _report(plan: Plan) -> Any:
    options, renames = plan.settings.report, plan.folder.path / RENAMES
    return options.model_dump(), plan.content(options.vocabulary), renames.is_file() and content_key(renames)


STEPS = (
    Step("knowledge", "cluster", (), _knowledge),
    Step("segment", "segment", (), _segment, needs_classes=False),
    Step("extract", "extract", ("segment",), lambda plan: plan.features_name, needs_classes=False),
    Step(
        "cluster",
        "cluster",
        ("segment.train", "extract.features", "knowledge.seen_vectors"),
        lambda plan: (plan.settings.cluster.model_dump(), plan.settings.seed),
        needs_classes=False,
    ),
    Step("relations", "embed", ("cluster", "knowledge.seen_hints"), lambda plan: plan.settings.embed.model_dump()),
    Step("embed", "embed", ("segment", "cluster", "knowledge", "relations"), lambda plan: None, needs_classes=False),
    Step("validation", "train", ("relations", "segment.unlabelled"), lambda plan: plan.settings.train.model_dump()),
    Step("train", "train", ("validation", "embed.classes"), lambda plan: None),
    Step("evaluate", "evaluate", ("segment", "knowledge", "train"), lambda plan: None),
    Step("report", "report", ("embed", "evaluate"), _report, needs_classes=False),
)
