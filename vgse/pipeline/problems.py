"""A run as a problem on which models can be compared."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vgse.arrays import seen_mask
from vgse.classifier.inputs import Inputs
from vgse.embeddings.profiles import class_embeddings
from vgse.encoders.phog import phog_features
from vgse.evaluation.problem import Problem
from vgse.evaluation.splits import redraw_split
from vgse.pipeline import runner
from vgse.pipeline.contents import EXAMPLES, Contents
from vgse.pipeline.departures import departures
from vgse.pipeline.folder import RunFolder
from vgse.pipeline.index import Index, scan
from vgse.pipeline.inputs import classifier_inputs
from vgse.pipeline.plan import Plan
from vgse.settings import Settings


def run_problems(
    folder: Path,
    settings: Settings | None = None,
    class_split: int | None = None,
    *,
    embeddings: Sequence[str] = ("discovered",),
    anchors: bool = True,
    phog: bool = False,
) -> list[Problem]:
    """A problem for each of `embeddings`. The run is only read: any change is worked out in a scratch run.

    Args:
        folder: The run.
        settings: In place of the run's own.
        class_split: The seed of a random choice of unseen classes, in place of the run's own.
        embeddings: Each is "discovered", or "knowledge" for the raw knowledge vectors.
        anchors: Whether to keep the anchors' score.
        phog: Whether PHOG replaces the image features. The anchors cannot read it, so they are left out.
    """
    with _variant(runner.open_plan(folder), settings, class_split) as plan:
        contents = Contents(plan)
        inputs, test = classifier_inputs(contents), contents.images("test")
        test_features = contents.image_features(test["key"].tolist())
        if phog:
            tables = (contents.images(split) for split in ("train", "test", "example", "unlabelled"))
            paths = ([*map(contents.image_path, table["path"], table["split"])] for table in tables)
            train, test_features, examples, unlabelled = (
                phog_features(some) if some else np.zeros(0) for some in paths
            )
            inputs = _each_view(replace(inputs, features=train, examples=examples, unlabelled=unlabelled), space=None)
        if phog or not anchors:
            inputs = _each_view(inputs, directions=())
        table = class_embeddings("knowledge", inputs.view.classes, contents.knowledge.joined())
        raw = replace(_each_view(inputs, classes=table[inputs.seen]), view=replace(inputs.view, classes=table))
        rest = test_features, test["label"].to_numpy(), contents.names, departures(contents)
        return [Problem(raw if kind == "knowledge" else inputs, *rest) for kind in embeddings]


def _each_view(inputs: Inputs, **changes: Any) -> Inputs:
    """`inputs`, with the same changes to its own view and to each fold's."""
    view, *fold_views = (replace(view, **changes) for view in (inputs.view, *inputs.fold_views))
    return replace(inputs, view=view, fold_views=fold_views)


@contextmanager
def _variant(plan: Plan, settings: Settings | None, class_split: int | None) -> Iterator[Plan]:
    """The run itself, or a scratch run up to `embed` if the settings or the class split change what it holds."""
    settings, later = settings or plan.settings, {"device", "train", "report"}
    if class_split is None and settings.model_dump(exclude=later) == plan.settings.model_dump(exclude=later):
        yield plan
        return
    index = plan.index if settings.segment == plan.settings.segment else scan(plan.index, settings)
    if class_split is not None:
        index = _with_random_unseen(index, class_split)
    with tempfile.TemporaryDirectory() as scratch:
        if (plan.folder.path / EXAMPLES).is_dir():
            shutil.copytree(plan.folder.path / EXAMPLES, Path(scratch, EXAMPLES))
        yield runner.advance(Plan(RunFolder(Path(scratch)), settings, index), "embed", reuse=plan.folder.path)


def _with_random_unseen(index: Index, class_split: int) -> Index:
    """Hide as many classes with images as the run itself hides, or a fifth of them if it hides none."""
    rows = [row for row in index.rows if row.label >= 0]
    labels, tested = np.array([row.label for row in rows]), np.array([row.split == "test" for row in rows])
    pictured = np.unique(labels)
    count = sum(not index.seen[label] for label in pictured) or max(1, len(pictured) // 5)
    groups = np.array([f"group {row.group}" if row.group else f"file {row.key or row.path}" for row in rows])
    tested = redraw_split(labels, tested, count, class_split, groups)
    sides = iter(np.where(tested, "test", "train").tolist())
    return replace(
        index,
        seen=seen_mask(labels[~tested], len(index.classes)).tolist(),
        validation_classes=[],
        rows=[row._replace(split=next(sides)) if row.label >= 0 else row for row in index.rows],
    )
