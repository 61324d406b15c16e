"""The folder of .mat files that Xian et al. published, which most zero-shot code opens."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.io

from vgse.arrays import Array, unit_rows
from vgse.data.layouts.xlsa import FEATURES_FILE, SPLITS_FILE
from vgse.data.split import choose_test
from vgse.errors import InputError
from vgse.exports.types import ClassExport, ImageExport

_MAX_MAT_BYTES = 2**31  # What MATLAB opens of one variable in a v5 file.


def write(folder: Path, classes: ClassExport, images: ImageExport) -> None:
    usable = np.ones(len(images.labels), bool) if images.usable is None else np.asarray(images.usable, bool)
    rows = np.arange(len(usable)) if images.keep_order else np.flatnonzero(usable)
    if len(rows) * images.features.shape[1] * 4 >= _MAX_MAT_BYTES:
        raise InputError(f"The features of {len(rows):,} images pass 2 GB, the most that a {FEATURES_FILE} holds.")
    labels, usable = np.asarray(images.labels, np.int64)[rows], usable[rows]
    features = np.asarray(images.features[rows], np.float32)
    features[~usable] = 0
    paths = [images.paths[row] for row in rows.tolist()]
    scipy.io.savemat(
        folder / FEATURES_FILE, {"features": features.T, "labels": _one_based(labels), "image_files": _cells(paths)}
    )

    is_seen = np.asarray(classes.seen, bool)[labels]
    train = usable & is_seen & ~np.asarray(images.is_test, bool)[rows]
    test = usable & ~train
    validation = np.isin(labels, images.validation_classes) if len(images.validation_classes) else _some(labels, train)
    splits = _splits(classes.names, classes.embeddings, train, validation, test & is_seen, test & ~is_seen)
    attributes = {key: _cells(texts) for key, texts in classes.texts().items() if key != "names"}
    scipy.io.savemat(folder / SPLITS_FILE, splits | attributes | {"profiles": classes.arrays()["profiles"].T})

    # The same problem inside the training images: the validation classes stand as the unseen ones.
    inner = train & ~validation
    units = np.array([(images.groups and images.groups[row]) or images.paths[row] for row in rows.tolist()])
    held_out = inner & np.isin(units, list(choose_test(labels[inner].tolist(), units[inner].tolist(), 0.2, seed=0)))
    embeddings = classes.embeddings if images.validation_embeddings is None else images.validation_embeddings
    splits = _splits(classes.names, embeddings, inner & ~held_out, _some(labels, inner), held_out, train & validation)
    scipy.io.savemat(folder / "val_splits.mat", splits)


def _some(labels: Array, among: Array) -> Array:
    """The images of every fourth class that has images in the mask `among`."""
    return np.isin(labels, np.unique(labels[among])[1::4])


def _splits(
    names: Sequence[str], embeddings: Array, train: Array, validation: Array, test_seen: Array, test_unseen: Array
) -> dict[str, Array]:
    masks = {
        "trainval_loc": train,
        "train_loc": train & ~validation,
        "val_loc": train & validation,
        "test_seen_loc": test_seen,
        "test_unseen_loc": test_unseen,
    }
    original = np.asarray(embeddings, np.float64)
    indices = {key: _one_based(np.flatnonzero(mask)) for key, mask in masks.items()}
    return {"att": unit_rows(original).T, "original_att": original.T, "allclasses_names": _cells(names), **indices}


def _one_based(indices: Array) -> Array:
    return (indices + 1).astype(np.int32).reshape(-1, 1)


def _cells(texts: Sequence[str]) -> Array:
    return np.array([str(text) for text in texts], object).reshape(-1, 1)
