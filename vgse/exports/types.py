"""What an export is made from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.store.types import attribute_columns


@dataclass(frozen=True)
class ClassExport:
    names: Sequence[str]
    seen: Array  # bool
    embeddings: Array  # classes x dimensions; written with unit rows
    profiles: Array  # classes x attributes
    knowledge: Array | None  # classes x dimensions, where there is one vector source
    attribute_names: Sequence[str]

    def texts(self) -> dict[str, list[str]]:
        """The lists of text by the names that files give them."""
        attributes = list(self.attribute_names)
        ids = attribute_columns(len(attributes))
        return {"names": list(self.names), "attribute_ids": ids, "attribute_names": attributes}

    def arrays(self) -> dict[str, Array]:
        """The arrays by the names that files give them. Numbers are float32."""
        floats = {"embeddings": unit_rows(self.embeddings), "profiles": self.profiles, "knowledge": self.knowledge}
        arrays = {key: np.ascontiguousarray(array, np.float32) for key, array in floats.items() if array is not None}
        return {**arrays, "seen": np.array(self.seen, bool)}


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
