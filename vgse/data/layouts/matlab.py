"""MATLAB files of every version."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pymatreader

from vgse.errors import InputError


def read_mat(path: Path, variables: Sequence[str] | None = None) -> dict[str, Any]:
    """The variables of a .mat file (v4 to v7.3), or just the named ones that it has.

    Arrays keep MATLAB's orientation but lose their axes of length 1, and a cell array of text becomes a list.
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file.")
    try:
        content = pymatreader.read_mat(path, variable_names=variables)
    except Exception as error:  # SciPy and h5py report a damaged file with a dozen unrelated types.
        raise InputError(f"{path}: not a readable MATLAB file ({error}).") from error
    return {name: value for name, value in content.items() if not name.startswith("__")}
