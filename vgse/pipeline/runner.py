"""Starting and resuming runs: what the commands that write have in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vgse import progress
from vgse.data.names import name_key, some_names
from vgse.errors import InputError
from vgse.pipeline.builder import build
from vgse.pipeline.plan import STAGES, Plan
from vgse.settings import PATCH_RECIPE, Settings, resolve
from vgse.store.folder import RunFolder
from vgse.store.index import Index, data_name, scan
from vgse.store.spec import RunSpec

RUNS = Path("artifacts")
DEMO_RUN = RUNS / "demo"
GO_ON = "Or use another --out, or give --discard (in Python, discard=True) to go on all the same."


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


def data_flags(label: str | None, split: str | None, group: str | None, objects: object) -> dict[str, Any]:
    """The settings behind the options that name a table's columns, and the boxes or masks."""
    columns = {"segment.class_column": label, "segment.split_column": split, "segment.group_column": group}
    return {**columns, "extract.objects": objects}


def prepare_demo(out: Path, recipes: Sequence[str]) -> dict[str, Any]:
    """Draw the demo's data set inside the run folder `out`. Gives the arguments with which `run` runs on it."""
    from vgse.data.demo import demo_classes, draw_demo

    folder = RunFolder(out)
    folder.create()
    with folder.locked():
        if folder.started and demo_classes().keys().isdisjoint(folder.snapshot().spec.index.classes):
            raise InputError(f"{out}: holds a run on other data, which the demo would replace. Choose another --out.")
        drawn = draw_demo(out / "demo")
    knowledge, config = [str(drawn.attributes)], ["demo", *recipes]
    return {"data": drawn.images, "out": out, "unseen": drawn.unseen, "knowledge": knowledge, "config": config}


def start(
    data: Path,
    out: Path | None,
    options: Options,
    *,
    unseen: Path | Iterable[str] | None = None,
    unlabelled: Path | None = None,
    reuse: Path | None = None,
    until: str = STAGES[-1],
    discard: bool = False,
) -> Path:
    """Index `data`, run the stages up to `until`, and give the run folder.

    Settings start from the defaults, not from an earlier run's. `discard` allows a rerun to train on classes that were
    unseen, to drop added classes that do not belong to the new data, and to replace patches with parts.
    """
    settings = resolve(Settings(), options.recipes, options.flags)
    folder = RunFolder(out or RUNS / data_name(data))
    listed = str(unseen.absolute()) if isinstance(unseen, Path) else None if unseen is None else list(map(str, unseen))
    index = Index(str(data.absolute()), listed, str(unlabelled.absolute()) if unlabelled else None)
    if reuse:
        RunFolder(reuse).check()
    if folder.started:
        earlier = folder.snapshot().spec.index
        if out is None and Path(earlier.data).resolve() != data.resolve():
            raise InputError(f"{folder.path}: holds a run on {earlier.data}. Name a run folder with --out.")
        index = replace(index, images=earlier.images, keys=earlier.keys, stamps=earlier.stamps)
    Plan(folder, RunSpec(settings, index)).steps(until)
    index = _scanned(index, settings)
    folder.create()
    with folder.locked():
        if folder.started:
            stored = folder.snapshot()
            if "cluster" in stored.records and not discard:
                _check_same_kind(stored.spec.settings, settings, folder.path)
            index = _following(stored.spec.index, index, folder.path, discard)
        build(Plan(folder, RunSpec(settings, index)), until, options.module, reuse)
    return folder.path


def _scanned(index: Index, settings: Settings) -> Index:
    index, understood = scan(index, settings.segment)
    progress.say(understood)
    return index


def _check_same_kind(earlier: Settings, settings: Settings, run: Path) -> None:
    """Refuse to replace patches with parts, which is what the defaults would do."""
    if settings.extract.has_parts and not earlier.extract.has_parts:
        raise InputError(
            f"{run}: its attributes are patches, and these settings would replace them and its model with parts.\n"
            f"Give --config {PATCH_RECIPE} before any other recipe to keep them. {GO_ON}"
        )


def _following(earlier: Index, index: Index, run: Path, discard: bool) -> Index:
    """`index`, with what the run keeps from `earlier`. A rerun that would discard work unasked is refused."""
    seen_now = {name_key(name): seen for name, seen in zip(index.classes, index.seen, strict=True)}
    is_same_set = any(name_key(name) in seen_now for name in earlier.classes)
    is_same_set |= bool(index.classes) and not set(index.keys).isdisjoint(earlier.keys)
    if not discard and is_same_set and index.unseen is None:
        hidden = [name for name, seen in zip(earlier.classes, earlier.seen, strict=True) if not seen]
        if lost := [name for name in hidden if seen_now.get(name_key(name), earlier.unseen is not None)]:
            listed = earlier.unseen if isinstance(earlier.unseen, str) else "with their names"
            raise InputError(
                f"{run}: these classes are unseen in it, and would now be trained on or dropped: {some_names(lost)}.\n"
                f"Give --unseen {listed} to keep them unseen. {GO_ON}"
            )
    if not discard and not is_same_set and earlier.added:
        names = some_names([addition.name for addition in earlier.added])
        raise InputError(
            f"{run}: holds a run on other data, and would lose its added classes: {names}.\n"
            f"Take them back with `vgse add --remove`. {GO_ON}"
        )
    return replace(index, added=earlier.added if is_same_set else [], files=earlier.files, revisions=earlier.revisions)


def resume(run: Path, until: str, options: Options) -> None:
    """Run a stage of an existing run, and any stale one before it. Settings start from the run's own."""
    with writing(run) as before:
        index, settings = before.spec.index, resolve(before.spec.settings, options.recipes, options.flags)
        if settings.segment != before.spec.settings.segment:
            index = _scanned(index, settings)
        plan = Plan(before.folder, RunSpec(settings, index))
        if all(step.name != until for step in plan.steps(until)):
            raise InputError(f"{run}: its images have no classes, so there is nothing to {until}.")
        build(plan, until, options.module)


@contextmanager
def writing(run: Path, device: str = "auto") -> Iterator[Plan]:
    """Hold a run's lock, and give its stored plan but for the device, which belonged to the machine that made it."""
    folder = RunFolder(run)
    folder.check()
    with folder.locked():
        stored = folder.snapshot().spec
        yield Plan(folder, replace(stored, settings=resolve(stored.settings, [], {"device": device})))
