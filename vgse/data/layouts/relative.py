"""The relative-attributes files of Parikh and Grauman (2011), such as PubFig's and OSR's `data.mat`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.data.layouts.matlab import read_mat
from vgse.errors import InputError

_NUMERIC_KEYS = ("feat", "class_labels", "relative_ordering", "used_for_training")


@dataclass(frozen=True)
class RelativeData:
    features: Array  # images x dimensions, float32
    labels: Array  # 0-based rows of `orderings`
    for_training: Array  # a mask over the images
    orderings: Array  # classes x attributes; a higher number shows more of the attribute
    names: list[str]


def read_relative(path: Path) -> RelativeData:
    content = read_mat(path, [*_NUMERIC_KEYS, "class_names"])
    for key in _NUMERIC_KEYS:
        if key not in content:
            raise InputError(
                f"{path}: has no '{key}', so it is no relative-attributes file. For xlsa17, give the folder."
            )
        content[key] = np.asarray(content[key])
        if content[key].dtype.kind not in "buif" or not np.isfinite(content[key]).all():
            raise InputError(f"{path}: '{key}' must hold finite numbers.")

    features, labels, orderings, for_training = (content[key] for key in _NUMERIC_KEYS)
    orderings = np.atleast_2d(orderings).T.astype(np.float32)
    if features.ndim != 2 or not labels.shape == for_training.shape == (len(features),):
        raise InputError(f"{path}: 'class_labels' and 'used_for_training' need one value for each row of 'feat'.")
    if not np.isin(labels, np.arange(1, len(orderings) + 1)).all():
        raise InputError(
            f"{path}: 'class_labels' must count from 1 to {len(orderings)}, the columns of 'relative_ordering'."
        )
    names = [str(name) for name in np.ravel(content.get("class_names", np.arange(1, len(orderings) + 1)))]
    return RelativeData(features.astype(np.float32), labels.astype(np.int64) - 1, for_training > 0, orderings, names)
