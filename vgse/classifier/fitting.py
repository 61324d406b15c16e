"""Fitting a model: on each fold, to search its settings, and then on all the training images."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from vgse.arrays import Array
from vgse.classifier.inputs import Inputs, View
from vgse.curves import seen_unseen_curve
from vgse.folds import Fold
from vgse.models.base import Settings, ZeroShotModel
from vgse.models.linear import CosineModel, State
from vgse.models.scores import Scores
from vgse.progress import track
from vgse.whitening import Space, Whitening

STEPS = "steps"  # The key under which the search gives a cosine model's best length of training.

Fitter = Callable[[list[Settings]], Iterable[Scores]]


@dataclass(frozen=True)
class ModelScores:
    """Any fitted model's scores on its `columns` of the features, less each image's mean over the `seen` classes.

    A model need only rank an image's classes, so its scores' level may vary freely from image to image.
    """

    model: ZeroShotModel
    columns: slice
    seen: Array

    def scores(self, features: Array) -> Array:
        scores, shape = (
            np.asarray(self.model.decision_function(features[:, self.columns])),
            (len(features), len(self.seen)),
        )
        if scores.shape != shape:
            raise ValueError(f"scores have shape {scores.shape}, not (images, classes) = {shape}")
        if not np.isfinite(scores).all():
            raise ValueError("some scores are not finite")
        return scores - scores[:, self.seen].mean(axis=1, keepdims=True)


def search(model: ZeroShotModel, inputs: Inputs) -> tuple[Settings, list[Scores]]:
    """The settings with the best T1 + AUSUC over the folds, and each fold's scores with them.

    Every combination in the grid is tried. A cosine model's settings, and its length of training, are sought one at a
    time instead, since its classifier is slower to fit.
    """
    pairs, labels = list(zip(inputs.folds, inputs.fold_views, strict=True)), inputs.seen_labels
    if not pairs:
        return {}, []
    fitters = [_fold_fitter(model, inputs, *pair) for pair in track(pairs, "Validating", len(pairs))]
    merits: dict[str, float] = {}
    fitted: dict[str, list[Scores]] = {}

    def best_of(candidates: list[Settings]) -> Settings:
        new = list({repr(settings): settings for settings in candidates if repr(settings) not in merits}.values())
        for fitter, (fold, view) in zip(fitters, pairs, strict=True):
            checked = inputs.rows(view, fold.scored)
            for key, found in zip(map(repr, new), fitter(new), strict=True):
                curve = seen_unseen_curve(found.scores(checked), labels[fold.scored], fold.seen(labels))
                merits[key] = merits.get(key, 0) + curve.merit()
                fitted.setdefault(key, []).append(found)
        return max(candidates, key=lambda settings: merits[repr(settings)])

    grid = open_grid(model)
    if isinstance(model, CosineModel):
        grid[STEPS] = list(reversed(model.checkpoints()))
        best = {name: values[0] for name, values in grid.items()}
        for name, values in grid.items():
            best = best_of([best | {name: value} for value in values])
    else:
        best = best_of(list(ParameterGrid(grid)))
    return best, fitted[repr(best)]


def open_grid(model: ZeroShotModel) -> dict[str, list[Any]]:
    """The model's grid, less the settings that were changed from their defaults."""
    parameters = inspect.signature(type(model)).parameters
    return {key: values for key, values in model.grid.items() if getattr(model, key) == parameters[key].default}


def learn_seen(model: ZeroShotModel, settings: Settings, inputs: Inputs) -> State:
    """What a cosine model learns from all the seen classes' images. Other models have no such step, and give {}."""
    if not isinstance(model, CosineModel):
        return {}
    points = _space(inputs, inputs.view).project(inputs.features)
    learned = _with(model, settings).learn(points, inputs.seen_labels, inputs.view.classes[inputs.seen])
    return dict(zip(model.checkpoints(), learned, strict=True))[settings.get(STEPS, model.checkpoints()[-1])]


def fit_all(model: ZeroShotModel, settings: Settings, state: State, inputs: Inputs) -> Scores:
    """The model's scores for all classes, from all the training images and the `state` that `learn_seen` gave."""
    view, labels = inputs.view, inputs.labels
    if isinstance(model, CosineModel):
        space = _space(inputs, view)
        return _with(model, settings).classifier(state, space, space.project(inputs.features), labels, view.classes)
    fitted = clone(model).set_params(**settings)
    fitted.fit(_features_for(model, inputs, view), labels, view.classes)
    return _scores_of(fitted, inputs, inputs.seen)


def _fold_fitter(model: ZeroShotModel, inputs: Inputs, fold: Fold, view: View) -> Fitter:
    """A function that fits the model on the fold with each of several settings. A cosine model learns only once."""
    labels = inputs.seen_labels[fold.fit]
    if not isinstance(model, CosineModel):
        return lambda candidates: (
            _scores_of(fitted, inputs, fold.seen(inputs.seen_labels))
            for fitted in model.fit_each(candidates, _features_for(model, inputs, view)[fold.fit], labels, view.classes)
        )
    space = _space(inputs, view, fold.fit)
    points = space.project(inputs.features)[fold.fit]
    states = dict(zip(model.checkpoints(), model.learn(points, labels, view.classes), strict=True))
    return lambda candidates: (
        _with(model, settings).classifier(states[settings[STEPS]], space, points, labels, view.classes)
        for settings in candidates
    )


def _with(model: CosineModel, settings: Settings) -> CosineModel:
    """A copy with `settings`. It keeps its own number of steps, of which the searched one is a checkpoint."""
    return clone(model).set_params(**{name: value for name, value in settings.items() if name != STEPS})


def _space(inputs: Inputs, view: View, rows: Array | None = None) -> Space:
    return view.space or Whitening(inputs.features, inputs.labels, rows).space()


def _features_for(model: ZeroShotModel, inputs: Inputs, view: View) -> Array:
    if not model.reads_extra:
        return inputs.features
    if view.extra is None:
        raise ValueError("this model reads extra features, and the problem has none")
    return view.extra


def _scores_of(fitted: ZeroShotModel, inputs: Inputs, seen: Array) -> Scores:
    width = inputs.features.shape[1]
    if linear := fitted.as_linear():
        return linear.shifted(width * fitted.reads_extra)
    return ModelScores(fitted, slice(width, None) if fitted.reads_extra else slice(width), seen)
