"""NumPy arrays in one file, with the names of the classes and the attributes."""

from pathlib import Path

import numpy as np

from vgse.exports.types import ClassExport


def write(path: Path, classes: ClassExport) -> None:
    texts = {key: np.array(values, str) for key, values in classes.texts().items()}
    with path.open("wb") as file:  # Given a name, NumPy would add ".npz" to it.
        np.savez(file, **texts, **classes.arrays())  # type: ignore[arg-type]
