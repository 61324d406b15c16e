"""Choosing a format, and writing an export in it whole or not at all."""

import importlib
from collections.abc import Callable
from pathlib import Path

from vgse.errors import InputError, suggestion
from vgse.exports.types import ClassExport, ImageExport
from vgse.overwrite import staged

FORMATS = ("npz", "csv", "word2vec", "safetensors", "xlsa17")  # Each is written by its module's `write`.
_BY_SUFFIX = {
    ".npz": "npz",
    ".csv": "csv",
    ".safetensors": "safetensors",
    "": "xlsa17",
    **dict.fromkeys((".txt", ".vec", ".w2v", ".word2vec", ".bin"), "word2vec"),
}


def export(path: Path, format: str | None, classes: ClassExport, images: Callable[[], ImageExport]) -> str:
    """Write an export, whole or not at all, and return its format. `images` is called only for xlsa17.

    An earlier export at `path` is replaced. Any other file there, or an export that was since edited, is refused.
    """
    format = choose_format(path, format)
    write = importlib.import_module(f"vgse.exports.{format}").write
    with staged(path, folder=format == "xlsa17") as target:
        if format == "xlsa17":
            write(target, classes, images())
        else:
            write(target, classes)
    return format


def choose_format(path: Path, format: str | None) -> str:
    """The format asked for, or else the one that the suffix means. A path without a suffix is an xlsa17 folder."""
    choices = f"Choose one with --format: {', '.join(FORMATS)}."
    if format is None and path.suffix.lower() not in _BY_SUFFIX:
        raise InputError(f"{path}: '{path.suffix}' does not say which format to write. {choices}")
    if format is not None and format not in FORMATS:
        raise InputError(f"'{format}' is not an export format.{suggestion(format, FORMATS)} {choices}")
    return format or _BY_SUFFIX[path.suffix.lower()]
