"""Building the stale steps beside the run, and switching the run over to them."""

import importlib
import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vgse.devices import pick_device
from vgse.files import content_key, fingerprint
from vgse.pipeline.pinning import with_current_files, with_revisions
from vgse.pipeline.plan import Plan, Step
from vgse.settings import Settings
from vgse.store.folder import write_record
from vgse.store.migrations import FORMAT_VERSION
from vgse.store.records import METRICS, PROVISIONAL, Record, given

if TYPE_CHECKING:
    from vgse.store.encoders import RunEncoders
    from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


def build(plan: Plan, until: str, module: Any = None, reuse: Path | None = None) -> None:
    """Bring the steps up to the stage `until` in line with the plan. The caller holds the lock.

    What the run can do now, it can still do if this fails or is killed. The steps that were finished by then are kept
    for the next try.
    """
    if plan.spec.settings.device != "auto":
        pick_device(plan.spec.settings.device)
    _Builder(replace(plan, spec=with_current_files(plan.spec)), module, reuse).build(until)


class _Builder:
    def __init__(self, plan: Plan, module: Any, reuse: Path | None) -> None:
        self.plan, self.folder, self.module, self.reuse = plan, plan.folder, module, reuse
        stored = self.folder.snapshot() if self.folder.started else None
        self.stored_spec = stored.spec if stored else None
        self.records = dict(stored.records) if stored else {}  # A draft's record replaces the stored one.
        self.usable_before = set(stored.spec.usable(stored.records)) if stored else set()
        self.drafts: dict[str, Record] = {}

    def build(self, until: str) -> None:
        steps = self.plan.steps(until)
        if until == "report":
            self.records = {name: one for name, one in self.records.items() if not one.summary.get(PROVISIONAL)}
        is_stale = not all(self._is_done(step, self.records.get(step.name)) for step in steps)
        if is_stale or (self.stored_spec and self.stored_spec.settings != self.plan.spec.settings):
            self._build_stale(steps)
        if self.drafts or self.stored_spec != self.plan.spec or self._metrics() != self._published_metrics():
            self._switch()

    def _is_done(self, step: Step, record: Record | None) -> bool:
        """Whether `record` can stand for the step, given the earlier steps as they now are."""
        if record is None or not self.plan.is_current(step, record, self.records):
            return False
        return not self.plan.lacks_shards(step, record)

    def _build_stale(self, steps: list[Step]) -> None:
        from vgse.pipeline.checks import check_input
        from vgse.store.encoders import RunEncoders

        wanted, current = {step.name for step in steps}, set(self.plan.current(self.records))
        self.plan = replace(self.plan, spec=with_revisions(self.plan.spec, wanted - current, self.reuse))
        spec = self.plan.spec
        encoders = RunEncoders(spec, spec.settings.device, self.module, spec.settings.extract.ray)
        check_input(self._reader(), encoders, wanted, current, bool(self.reuse))
        for step in steps:
            if self._is_done(step, self.records.get(step.name)):
                continue
            # Show progress where that costs the run nothing, but store no input that `knowledge` may yet refuse.
            if step.name != "knowledge" and self.usable_before <= self.plan.current(self.records).keys():
                self._switch()
            draft = self.folder.drafted(step.name)
            record = draft if draft and self._is_done(step, draft) else self._build_step(step, encoders)
            self.records[step.name] = self.drafts[step.name] = record

    def _build_step(self, step: Step, encoders: "RunEncoders") -> Record:
        from vgse.pipeline.job import Job

        began, module = time.perf_counter(), importlib.import_module(f"vgse.pipeline.steps.{step.name}")
        planned = {one.name for one in self.plan.steps()}
        with self.folder.drafting(step.name) as folder:
            built = module.build(Job(self._reader(step), encoders, folder, self.reuse))
            inputs = step.inputs(self.plan)
            needs = {need: given(self.records, need) or "" for need in step.reads if need.split(".")[0] in planned}
            learned = sorted(map(content_key, folder.glob("*.safetensors")))
            gives = {"all": fingerprint(inputs, needs, learned, *built.unreadable)} | built.gives
            files = sorted(file.name for file in folder.iterdir())
            record = Record(inputs, needs, gives, built.summary, files, built.unreadable, FORMAT_VERSION)
            write_record(folder, record)
        log.info("%-10s %.1f s", step.name, time.perf_counter() - began)
        return record

    def _reader(self, step: Step | None = None) -> "StoredRun":
        """The run with its drafts, limited to what `step` declares."""
        from vgse.store.reader import StoredRun

        spec, settings = self.plan.spec, self.plan.spec.settings.model_copy()
        for name in set(Settings.model_fields).difference(step.settings) if step else ():
            del vars(settings)[name]
        return StoredRun(self.folder.path, spec, dict(self.records), self._read, step.reads if step else (), settings)

    def _read(self, name: str) -> bytes:
        is_draft = name.partition("/")[0] in self.drafts
        return ((self.folder.draft if is_draft else self.folder.path) / name).read_bytes()

    def _metrics(self) -> bytes | None:
        """What `metrics.json` at the top of the run should hold: nothing, while the results are stale."""
        return self._read(f"evaluate/{METRICS}") if "evaluate" in self.plan.current(self.records, "evaluate") else None

    def _published_metrics(self) -> bytes | None:
        file = self.folder.path / METRICS
        return file.read_bytes() if file.exists() else None

    def _switch(self) -> None:
        self.folder.switch(self.plan.spec, self.drafts, self._metrics())
        self.stored_spec, self.drafts = self.plan.spec, {}
