"""NumPy arrays in one file, with the class names."""

from pathlib import Path

import numpy as np

from vgse.exports.types import ClassExport


def write(path: Path, classes: ClassExport) -> None:
    with path.open("wb") as file:  # Given a name, NumPy would add ".npz" to it.
        np.savez(file, names=np.array(classes.names, str), **classes.arrays())  # type: ignore[arg-type]
