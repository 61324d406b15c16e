"""Score the test images, once. No other step reads their labels."""

from pathlib import Path
from typing import Any

from vgse.arrays import Array
from vgse.evaluation.metrics import score_test_set
from vgse.files import write_json
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.departures import departures
from vgse.pipeline.folder import METRICS


def build(contents: Contents, folder: Path) -> Built:
    test = contents.images("test")
    features = contents.image_features(test["key"].tolist())
    write_json(folder / METRICS, measure(contents, features, test["label"].to_numpy()))
    return {}, {}


def measure(contents: Contents, features: Array, labels: Array) -> dict[str, Any]:
    """The contents of `metrics.json` for these images."""
    scorer, gate, seen = contents.scorer, contents.gate, contents.seen
    validation = contents.require("train").get("validation") or contents.require("validation")["metrics"]
    figures = score_test_set(scorer.logits, gate, features, labels, seen)
    return {**figures, "test_images": len(labels), "validation": validation, "departures": departures(contents)}
