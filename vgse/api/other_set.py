"""Scoring a finished run on another labelled set."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from vgse.data.copies import find_copies
from vgse.data.dataset import index_labelled
from vgse.encoders.extraction import Picture
from vgse.errors import InputError
from vgse.parallel import one_blas_thread
from vgse.pipeline.steps.evaluate import measure
from vgse.progress import say, track
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


@one_blas_thread()
def evaluate_on(run: StoredRun, encoders: RunEncoders, data: Path, class_column: str) -> dict[str, Any]:
    """Copies of training images are left out. Classes that the run lacks count only toward `foreign_declined`."""
    gate, dataset = run.gate, index_labelled(data, run.names, class_column=class_column)
    say(dataset.understood)
    paths = [dataset.root / image.path for image in dataset.images]
    results = track(encoders.describe(paths), "Extracting", len(paths))
    rows = [
        (run.classifier_row(found), found.signature, image.label)
        for image, found in zip(dataset.images, results, strict=True)
        if isinstance(found, Picture)
    ]
    if not rows:
        raise InputError(f"{data}: none of its images can be read.")
    features, signatures, labels = map(np.array, zip(*rows, strict=True))
    is_new = find_copies(signatures, run.regions.read("signature", run.images("train", "example")["key"])) < 0
    features, labels = features[is_new], labels[is_new]
    known = labels < len(run.names)
    if left_out := len(paths) - len(labels):
        broken = len(paths) - len(rows)
        log.warning("Left out %d broken images, and %d copies of training images.", broken, left_out - broken)
    if not known.all():
        foreign = dataset.classes[len(run.names) :]
        log.warning(
            "The run lacks %d of these classes, such as '%s', so they are not scored.", len(foreign), foreign[0]
        )
    declined = None if known.all() else float(100 * np.mean(~gate.accepts(features[~known])))
    return measure(run, features[known], labels[known]) | {"foreign_declined": declined}
