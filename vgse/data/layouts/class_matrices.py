"""The benchmarks' class attributes as shipped: `att_splits.mat`, and the bare matrices of CUB and AwA."""

from itertools import islice
from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.data.tables.lists import CLASS_LIST, class_list, read_names
from vgse.data.tables.numbers import is_number
from vgse.data.tables.sheets import read_text
from vgse.errors import InputError


def is_class_matrix(path: Path) -> bool:
    """Whether a file is a .mat file, or a .txt file of nothing but numbers with no column that could name its rows."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return path.suffix.lower() == ".mat"
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = list(filter(None, map(str.split, islice(file, 20))))
    if not rows or not all(len(row) > 2 and all(map(is_number, row[:3])) for row in rows):
        return False
    return len({row[0] for row in rows if row[0].isdecimal()}) < len(rows)


def read_class_matrix(path: Path) -> dict[str, Array]:
    """Each class's float32 attributes. Rows without names take those of the `classes.txt` that ships with them."""
    if path.suffix.lower() == ".mat":
        from vgse.data.layouts.xlsa import read_attributes  # Brings in SciPy and h5py.

        matrix, names = read_attributes(path)
    else:
        matrix, names = _read_numbers(path), None
    if names is None:
        if (listed := class_list(path)) is None:
            raise InputError(f"{path}: names no classes. Put a {CLASS_LIST} beside it, with a name for each row.")
        if len(names := read_names(listed)) != len(matrix):
            raise InputError(f"{path}: has {len(matrix)} rows, but {listed} names {len(names)} classes.")
    return dict(zip(names, matrix.astype(np.float32), strict=True))


def _read_numbers(path: Path) -> Array:
    lines = read_text(path).splitlines()
    try:
        return np.asarray_chkfinite(np.loadtxt(lines, np.float32, ndmin=2))
    except ValueError as error:
        raise InputError(f"{path}: not a full matrix of finite numbers ({error}).") from error
