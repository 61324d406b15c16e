"""`vgse compare`: many models on one source, under one protocol."""

import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from vgse.data.layouts.relative import read_relative
from vgse.data.layouts.xlsa import FEATURES_FILE, SPLITS_FILE, read_features, read_splits
from vgse.devices import pick_device
from vgse.errors import InputError
from vgse.evaluation.labels import METRIC_LABELS
from vgse.evaluation.problem import Problem
from vgse.evaluation.protocol import Outcome, evaluate
from vgse.evaluation.splits import Benchmark
from vgse.models.base import ZeroShotModel
from vgse.models.registry import MODELS, make_model, with_settings
from vgse.settings import Settings, resolve
from vgse.store.folder import RunFolder

log = logging.getLogger(__name__)

Embedding = Literal["discovered", "knowledge"]
Models = str | Iterable[str | ZeroShotModel] | Mapping[str, ZeroShotModel]
ProblemMaker = Callable[[Settings, int | None], list[Problem]]  # From a class split, a problem for each embedding.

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
    anchors: bool = True,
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
        anchors: On a run, whether the anchors' score is added to each model's, as in the run's own classifier.
        options: Changes to the settings: a list of `recipes`, and a table of `flags` such as `train.steps`.
    """
    if seeds < 1 or class_splits < 0 or (seed or 0) < 0:
        raise InputError("The number of seeds must be at least 1, and the seed and class splits cannot be negative.")
    if not embeddings or len(set(embeddings)) < len(embeddings) or not set(embeddings) <= set(get_args(Embedding)):
        raise InputError(f"The embeddings to compare are 'discovered', 'knowledge' or both, not {embeddings!r}.")
    path, recipes, flags = Path(source), (options or {}).get("recipes", []), (options or {}).get("flags", {})
    if not path.exists():
        raise InputError(f"{path}: no such run, xlsa17 folder or relative-attributes file.")
    is_run = path.is_dir() and not (path / SPLITS_FILE).exists()
    own = RunFolder(path).snapshot().spec.settings.model_copy(update={"device": "auto"}) if is_run else Settings()
    settings = resolve(own, recipes, flags | ({} if seed is None else {"seed": seed}))
    device = pick_device(settings.device)
    if models is None:
        models = (
            [settings.train.model] if "train.model" in flags or settings.train.model != own.train.model else [*MODELS]
        )
    named = _named_models(models, settings, device)
    make_problems = (
        _run_problems(path, features, embeddings, anchors)
        if is_run
        else _benchmark_problems(path, features, embeddings, settings)
    )

    outcomes: dict[tuple[str, str], list[Outcome]] = {key: [] for key in itertools.product(named, embeddings)}
    departures: dict[str, None] = {}
    for split, step in itertools.product(range(class_splits) or [None], range(seeds)):
        each_seed = settings.seed + step
        problems = make_problems(resolve(settings, [], {"seed": each_seed}), split)
        for (embedding, problem), name in itertools.product(zip(embeddings, problems, strict=True), named):
            model = with_settings(named[name], seed=None if seed is None and seeds == 1 else each_seed)
            outcomes[name, embedding].append(outcome := evaluate(model, problem))
            departures |= dict.fromkeys(problem.departures)
            _log(name, outcome)

    table = pd.DataFrame([{"model": name, "embedding": kind} | _row(found) for (name, kind), found in outcomes.items()])
    if is_run:
        table["departures"] = ", ".join(departures)
    return table.drop(columns="embedding") if list(embeddings) == ["discovered"] else table


def _named_models(models: Models, settings: Settings, device: str) -> dict[str, ZeroShotModel]:
    """The models by row name. One that is given by its name is made as a run would make it."""
    if isinstance(models, str):
        models = models.replace(",", " ").split()
    pairs = models.items() if isinstance(models, Mapping) else ((str(model), model) for model in models)
    named = {}
    for name, model in pairs:
        if isinstance(model, str):
            named[name] = make_model(model, settings.train.terms, seed=settings.seed, device=device)
        elif isinstance(model, ZeroShotModel):
            named[name] = with_settings(model, device=None if settings.device == "auto" else device)
        else:
            raise InputError(f"{model!r} is neither a model's name nor an instance of a ZeroShotModel.")
    if not named:
        raise InputError(f"No model is named. Choose from {', '.join(MODELS)}.")
    return named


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
            [
                *(outcome.metrics[key] for key in METRIC_LABELS),
                outcome.validation["zsl_top1"],
                outcome.validation["harmonic"],
            ]
            for outcome in done
        ],
        columns=[*METRIC_LABELS, *VALIDATION_COLUMNS],
        dtype=float,
    )
    row = figures.mean().to_dict() | {"seconds": np.mean([outcome.seconds for outcome in outcomes])}
    if len(outcomes) > 1:
        row |= figures.std().add_suffix("_std").to_dict() | {"repeats": len(done)}
    else:
        row["settings"] = outcomes[0].settings
    return row | {"error": next((outcome.error for outcome in outcomes if outcome.error), None)}


def _benchmark_problems(
    source: Path, features: str | os.PathLike[str] | None, embeddings: Sequence[Embedding], settings: Settings
) -> ProblemMaker:
    """Read an xlsa17 folder or a relative-attributes file."""
    if "knowledge" in embeddings or settings != Settings(
        seed=settings.seed, device=settings.device, train=settings.train
    ):
        raise InputError(
            f"{source}: brings its own class table. Knowledge, and settings outside `train`, apply to a run only."
        )
    if source.is_file() and features is not None:
        raise InputError(f"{source}: holds its own features. --features is for a run or an xlsa17 folder.")
    benchmark = _relative_benchmark(source) if source.is_file() else _xlsa_benchmark(source, features or FEATURES_FILE)
    own_unseen = len(np.setdiff1d(benchmark.labels[benchmark.test], benchmark.labels[benchmark.train]))
    n_unseen = own_unseen or UNSEEN_IN_RELATIVE_FILES
    if len(np.unique(benchmark.labels[benchmark.train])) + own_unseen - n_unseen < 3:
        raise InputError(f"{source}: needs training images of at least 3 seen classes, besides the unseen ones.")

    def make(settings: Settings, split: int | None) -> list[Problem]:
        keeps_split = split is None and own_unseen
        return [(benchmark if keeps_split else benchmark.with_unseen(n_unseen, split or 0)).problem(settings.seed)]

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
        advice = f" Choose one with --features: {others}." if others else ""
        raise InputError(f"{folder / features}: no such feature file.{advice}")
    splits, data = read_splits(folder), read_features(path)
    test = np.concatenate([splits.test_seen, splits.test_unseen])
    if np.r_[splits.trainval, test].max(initial=0) >= len(data.labels) or data.labels.max() >= len(splits.attributes):
        raise InputError(f"{path}: its images and classes are not those of {folder / SPLITS_FILE}.")
    if np.isin(data.labels[splits.test_unseen], data.labels[splits.trainval]).any():
        raise InputError(f"{path}: by its labels, classes in 'test_unseen_loc' have images in 'trainval_loc'.")
    names = splits.names or [str(number + 1) for number in range(len(splits.attributes))]
    return Benchmark(data.features, data.labels, splits.trainval, test, names, splits.attributes)


def _run_problems(
    folder: Path, features: str | os.PathLike[str] | None, embeddings: Sequence[Embedding], anchors: bool
) -> ProblemMaker:
    # Imported here, so that comparing on a feature file does not wait for torch.
    from vgse.api.problems import run_problems

    if features not in (None, "phog"):
        raise InputError(f"{folder}: on a run, --features can only be 'phog', not '{features}'.")
    return functools.partial(run_problems, folder, embeddings=embeddings, anchors=anchors, phog=features == "phog")
