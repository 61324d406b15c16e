"""Score the test images, once. No other step reads their labels."""

from pathlib import Path
from typing import Any

import numpy as np

from vgse.arrays import Array, softmax
from vgse.classifier.calibration import calibration_error
from vgse.evaluation.metrics import METRIC_LABELS, zero_shot_metrics
from vgse.files import write_json
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.folder import METRICS


def build(contents: Contents, folder: Path) -> Built:
    test = contents.images("test")
    features = contents.image_features(test["key"].tolist())
    write_json(folder / METRICS, measure(contents, features, test["label"].to_numpy()))
    return {}, {}


def measure(contents: Contents, features: Array, labels: Array) -> dict[str, Any]:
    """The contents of `metrics.json` for these images."""
    figures: dict[str, Any] = dict.fromkeys([*METRIC_LABELS, "calibration_error", "declined"])
    if len(labels):
        logits = contents.scorer.logits(features)
        figures |= zero_shot_metrics(logits, labels, contents.seen)
        figures["calibration_error"] = calibration_error(softmax(logits), labels)
        figures["declined"] = float(100 * np.mean(~contents.gate.accepts(features)))
    validation = contents.require("validation")["metrics"]
    return figures | {"test_images": len(labels), "validation": validation, "departures": departures(contents)}


def departures(contents: Contents) -> list[str]:
    """What keeps the run from being strict zero-shot."""
    knowledge, images = contents.require("knowledge"), contents.require("segment")
    found = {
        "web-pretrained": knowledge["web_pretrained"],
        "imagenet-overlap": knowledge["imagenet_overlap"],
        "transductive": images["unlabelled"],
        "few-shot": images["example"],
    }
    return [name for name, applies in found.items() if applies]
