"""Choose the model's settings, stopping point and calibration on held-out seen classes, then train it on all."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.classifier.calibration import Calibration, Evidence, calibrate
from vgse.classifier.transduction import self_train
from vgse.evaluation.metrics import mean_metrics, zero_shot_metrics
from vgse.models.linear import CosineModel, State
from vgse.models.scorer import Cosine, Gate, Linear, Scorer
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.scoring import combine, hint_scores, make_model, unit_means
from vgse.pipeline.steps.relations import Relations
from vgse.pipeline.trials import Trial, make_trial
from vgse.progress import track


@dataclass(frozen=True)
class Learned:
    state: State
    gate: Gate


def build(contents: Contents, folder: Path) -> Built:
    labels, features = contents.training.labels, contents.image_features(contents.training.keys)
    relations, model = contents.load("relations/relations", Relations), make_model(contents)
    trials = [
        make_trial(fold, space, features, labels) for fold, space in zip(contents.folds, relations.spaces, strict=True)
    ]
    checkpoint, chosen, cosines = _choose(model, trials, relations.embeddings, features)

    knowledge, sources = contents.knowledge.subset(contents.seen), contents.require("relations")["relation"]["sources"]
    hints = [hint_scores(knowledge, sources, features, trial.fit) for trial in trials]
    evidence = [
        Evidence(_scores(cosine, hint, features[trial.check]), trial.check_labels, trial.seen)
        for trial, cosine, hint in zip(trials, cosines, hints, strict=True)
    ]
    calibrations = [calibrate(evidence)]
    if pool_size := len(contents.images("unlabelled")):
        for turn, trial in enumerate(track(trials, "Self-training", len(trials))):
            scorer = combine(cosines[turn], hints[turn], calibrations[0], trial.seen)
            scores = _self_trained_scores(scorer, trial, features, pool_size)
            evidence[turn] = replace(evidence[turn], scores=np.concatenate([evidence[turn].scores, scores[None]]))
        calibrations.append(calibrate(evidence))

    embeddings = contents.classes.embeddings[contents.seen]
    state = list(model.learn(relations.space.project(features), labels, embeddings))[checkpoint]
    storage.save(folder / "learned", Learned(state, _gate(trials, features, labels, contents.settings.train.accept)))
    return {}, {
        "settings": chosen,
        "steps": model.checkpoints()[checkpoint],
        "calibrations": [asdict(calibration) for calibration in calibrations],
        "metrics": _metrics(evidence, calibrations[-1]),
    }


def _choose(
    model: CosineModel, trials: list[Trial], embeddings: list[Array], features: Array
) -> tuple[int, dict[str, float], list[Cosine]]:
    """The best checkpoint and settings, sought one at a time, and each fold's classifier with them."""
    learned = [
        list(model.learn(trial.points, trial.labels, classes))
        for trial, classes in zip(track(trials, "Validating", len(trials)), embeddings, strict=True)
    ]
    tried: dict[tuple[float, ...], tuple[float, list[Cosine]]] = {}

    def attempt(choice: dict[str, float]) -> tuple[float, list[Cosine]]:
        if (key := tuple(choice.values())) not in tried:
            model.set_params(**{name: choice[name] for name in model.grid})
            cosines = [
                model.classifier(states[int(choice["checkpoint"])], trial.space, trial.points, trial.labels, classes)
                for states, trial, classes in zip(learned, trials, embeddings, strict=True)
            ]
            merits = (
                trial.merit(cosine.scores(features[trial.check])) for trial, cosine in zip(trials, cosines, strict=True)
            )
            tried[key] = sum(merits), cosines
        return tried[key]

    grid = {**model.grid, "checkpoint": list(reversed(range(len(model.checkpoints()))))}
    best = {name: values[0] for name, values in grid.items()}
    for name, values in grid.items():
        best = max((best | {name: value} for value in values), key=lambda choice: attempt(choice)[0])
    return best["checkpoint"], {name: best[name] for name in model.grid}, attempt(best)[1]


def _scores(cosine: Cosine, hints: list[Linear], features: Array) -> Array:
    return np.stack([cosine.scores(features), *(hint.scores(features) for hint in hints)])


def _self_trained_scores(scorer: Scorer, trial: Trial, features: Array, pool_size: int) -> Array:
    """The fold's own check images stand in for the unlabelled ones, at most as many, with their labels hidden."""
    checked = features[trial.check]
    pool = np.random.default_rng(0).permutation(len(checked))[:pool_size]
    linear, own = self_train(scorer, features[trial.fit], trial.labels, checked[pool])
    scores = linear.scores(checked)
    scores[pool] = own
    return scores


def _gate(trials: list[Trial], features: Array, labels: Array, accept: float) -> Gate:
    """The threshold lets through `accept` of the pictures of classes that were held out."""
    means = unit_means(features, labels)
    familiarity = [
        Gate(unit_means(features[trial.fit], trial.labels), np.array(0)).familiarity(
            features[trial.check[~trial.seen[trial.check_labels]]]
        )
        for trial in trials
    ]
    return Gate(means, np.array(np.quantile(np.concatenate(familiarity), 1 - accept) if accept < 1 else -1.0))


def _metrics(evidence: list[Evidence], calibration: Calibration) -> dict[str, float | None]:
    return mean_metrics(
        [zero_shot_metrics(calibration.logits(fold.scores, fold.seen), fold.labels, fold.seen) for fold in evidence]
    )
