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
from vgse.pipeline.builder import build
from vgse.pipeline.classifier_inputs import classifier_inputs
from vgse.pipeline.departures import departures
from vgse.pipeline.plan import Plan
from vgse.settings import Settings
from vgse.store.folder import RunFolder
from vgse.store.index import EXAMPLES, Index, scan
from vgse.store.reader import StoredRun, open_run
from vgse.store.spec import RunSpec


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
    with _variant(open_run(folder), settings, class_split) as run:
        inputs, test = classifier_inputs(run), run.images("test")
        test_features = run.feature_rows(test["key"].tolist(), inputs.described is not None)
        if phog:
            tables = (run.images(split) for split in ("train", "test", "example", "unlabelled"))
            paths = ([*map(run.image_path, table["path"], table["split"])] for table in tables)
            train, test_features, examples, unlabelled = (
                phog_features(some) if some else np.zeros(0) for some in paths
            )
            inputs = _each_view(replace(inputs, features=train, examples=examples, unlabelled=unlabelled), space=None)
        if phog or not anchors:
            inputs = _each_view(replace(inputs, described=None), directions=(), extra=None)
        table = class_embeddings("knowledge", inputs.view.classes, run.knowledge.joined())
        raw = replace(_each_view(inputs, classes=table[inputs.seen]), view=replace(inputs.view, classes=table))
        rest = test_features, test["label"].to_numpy(), run.names, departures(run)
        return [Problem(raw if kind == "knowledge" else inputs, *rest) for kind in embeddings]


def _each_view(inputs: Inputs, **changes: Any) -> Inputs:
    """`inputs`, with the same changes to its own view and to each fold's."""
    view, *fold_views = (replace(view, **changes) for view in (inputs.view, *inputs.fold_views))
    return replace(inputs, view=view, fold_views=fold_views)


@contextmanager
def _variant(run: StoredRun, settings: Settings | None, class_split: int | None) -> Iterator[StoredRun]:
    """The run itself, or a scratch run up to `embed` if the settings or the class split change what it holds."""
    settings, later = settings or run.settings.model_copy(update={"device": "auto"}), {"device", "train", "report"}
    if class_split is None and settings.model_dump(exclude=later) == run.settings.model_dump(exclude=later):
        yield run
        return
    index = run.index if settings.segment == run.settings.segment else scan(run.index, settings.segment)[0]
    if class_split is not None:
        index = _with_random_unseen(index, class_split)
    with tempfile.TemporaryDirectory() as scratch:
        if (run.path / EXAMPLES).is_dir():
            shutil.copytree(run.path / EXAMPLES, Path(scratch, EXAMPLES))
        build(Plan(RunFolder(Path(scratch)), RunSpec(settings, index)), "embed", reuse=run.path)
        yield open_run(Path(scratch))


def _with_random_unseen(index: Index, class_split: int) -> Index:
    """Hide as many classes with images as the run itself hides, or a fifth of them if it hides none."""
    images, keys = zip(
        *(pair for pair in zip(index.images, index.keys, strict=True) if pair[0].label >= 0), strict=True
    )
    labels, tested = np.array([image.label for image in images]), np.array([image.split == "test" for image in images])
    pictured = np.unique(labels)
    count = sum(not index.seen[label] for label in pictured) or max(1, len(pictured) // 5)
    groups = np.array(
        [
            f"group {image.group}" if image.group else f"file {key or image.path}"
            for image, key in zip(images, keys, strict=True)
        ]
    )
    tested = redraw_split(labels, tested, count, class_split, groups)
    sides = iter(np.where(tested, "test", "train").tolist())
    return replace(
        index,
        seen=seen_mask(labels[~tested], len(index.classes)).tolist(),
        validation_classes=[],
        split_is_seeded=False,
        images=[image._replace(split=next(sides)) if image.label >= 0 else image for image in index.images],
    )
