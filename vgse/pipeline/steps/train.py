"""Build the classifier over all classes, from what tuning chose and learned."""

from vgse.classifier.calibration import Calibration
from vgse.classifier.estimator import ZeroShotClassifier
from vgse.classifier.tuning import Learned, Tuning
from vgse.evaluation.controls import fit_controls
from vgse.evaluation.protocol import score_folds
from vgse.models.registry import ATTRIBUTES
from vgse.pipeline.classifier_inputs import classifier_inputs, run_model
from vgse.pipeline.job import Built, Job
from vgse.store import tensors


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    chosen, learned = run.summary("validation"), run.load("validation/learned", Learned)
    name, model = run.settings.train.model, run_model(run.settings, job.encoders.device)
    inputs = classifier_inputs(run, model.reads_extra)

    calibrations = [Calibration(**values) for values in chosen["calibrations"]]
    tuning = Tuning(chosen["settings"], calibrations, chosen["metrics"]["seen"], learned)
    classifier = ZeroShotClassifier(model).fit_inputs(inputs, tuning)
    tensors.save(folder / "scorer", classifier.fusion_.scorer())
    tensors.save(folder / "gate", classifier.gate_)
    # Format 1 kept no answers, only their figures.
    validation = score_folds(learned.answers, classifier.lift_) if learned.answers else chosen["metrics"]
    if run.summary("knowledge").get("unvalidated"):
        validation = dict.fromkeys(validation)
    if name == ATTRIBUTES:
        tensors.save(folder / "controls", fit_controls(model, inputs, run.head.count, run.settings.seed))
    return Built({"model": name, "lift": classifier.lift_, "validation": validation})
