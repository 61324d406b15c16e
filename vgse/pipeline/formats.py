"""Writing class embeddings in the formats that other people's code opens."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.data.layouts.xlsa import FEATURES_FILE, SPLITS_FILE
from vgse.data.split import choose_test
from vgse.data.tables.sheets import write_csv
from vgse.errors import InputError, suggestion
from vgse.pipeline.overwrite import staged

FORMATS = ("npz", "csv", "word2vec", "safetensors", "xlsa17")
_BY_SUFFIX = {
    ".npz": "npz",
    ".csv": "csv",
    ".safetensors": "safetensors",
    "": "xlsa17",
    **dict.fromkeys((".txt", ".vec", ".w2v", ".word2vec", ".bin"), "word2vec"),
}
_MAX_MAT_BYTES = 2**31  # What MATLAB opens of one variable in a v5 file.


@dataclass(frozen=True)
class ClassExport:
    names: Sequence[str]
    seen: Array  # bool
    embeddings: Array  # classes x dimensions; written with unit rows
    profiles: Array  # classes x attributes
    knowledge: Array | None = None  # classes x dimensions, where there is one vector source


@dataclass(frozen=True)
class ImageExport:
    """What the xlsa17 format needs besides the classes. All but the last three fields have a row for each image."""

    features: Array
    labels: Array
    paths: Sequence[str]
    is_test: Array
    usable: Array | None = None  # False for an image that was broken, or dropped as a copy
    groups: Sequence[str] | None = None
    validation_classes: Sequence[int] = ()  # if empty, every fourth seen class
    validation_embeddings: Array | None = None  # for `val_splits.mat`: the validation classes predicted, not measured
    keep_order: bool = False  # leave unusable images their columns, so that indices stay those of a published split


def export(path: Path, format: str | None, classes: ClassExport, images: Callable[[], ImageExport]) -> str:
    """Write an export, whole or not at all, and return its format. `images` is called only for xlsa17.

    An earlier export at `path` is replaced. Any other file there, or an export that was since edited, is refused.
    """
    format = choose_format(path, format)
    with staged(path, folder=format == "xlsa17") as target:
        if format == "xlsa17":
            _write_xlsa17(target, classes, images())
        else:
            _WRITERS[format](target, classes)
    return format


def choose_format(path: Path, format: str | None) -> str:
    """The format asked for, or else the one that the suffix means. A path without a suffix is an xlsa17 folder."""
    choices = f"Choose one with --format: {', '.join(FORMATS)}."
    if format is None and path.suffix.lower() not in _BY_SUFFIX:
        raise InputError(f"{path}: '{path.suffix}' does not say which format to write. {choices}")
    if format is not None and format not in FORMATS:
        raise InputError(f"'{format}' is not an export format.{suggestion(format, FORMATS)} {choices}")
    return format or _BY_SUFFIX[path.suffix.lower()]


def _arrays(classes: ClassExport) -> dict[str, Array]:
    floats = {"embeddings": unit_rows(classes.embeddings), "profiles": classes.profiles, "knowledge": classes.knowledge}
    arrays = {key: np.ascontiguousarray(array, np.float32) for key, array in floats.items() if array is not None}
    return {**arrays, "seen": np.array(classes.seen, bool)}


def _write_npz(path: Path, classes: ClassExport) -> None:
    with path.open("wb") as file:  # Given a name, NumPy would add ".npz" to it.
        np.savez(file, names=np.array(classes.names, str), **_arrays(classes))  # type: ignore[arg-type]


def _write_csv(path: Path, classes: ClassExport) -> None:
    import pandas as pd

    frame = pd.DataFrame(_arrays(classes)["embeddings"]).add_prefix("e")
    frame.insert(0, "class", list(classes.names))
    write_csv(frame, path)


def _write_word2vec(path: Path, classes: ClassExport) -> None:
    from gensim.models import KeyedVectors

    keys = [re.sub(r"\s", "_", name) for name in classes.names]
    if len(set(keys)) < len(keys):
        twice = next(key for key in keys if keys.count(key) > 1)
        raise InputError(f"Two classes would both have the word2vec key '{twice}'. Choose another format.")
    vectors = KeyedVectors(classes.embeddings.shape[1])
    vectors.add_vectors(keys, _arrays(classes)["embeddings"])
    for rank, key in enumerate(keys):
        vectors.set_vecattr(key, "count", len(keys) - rank)  # gensim writes the commonest word first.
    vectors.save_word2vec_format(str(path), binary=".bin" in path.name.lower()[-7:])


def _write_safetensors(path: Path, classes: ClassExport) -> None:
    import json

    from safetensors.numpy import save

    path.write_bytes(save(_arrays(classes), metadata={"names": json.dumps(list(classes.names))}))


_WRITERS = {"npz": _write_npz, "csv": _write_csv, "word2vec": _write_word2vec, "safetensors": _write_safetensors}


def _write_xlsa17(folder: Path, classes: ClassExport, images: ImageExport) -> None:
    from scipy.io import savemat

    usable = np.ones(len(images.labels), bool) if images.usable is None else np.asarray(images.usable, bool)
    rows = np.arange(len(usable)) if images.keep_order else np.flatnonzero(usable)
    if len(rows) * images.features.shape[1] * 4 >= _MAX_MAT_BYTES:
        raise InputError(f"The features of {len(rows):,} images pass 2 GB, the most that a {FEATURES_FILE} holds.")
    labels, usable = np.asarray(images.labels, np.int64)[rows], usable[rows]
    features = np.asarray(images.features[rows], np.float32)
    features[~usable] = 0
    paths = [images.paths[row] for row in rows.tolist()]
    savemat(
        folder / FEATURES_FILE, {"features": features.T, "labels": _one_based(labels), "image_files": _cells(paths)}
    )

    is_seen = np.asarray(classes.seen, bool)[labels]
    train = usable & is_seen & ~np.asarray(images.is_test, bool)[rows]
    test = usable & ~train
    validation = np.isin(labels, images.validation_classes) if len(images.validation_classes) else _some(labels, train)
    splits = _splits(classes.names, classes.embeddings, train, validation, test & is_seen, test & ~is_seen)
    savemat(folder / SPLITS_FILE, splits)

    # The same problem inside the training images: the validation classes stand as the unseen ones.
    inner = train & ~validation
    units = np.array([(images.groups and images.groups[row]) or images.paths[row] for row in rows.tolist()])
    held_out = inner & np.isin(units, list(choose_test(labels[inner].tolist(), units[inner].tolist(), 0.2, seed=0)))
    embeddings = classes.embeddings if images.validation_embeddings is None else images.validation_embeddings
    splits = _splits(classes.names, embeddings, inner & ~held_out, _some(labels, inner), held_out, train & validation)
    savemat(folder / "val_splits.mat", splits)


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
