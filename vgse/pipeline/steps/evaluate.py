"""Score the test images, once. No other step reads their labels."""

from typing import Any

from vgse.arrays import Array
from vgse.evaluation.controls import control_figures
from vgse.evaluation.metrics import score_test_set
from vgse.files import write_json
from vgse.models.registry import ATTRIBUTES
from vgse.models.scores import Linear
from vgse.pipeline.departures import departures
from vgse.pipeline.job import Built, Job
from vgse.store.reader import StoredRun
from vgse.store.records import METRICS


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    test = run.images("test")
    features = run.classifier_rows(test["key"].tolist())
    write_json(folder / METRICS, measure(run, features, test["label"].to_numpy()))
    return Built()


def measure(run: StoredRun, features: Array, labels: Array) -> dict[str, Any]:
    """The contents of `metrics.json` for these images."""
    scorer, gate, seen = run.scorer, run.gate, run.seen
    validation = run.summary("train")["validation"]
    figures: dict[str, Any] = score_test_set(scorer.logits, gate, features, labels, seen)
    if run.summary("train")["model"] == ATTRIBUTES:
        controls = run.load("train/controls", dict[str, Linear])
        scores = {ATTRIBUTES: scorer.logits(features)} | {
            name: controls[name].scores(features) for name in sorted(controls)
        }
        figures["controls"] = {name: control_figures(found, labels, seen) for name, found in scores.items()}
    return {**figures, "test_images": len(labels), "validation": validation, "departures": departures(run)}
