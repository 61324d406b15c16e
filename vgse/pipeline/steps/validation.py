"""Tune the classifier: choose its settings and calibration on held-out seen classes, then train on all seen ones."""

from dataclasses import asdict

from vgse.classifier.tuning import tune
from vgse.evaluation.protocol import score_folds
from vgse.pipeline.classifier_inputs import run_model, seen_inputs
from vgse.pipeline.job import Built, Job
from vgse.store import tensors


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    model = run_model(run.settings, job.encoders.device)
    tuning = tune(model, seen_inputs(run, model.reads_extra), run.settings.train.accept)
    tensors.save(folder / "learned", tuning.learned)
    return Built(
        {
            "settings": tuning.settings,
            "calibrations": [asdict(calibration) for calibration in tuning.calibrations],
            "metrics": score_folds(tuning.learned.answers, lift=0),
        }
    )
