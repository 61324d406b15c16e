"""The two files of the xlsa17 benchmark format (Xian et al.): `att_splits.mat` and `res101.mat`."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vgse.arrays import Array
from vgse.data.layouts.matlab import read_mat
from vgse.errors import InputError

log = logging.getLogger(__name__)

SPLITS_FILE = "att_splits.mat"
FEATURES_FILE = "res101.mat"


@dataclass(frozen=True)
class Splits:
    """An `att_splits.mat`. Indices are 0-based int64 rows of the feature file, in the file's order."""

    attributes: Array  # classes x dimensions: `att`
    original_attributes: Array | None  # the same before scaling: `original_att`
    names: list[str] | None
    trainval: Array
    test_seen: Array
    test_unseen: Array
    train: Array  # inside `trainval`; empty, like `val`, if the file has no validation split
    val: Array


@dataclass(frozen=True)
class Features:
    """A `res101.mat`, or any feature file with its keys."""

    features: Array  # images x dimensions, float32
    labels: Array  # 0-based int64 rows of `Splits.attributes`
    image_files: list[str] | None


def read_splits(path: Path) -> Splits:
    """Read an `att_splits.mat`, given the file or its folder."""
    path = path / SPLITS_FILE if path.is_dir() else path
    content = read_mat(path)
    trainval, test_seen, test_unseen = (
        _indices(content, key, path) for key in ("trainval_loc", "test_seen_loc", "test_unseen_loc")
    )
    if np.isin(np.r_[test_seen, test_unseen], trainval).any():
        raise InputError(f"{path}: 'trainval_loc' holds images that are also test images.")

    train, val = (_indices(content, key, path) if key in content else trainval[:0] for key in ("train_loc", "val_loc"))
    if leaked := np.count_nonzero(~np.isin(np.r_[train, val], trainval)):
        log.warning("%s: left %d test images out of 'train_loc' and 'val_loc'.", path, leaked)

    attributes, names = _attributes(content, path)
    return Splits(
        attributes=attributes,
        original_attributes=_columns_as_rows(content, "original_att", path) if "original_att" in content else None,
        names=names,
        trainval=trainval,
        test_seen=test_seen,
        test_unseen=test_unseen,
        train=train[np.isin(train, trainval)],
        val=val[np.isin(val, trainval)],
    )


def read_attributes(path: Path) -> tuple[Array, list[str] | None]:
    """Just the (classes, dimensions) attributes of an `att_splits.mat`, and the class names if it has them."""
    return _attributes(read_mat(path, ["att", "allclasses_names"]), path)


def read_features(path: Path) -> Features:
    """Read a `res101.mat`, given the file or its folder."""
    path = path / FEATURES_FILE if path.is_dir() else path
    content = read_mat(path, ["features", "labels", "image_files"])
    labels = _indices(content, "labels", path)
    features = _columns_as_rows(content, "features", path)
    if len(features) != len(labels):
        features = features.T  # Files made in Python often have a row an image.
    if len(features) != len(labels):
        raise InputError(f"{path}: {len(labels)} labels, but 'features' is {features.shape[0]} x {features.shape[1]}.")
    return Features(np.ascontiguousarray(features, np.float32), labels, _texts(content, "image_files"))


def read_image_list(path: Path) -> tuple[list[str], Array]:
    """The image files and 0-based labels of a `res101.mat`, without loading its features."""
    content = read_mat(path, ["labels", "image_files"])
    files, labels = _texts(content, "image_files"), _indices(content, "labels", path)
    if files is None or len(files) != len(labels):
        raise InputError(f"{path}: needs 'image_files', one for each label, to join the split to your images.")
    return files, labels


def _attributes(content: dict[str, Any], path: Path) -> tuple[Array, list[str] | None]:
    attributes, names = _columns_as_rows(content, "att", path), _texts(content, "allclasses_names")
    if names is not None and len(names) != len(attributes):
        raise InputError(f"{path}: {len(names)} class names, but 'att' has {len(attributes)} columns, one a class.")
    return attributes, names


def _numbers(content: dict[str, Any], key: str, path: Path) -> Array:
    if key not in content:
        raise InputError(f"{path}: has no '{key}', which the xlsa17 format requires.")
    values = np.asarray(content[key])
    if values.dtype.kind not in "buif" or values.ndim > 2 or not np.isfinite(values).all():
        raise InputError(f"{path}: '{key}' must be a full matrix of finite numbers.")
    return values


def _columns_as_rows(content: dict[str, Any], key: str, path: Path) -> Array:
    matrix = np.atleast_2d(_numbers(content, key, path)).T
    return matrix if matrix.dtype.kind == "f" else matrix.astype(np.float64)


def _indices(content: dict[str, Any], key: str, path: Path) -> Array:
    stored = _numbers(content, key, path).ravel()
    indices = stored.astype(np.int64)  # Before any arithmetic: the real files hold uint16.
    if (indices != stored).any() or (indices < 1).any():
        raise InputError(f"{path}: '{key}' must hold whole numbers that count from 1, as in MATLAB.")
    return indices - 1


def _texts(content: dict[str, Any], key: str) -> list[str] | None:
    if content.get(key) is None:
        return None
    return [str(text).strip() for text in np.ravel(content[key])]  # A char matrix pads with spaces.
