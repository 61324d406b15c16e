"""Tune the classifier: choose its settings and calibration on held-out seen classes, then train on all seen ones."""

from dataclasses import asdict
from pathlib import Path

from vgse.classifier.tuning import tune
from vgse.evaluation.protocol import score_folds
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.inputs import classifier_inputs, run_model


def build(contents: Contents, folder: Path) -> Built:
    tuning = tune(run_model(contents), classifier_inputs(contents), contents.settings.train.accept)
    storage.save(folder / "learned", tuning.learned)
    return {}, {
        "settings": tuning.settings,
        "calibrations": [asdict(calibration) for calibration in tuning.calibrations],
        "metrics": score_folds(tuning.learned.answers, lift=0),
    }
