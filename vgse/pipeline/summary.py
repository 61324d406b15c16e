"""A run's state and results, in words."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vgse.errors import InputError
from vgse.evaluation.labels import CONTROL_LABELS, METRIC_LABELS
from vgse.pipeline.pinning import with_current_files
from vgse.pipeline.plan import STAGES, Plan
from vgse.store.folder import RunFolder, Snapshot
from vgse.store.index import scan
from vgse.store.records import METRICS


def status(run: Path) -> str:
    """Each stage as done, stale or missing, against the data and the input files as they are now."""
    folder = RunFolder(run)
    stored = folder.snapshot((".json",))
    spec = with_current_files(stored.spec)
    with suppress(InputError):  # The images may be gone, which leaves the model as good as it was.
        spec = replace(spec, index=scan(spec.index, spec.settings.segment)[0])
    plan = Plan(folder, spec)
    lines, current, steps = [], plan.current(stored.records), {step.name: step for step in plan.steps()}
    for stage in (stage for stage in STAGES if stage in steps):
        is_done = stage in current and not plan.lacks_shards(steps[stage], current[stage])
        state = "done" if is_done else "stale" if stage in stored.records else "missing"
        lines.append(f"{stage:<9} {state:<8} {_detail(folder, stored, stage) if is_done else ''}".rstrip())
    return "\n".join([*lines, *([_results(stored)] if "evaluate" in current else [])])


def outcome(run: Path, stage: str) -> str:
    """What a command prints when it has reached `stage`."""
    folder = RunFolder(run)
    stored = folder.snapshot((".json",))
    has_results = stage in ("evaluate", "report") and "evaluate" in stored.spec.usable(stored.records)
    lines = [_results(stored)] if has_results else []
    if stage != "evaluate":
        lines.append(f"{stage}: {_detail(folder, stored, stage) or 'done'}")
    return "\n".join(lines)


def _results(stored: Snapshot) -> str:
    return metrics_table(json.loads(stored.files[f"evaluate/{METRICS}"]))


def metrics_table(metrics: Mapping[str, Any]) -> str:
    lines = _table({"test": metrics, "validation": metrics["validation"]}, METRIC_LABELS)
    if "controls" in metrics:
        lines += _table({name.replace("_", " "): row for name, row in metrics["controls"].items()}, CONTROL_LABELS)
    if metrics["test_images"]:
        lines.append(
            f"{metrics['test_images']:,} test images: calibration error {metrics['calibration_error']:.1f}%, "
            f"{metrics['declined']:.1f}% declined"
        )
    if metrics.get("foreign_declined") is not None:
        lines.append(f"images of classes that the run lacks: {metrics['foreign_declined']:.1f}% declined")
    return "\n".join([*lines, f"departures from strict zero-shot: {', '.join(metrics['departures']) or 'none'}"])


def _table(rows: Mapping[str, Mapping[str, Any]], labels: Mapping[str, str]) -> list[str]:
    """A line of `labels`, and then a line for each row, with its figures under their keys' labels."""
    cells = {"": list(labels.values())}
    cells |= {title: ["-" if row[key] is None else f"{row[key]:.1f}" for key in labels] for title, row in rows.items()}
    left, width = max(map(len, cells)), max(map(len, cells[""])) + 2
    return [title.ljust(left) + "".join(cell.rjust(width) for cell in row) for title, row in cells.items()]


def _detail(folder: RunFolder, stored: Snapshot, stage: str) -> str:
    summaries = {step: record.summary for step, record in stored.records.items()}
    if not (found := summaries.get(stage, {})) and stage != "report":
        return ""
    match stage:
        case "segment":
            return "images: " + ", ".join(f"{count:,} {kind}" for kind, count in found.items() if count)
        case "extract":
            return found["backbone"]
        case "cluster":
            return f"{found['attributes']} attributes"
        case "embed":
            relation = summaries["relations"]["relation"]
            shares = zip(summaries["knowledge"]["sources"], relation["sources"], strict=True)
            sources = ", ".join(f"{name} {share:.0%}" for name, share in shares)
            return f"{found['dimensions']} dimensions, by {relation['method']} on {sources}"
        case "train":
            return found["model"]
    return str(folder.path / "report" / "index.html")
