"""A run as a problem on which models can be compared."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vgse.embeddings.profiles import class_embeddings
from vgse.evaluation.problem import Problem
from vgse.pipeline import runner
from vgse.pipeline.contents import Contents
from vgse.pipeline.folder import RunFolder
from vgse.pipeline.index import Index, scan
from vgse.pipeline.plan import Plan
from vgse.pipeline.steps.relations import Relations
from vgse.settings import resolve


def run_problem(
    folder: Path,
    *,
    embedding: str = "discovered",
    seed: int | None = None,
    class_split: int | None = None,
    options: dict[str, Any] | None = None,
) -> Problem:
    """`options` holds `recipes` and dotted `flags`. The run is only read: any change is worked out in a scratch run."""
    with _variant(runner.open_plan(folder), seed, class_split, options or {}) as plan:
        contents = Contents(plan)
        classes, seen = contents.classes.embeddings, contents.seen
        if embedding == "knowledge":
            classes = class_embeddings("knowledge", classes, contents.knowledge.joined())
        fold_classes = [classes.copy() for _ in contents.folds]
        if embedding == "discovered":
            for table, rows in zip(
                fold_classes, contents.load("relations/relations", Relations).embeddings, strict=True
            ):
                table[seen] = rows
        train, test, labels = contents.images("train"), contents.images("test"), np.flatnonzero(seen)
        return Problem(
            contents.image_features(train["key"].tolist()),
            train["label"].to_numpy(),
            contents.image_features(test["key"].tolist()),
            test["label"].to_numpy(),
            contents.names,
            classes,
            [replace(fold, held_out=labels[fold.held_out]) for fold in contents.folds],
            fold_classes,
        )


def run_image_paths(folder: Path) -> tuple[list[Path], list[Path]]:
    """The training and test images, in the order of the problem's rows."""
    contents = Contents(runner.open_plan(folder))
    train, test = (
        [contents.image_path(path, split) for path in contents.images(split)["path"]] for split in ("train", "test")
    )
    return train, test


@contextmanager
def _variant(plan: Plan, seed: int | None, class_split: int | None, options: dict[str, Any]) -> Iterator[Plan]:
    flags = options.get("flags", {}) | ({} if seed is None else {"seed": seed})
    settings = resolve(plan.settings, options.get("recipes", []), flags)
    if settings == plan.settings and class_split is None:
        yield plan
        return
    index = replace(plan.index, added=[])
    if class_split is not None:
        index = replace(index, unseen=random_unseen(index, class_split))
    if class_split is not None or settings.segment != plan.settings.segment:
        index = scan(index, settings)
    with tempfile.TemporaryDirectory() as scratch:
        yield runner.advance(Plan(RunFolder(Path(scratch)), settings, index), "embed", reuse=plan.folder.path)


def random_unseen(index: Index, seed: int) -> list[str]:
    """As many classes with images as the run itself hides, or a fifth of them if it hides none."""
    pictured = sorted({row.label for row in index.rows if row.label >= 0})
    count = sum(not index.seen[label] for label in pictured) or max(1, len(pictured) // 5)
    return [index.classes[label] for label in np.random.default_rng(seed).choice(pictured, count, replace=False)]
