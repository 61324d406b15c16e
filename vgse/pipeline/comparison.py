"""`vgse compare`: many models on one source, under one protocol."""

import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from sklearn.base import clone

from vgse.arrays import Array
from vgse.data.layouts.relative import read_relative
from vgse.data.layouts.xlsa import FEATURES_FILE, SPLITS_FILE, read_features, read_splits
from vgse.errors import InputError
from vgse.evaluation.compare import Outcome, evaluate
from vgse.evaluation.metrics import METRIC_LABELS
from vgse.evaluation.problem import Problem
from vgse.evaluation.splits import Benchmark
from vgse.models.base import ZeroShotModel
from vgse.models.registry import MODELS, make_model

log = logging.getLogger(__name__)

Embedding = Literal["discovered", "knowledge"]
Models = str | Iterable[str | ZeroShotModel] | Mapping[str, ZeroShotModel]
ProblemMaker = Callable[[Embedding, int | None, int | None], Problem]  # Takes the seed, then the class split.

VALIDATION_COLUMNS = ["validation_top1", "validation_harmonic"]
UNSEEN_IN_RELATIVE_FILES = 2


def compare(
    source: str | os.PathLike[str],
    features: str | os.PathLike[str] | None = None,
    models: Models | None = None,
    *,
    embeddings: Sequence[Embedding] = ("discovered",),
    seed: int | None = None,
    seeds: int = 1,
    class_splits: int = 0,
    options: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """One row for each model, or for each model and embedding. A model that failed has its cause under `error`.

    Args:
        source: A run, an xlsa17 folder, or a relative-attributes .mat file.
        features: The feature file of an xlsa17 folder, or "phog" for PHOG of a run's images.
        models: Names, `module:Class` paths or instances; or a mapping from row names to instances. Default: all.
        embeddings: On a run, its "discovered" embeddings, the raw "knowledge", or both.
        seed: The first seed. Default: a run's own, or 0.
        seeds: How many consecutive seeds to repeat over. A seed draws the folds and starts the models.
        class_splits: How many random choices of unseen classes to repeat over, in place of the source's own.
        options: Settings for a run's stages, as `vgse.run` takes them.
    """
    if seeds < 1 or class_splits < 0 or (seed or 0) < 0:
        raise InputError("The number of seeds must be at least 1, and the seed and class splits cannot be negative.")
    if not embeddings or not set(embeddings) <= set(get_args(Embedding)):
        raise InputError(f"The embeddings to compare are 'discovered', 'knowledge' or both, not {embeddings!r}.")
    if class_splits and features == "phog" and not (Path(source) / SPLITS_FILE).exists():
        raise InputError(f"{source}: PHOG is computed for a run's own class split only.")
    named = _named_models(MODELS.keys() if models is None else models)
    make_problem = _problem_maker(Path(source), features, embeddings, options)

    all_seeds = [seed] if seeds == 1 else [(seed or 0) + step for step in range(seeds)]
    outcomes: dict[tuple[str, str], list[Outcome]] = {key: [] for key in itertools.product(named, embeddings)}
    for split, each_seed, embedding in itertools.product(range(class_splits) or [None], all_seeds, embeddings):
        problem = make_problem(embedding, each_seed, split)
        for name, model in named.items():
            outcome = evaluate(_seeded(model, each_seed), problem)
            outcomes[name, embedding].append(outcome)
            _log(name, outcome)

    table = pd.DataFrame([{"model": name, "embedding": kind} | _row(found) for (name, kind), found in outcomes.items()])
    return table.drop(columns="embedding") if list(embeddings) == ["discovered"] else table


def _named_models(models: Models) -> dict[str, ZeroShotModel]:
    if isinstance(models, Mapping):
        return dict(models)
    if isinstance(models, str):
        models = models.replace(",", " ").split()
    named = {}
    for model in models:
        if isinstance(model, str):
            named[model] = make_model(model)
        elif isinstance(model, ZeroShotModel):
            named[repr(model)] = model
        else:
            raise InputError(f"{model!r} is neither a model's name nor an instance of a ZeroShotModel.")
    if not named:
        raise InputError(f"No model is named. Choose from {', '.join(MODELS)}.")
    return named


def _seeded(model: ZeroShotModel, seed: int | None) -> ZeroShotModel:
    return clone(model).set_params(seed=seed) if seed is not None and "seed" in model.get_params() else model


def _log(name: str, outcome: Outcome) -> None:
    if outcome.error:
        log.warning("%s failed. %s", name, outcome.error)
    else:
        log.info("%s took %.1f s.", name, outcome.seconds)


def _row(outcomes: list[Outcome]) -> dict[str, Any]:
    """Means over the repeats that succeeded, and their standard deviations if there were meant to be several."""
    done = [outcome for outcome in outcomes if not outcome.error]
    figures = pd.DataFrame(
        [
            [*(outcome.metrics[key] for key in METRIC_LABELS), outcome.choice.top1, outcome.choice.harmonic]
            for outcome in done
        ],
        columns=[*METRIC_LABELS, *VALIDATION_COLUMNS],
        dtype=float,
    )
    row = figures.mean().to_dict() | {"seconds": np.mean([outcome.seconds for outcome in outcomes])}
    if len(outcomes) > 1:
        row |= figures.std().add_suffix("_std").to_dict() | {"repeats": len(done)}
    else:
        row["settings"] = outcomes[0].choice.settings
    return row | {"error": next((outcome.error for outcome in outcomes if outcome.error), None)}


def _problem_maker(
    source: Path,
    features: str | os.PathLike[str] | None,
    embeddings: Sequence[Embedding],
    options: dict[str, Any] | None,
) -> ProblemMaker:
    if not source.exists():
        raise InputError(f"{source}: no such run, xlsa17 folder or relative-attributes file.")
    if source.is_dir() and not (source / SPLITS_FILE).exists():
        return _run_problems(source, features, options)
    if "knowledge" in embeddings or options:
        raise InputError(f"{source}: brings its own class table. Knowledge and stage settings apply to a run only.")
    if source.is_file() and features is not None:
        raise InputError(f"{source}: holds its own features. --features is for a run or an xlsa17 folder.")
    benchmark = _relative_benchmark(source) if source.is_file() else _xlsa_benchmark(source, features or FEATURES_FILE)
    own_unseen = len(np.setdiff1d(benchmark.labels[benchmark.test], benchmark.labels[benchmark.train]))
    n_unseen = own_unseen or UNSEEN_IN_RELATIVE_FILES
    if len(np.unique(benchmark.labels[benchmark.train])) + own_unseen - n_unseen < 3:
        raise InputError(f"{source}: needs training images of at least 3 seen classes, besides the unseen ones.")

    def make(_: Embedding, seed: int | None, split: int | None) -> Problem:
        keeps_split = split is None and own_unseen
        return (benchmark if keeps_split else benchmark.with_unseen(n_unseen, split or 0)).problem(seed or 0)

    return make


def _relative_benchmark(path: Path) -> Benchmark:
    data = read_relative(path)
    train, test = np.flatnonzero(data.for_training), np.flatnonzero(~data.for_training)
    return Benchmark(data.features, data.labels, train, test, data.names, data.orderings)


def _xlsa_benchmark(folder: Path, features: str | os.PathLike[str]) -> Benchmark:
    path = next(
        (path for path in (folder / features, folder / f"{features}.mat", Path(features)) if path.is_file()), None
    )
    if path is None:
        others = ", ".join(sorted(path.name for path in folder.glob("*.mat") if path.name != SPLITS_FILE))
        hint = f" Choose one with --features: {others}." if others else ""
        raise InputError(f"{folder / features}: no such feature file.{hint}")
    splits, data = read_splits(folder), read_features(path)
    test = np.concatenate([splits.test_seen, splits.test_unseen])
    if np.r_[splits.trainval, test].max(initial=0) >= len(data.labels) or data.labels.max() >= len(splits.attributes):
        raise InputError(f"{path}: its images and classes are not those of {folder / SPLITS_FILE}.")
    if np.isin(data.labels[splits.test_unseen], data.labels[splits.trainval]).any():
        raise InputError(f"{path}: by its labels, classes in 'test_unseen_loc' have images in 'trainval_loc'.")
    names = splits.names or [str(number + 1) for number in range(len(splits.attributes))]
    return Benchmark(data.features, data.labels, splits.trainval, test, names, splits.attributes)


def _run_problems(
    folder: Path, features: str | os.PathLike[str] | None, options: dict[str, Any] | None
) -> ProblemMaker:
    # Imported here, so that comparing on a feature file does not wait for torch.
    from vgse.encoders.phog import phog_features
    from vgse.pipeline.problems import run_image_paths, run_problem

    if features not in (None, "phog"):
        raise InputError(f"{folder}: on a run, --features can only be 'phog', not '{features}'.")

    @functools.cache
    def phog_rows() -> list[Array]:
        return [phog_features(paths) for paths in run_image_paths(folder)]

    def make(embedding: Embedding, seed: int | None, split: int | None) -> Problem:
        problem = run_problem(folder, embedding=embedding, seed=seed, class_split=split, options=options)
        if features is None:
            return problem
        train, test = phog_rows()
        return replace(problem, train_features=train, test_features=test)

    return make
