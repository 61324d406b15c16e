"""Scoring a finished run on another labelled set."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from vgse.data.copies import find_copies
from vgse.data.dataset import index_labelled
from vgse.encoders.extraction import Picture, extract
from vgse.errors import InputError
from vgse.pipeline.contents import Contents
from vgse.pipeline.steps.evaluate import measure
from vgse.progress import track

log = logging.getLogger(__name__)


def evaluate_on(contents: Contents, data: Path) -> dict[str, Any]:
    """Copies of training images are left out. Classes that the run lacks count only toward `foreign_declined`."""
    gate, dataset = contents.gate, index_labelled(data, contents.names)
    paths = [dataset.root / item.path for item in dataset.images]
    results = track(extract(paths, contents.cutter(contents.backbone), contents.backbone), "Extracting", len(paths))
    rows = [
        (found.image, found.signature, item.label)
        for item, found in zip(dataset.images, results, strict=True)
        if isinstance(found, Picture)
    ]
    if not rows:
        raise InputError(f"{data}: none of its images can be read.")
    features, signatures, labels = map(np.array, zip(*rows, strict=True))
    is_new = find_copies(signatures, contents.regions.read("signature", contents.images("train", "example")["key"])) < 0
    features, labels = features[is_new].astype(np.float32), labels[is_new]
    known = labels < len(contents.names)
    if left_out := len(paths) - len(labels):
        broken = len(paths) - len(rows)
        log.warning("Left out %d broken images, and %d copies of training images.", broken, left_out - broken)
    if not known.all():
        foreign = dataset.classes[len(contents.names) :]
        log.warning(
            "The run lacks %d of these classes, such as '%s', so they are not scored.", len(foreign), foreign[0]
        )
    declined = None if known.all() else float(100 * np.mean(~gate.accepts(features[~known])))
    return measure(contents, features[known], labels[known]) | {"foreign_declined": declined}
