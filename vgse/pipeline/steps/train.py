"""Build the classifier over all classes, from what tuning chose and learned."""

from pathlib import Path

from vgse.classifier.calibration import Calibration
from vgse.classifier.estimator import ZeroShotClassifier
from vgse.classifier.tuning import Learned, Tuning
from vgse.evaluation.protocol import score_folds
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.inputs import classifier_inputs, run_model


def build(contents: Contents, folder: Path) -> Built:
    chosen, learned = contents.require("validation"), contents.load("validation/learned", Learned)
    name, model, inputs = contents.settings.train.model, run_model(contents), classifier_inputs(contents)

    calibrations = [Calibration(**values) for values in chosen["calibrations"]]
    tuning = Tuning(chosen["settings"], calibrations, chosen["metrics"]["seen"], learned)
    classifier = ZeroShotClassifier(model).fit_inputs(inputs, tuning)
    storage.save(folder / "scorer", classifier.fusion_.scorer())
    storage.save(folder / "gate", classifier.gate_)
    # Format 1 kept no answers, only their figures.
    validation = score_folds(learned.answers, classifier.lift_) if learned.answers else chosen["metrics"]
    return {}, {"model": name, "lift": classifier.lift_, "validation": validation}
