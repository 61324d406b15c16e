"""A run's state and results, in words."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vgse.errors import InputError
from vgse.files import read_json
from vgse.pipeline import runner
from vgse.pipeline.folder import METRICS
from vgse.pipeline.index import scan
from vgse.pipeline.plan import STAGES, Plan

FIGURES = {"zsl_top1": "T1", "unseen": "U", "seen": "S", "harmonic": "H", "ausuc": "AUSUC"}


def status(run: Path) -> str:
    """Each stage as done, stale or missing, against the data and the input files as they are now."""
    plan = runner.with_current_files(runner.open_plan(run))
    with suppress(InputError):  # The images may be gone, which leaves the run as good as it was.
        plan = replace(plan, index=scan(plan.index, plan.settings))
    lines, done = [], plan.finished(current=True)
    for stage in (stage for stage in STAGES if stage in {step.name for step in plan.steps()}):
        state = "done" if stage in done else "stale" if plan.folder.record(stage) else "missing"
        lines.append(f"{stage:<9} {state:<8} {_detail(plan, stage) if state == 'done' else ''}".rstrip())
    return "\n".join([*lines, *([results(plan)] if "evaluate" in done else [])])


def outcome(plan: Plan, stage: str) -> str:
    """What a command prints when it has reached `stage`."""
    lines = [results(plan)] if stage in ("evaluate", "report") and "evaluate" in plan.finished() else []
    if stage != "evaluate":
        lines.append(f"{stage}: {_detail(plan, stage) or 'done'}")
    return "\n".join(lines)


def results(plan: Plan) -> str:
    return metrics_table(read_json(plan.folder.path / "evaluate" / METRICS))


def metrics_table(metrics: Mapping[str, Any]) -> str:
    def row(title: str, figures: Mapping[str, Any]) -> str:
        return f"{title:<10}" + "".join(
            f"{'-' if figures[key] is None else f'{figures[key]:.1f}':>7}" for key in FIGURES
        )

    lines = [" " * 10 + "".join(f"{label:>7}" for label in FIGURES.values())]
    lines += [row("test", metrics), row("validation", metrics["validation"])]
    if metrics["test_images"]:
        lines.append(
            f"{metrics['test_images']:,} test images: calibration error {metrics['calibration_error']:.1f}%, "
            f"{metrics['declined']:.1f}% declined"
        )
    if metrics.get("foreign_declined") is not None:
        lines.append(f"images of classes that the run lacks: {metrics['foreign_declined']:.1f}% declined")
    return "\n".join([*lines, f"departures from strict zero-shot: {', '.join(metrics['departures']) or 'none'}"])


def _detail(plan: Plan, stage: str) -> str:
    def summary(step: str) -> dict[str, Any]:
        record = plan.folder.record(step)
        return record.summary if record else {}

    if not (found := summary(stage)) and stage != "report":
        return ""
    match stage:
        case "segment":
            return "images: " + ", ".join(f"{count:,} {kind}" for kind, count in found.items() if count)
        case "extract":
            return found["backbone"]
        case "cluster":
            return f"{found['attributes']} attributes"
        case "embed":
            relation = summary("relations")["relation"]
            shares = zip(summary("knowledge")["sources"], relation["sources"], strict=True)
            sources = ", ".join(f"{name} {share:.0%}" for name, share in shares)
            return f"{found['dimensions']} dimensions, by {relation['method']} on {sources}"
        case "train":
            return found["model"]
    return str(plan.folder.path / "report" / "index.html")
