"""Bringing a run up to date: the commands that write."""

import importlib
import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vgse.devices import pick_device
from vgse.errors import InputError
from vgse.files import content_key, fingerprint, read_json, remove, write_json
from vgse.pipeline.folder import METRICS, RECORD, Record, RunFolder
from vgse.pipeline.index import Index, restamp, scan
from vgse.pipeline.plan import STAGES, Plan, Step
from vgse.settings import Settings, resolve

if TYPE_CHECKING:
    from vgse.data.demo import Demo
    from vgse.pipeline.contents import Contents

log = logging.getLogger(__name__)

DEMO_RUN = Path("artifacts/demo")


@dataclass(frozen=True)
class Options:
    """What every command that writes takes. `module` is the user's own backbone."""

    recipes: Sequence[str | Path] = ()
    flags: Mapping[str, Any] = field(default_factory=dict)
    module: Any = None

    @classmethod
    def of(cls, recipes: Sequence[str | Path], flags: Mapping[str, Any], module: Any = None, **named: Any) -> "Options":
        """With the options in `named` that were given, as the last flags."""
        return cls(recipes, {**flags, **{key: value for key, value in named.items() if value is not None}}, module)


def draw_demo_into(out: Path) -> "Demo":
    from vgse.data.demo import draw_demo

    folder = RunFolder(out)
    folder.create()
    with folder.locked():
        if folder.started and not (out / "demo").is_dir():
            raise InputError(f"{out}: holds a run on other data, which the demo would replace. Choose another --out.")
        return draw_demo(out / "demo")


def default_out(data: Path) -> Path:
    """`artifacts/<name>`, named after the data set rather than after its `images` folder."""
    data = data.resolve()
    named = data.parent if data.name.lower() in ("images", "jpegimages", "jpg", "data") else data
    return Path("artifacts", named.name if named.is_dir() else named.stem)


def start(
    data: Path,
    out: Path | None,
    options: Options,
    *,
    unseen: Path | Iterable[str] | None = None,
    unlabelled: Path | None = None,
    reuse: Path | None = None,
    until: str = STAGES[-1],
) -> Plan:
    """Index `data` and run the stages up to `until`. Settings start from the defaults, not from an earlier run's."""
    settings, folder = (
        resolve(Settings(), options.recipes, options.flags),
        RunFolder((out or default_out(data)).absolute()),
    )
    listed = (
        str(unseen.absolute())
        if isinstance(unseen, Path)
        else None
        if unseen is None
        else [str(name) for name in unseen]
    )
    index = Index(str(data.absolute()), listed, str(unlabelled.absolute()) if unlabelled else None)
    if reuse:
        RunFolder(reuse).check()
    if folder.started:
        folder.check()
        earlier = folder.index()
        if out is None and Path(earlier.data).resolve() != data.resolve():
            raise InputError(f"{folder.path}: holds a run on {earlier.data}. Name a run folder with --out.")
        index = replace(index, rows=earlier.rows)
    index = scan(index, settings)
    Plan(folder, settings, index).steps(until)
    folder.create()
    with folder.locked():
        if folder.started:
            earlier = folder.index()
            index = replace(
                index,
                added=earlier.added if earlier.classes == index.classes or earlier.data == index.data else [],
                files=earlier.files,
            )
        return advance(Plan(folder, settings, index), until, options.module, reuse)


def resume(run: Path, until: str, options: Options) -> Plan:
    """Run a stage of an existing run, and any stale one before it. Settings start from the run's own."""
    with writing(run) as before:
        settings = resolve(before.settings, options.recipes, options.flags)
        index = before.index if settings.segment == before.settings.segment else scan(before.index, settings)
        plan = Plan(before.folder, settings, index)
        if all(step.name != until for step in plan.steps(until)):
            raise InputError(f"{run}: its images have no classes, so there is nothing to {until}.")
        return advance(plan, until, options.module)


@contextmanager
def writing(run: Path, device: str = "auto") -> Iterator[Plan]:
    """A stored run, with its lock held."""
    RunFolder(run).check()
    with RunFolder(run).locked():
        yield open_plan(run, device)


def open_plan(run: Path, device: str = "auto") -> Plan:
    """A run as it is stored, but for its device, which belonged to the machine that made it."""
    folder = RunFolder(run.absolute())
    folder.check()
    return Plan(folder, resolve(folder.settings(), [], {"device": device}), folder.index())


def with_current_files(plan: Plan) -> Plan:
    settings = plan.settings
    names = [
        *(source.removeprefix("text:") for source in settings.knowledge),
        settings.extract.backbone,
        settings.report.vocabulary,
    ]
    return replace(plan, index=restamp(plan.index, names))


def advance(plan: Plan, until: str, module: Any = None, reuse: Path | None = None) -> Plan:
    """Build each stale step in turn. The caller holds the lock.

    Nothing in the run changes until the checks, and the knowledge step, have found the input good.
    """
    plan = with_current_files(plan)
    if plan.settings.device != "auto":
        pick_device(plan.settings.device)
    is_stale = not {step.name for step in plan.steps(until)} <= plan.finished(current=True).keys()
    is_new = not plan.folder.started or (plan.settings, plan.index) != (plan.folder.settings(), plan.folder.index())
    if is_stale or (is_new and plan.settings != plan.folder.settings()):
        _build_stale(plan, until, module, reuse)
    elif is_new:
        plan.folder.save(plan.settings, plan.index)
    _publish_metrics(plan)
    return plan


def _build_stale(plan: Plan, until: str, module: Any, reuse: Path | None) -> None:
    from vgse.pipeline.checks import check_input, lost_shards
    from vgse.pipeline.contents import Contents

    contents, steps = Contents(plan, module, until, reuse), plan.steps(until)
    check_input(contents)
    if steps[0].name == "knowledge" and not plan.is_current(steps[0]):
        _build(steps[0], contents)
    plan.folder.save(plan.settings, plan.index)
    for step in steps:
        if not plan.is_current(step) or lost_shards(contents, step.name):
            _publish_metrics(plan)
            _build(step, contents)


def _build(step: Step, contents: "Contents") -> None:
    plan, began = contents.plan, time.perf_counter()
    with plan.folder.replacing(step.name) as folder:
        gives, summary = importlib.import_module(f"vgse.pipeline.steps.{step.name}").build(contents, folder)
        inputs, needs = plan.inputs(step), step.found(plan.records())
        learned = sorted(map(content_key, folder.glob("*.safetensors")))
        files = sorted(file.name for file in folder.iterdir())
        write_json(
            folder / RECORD,
            asdict(Record(inputs, needs, {"all": fingerprint(inputs, needs, learned)} | gives, summary, files)),
        )
    log.info("%-10s %.1f s", step.name, time.perf_counter() - began)


def _publish_metrics(plan: Plan) -> None:
    """Keep `metrics.json` at the top of the run just while it describes the run's settings and data."""
    target = plan.folder.path / METRICS
    if "evaluate" not in plan.finished(current=True):
        remove(target)
    elif not target.exists() or read_json(target) != read_json(plan.folder.path / "evaluate" / METRICS):
        write_json(target, read_json(plan.folder.path / "evaluate" / METRICS))
