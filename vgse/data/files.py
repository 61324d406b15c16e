"""Finding the image files in a folder, among whatever else has gathered there."""

import os
from collections.abc import Iterator
from pathlib import Path

from vgse.errors import InputError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm"),
)
_LITTER = {"__macosx", "__pycache__", "@eadir", "#recycle", "$recycle.bin", "system volume information", "lost+found"}


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_litter(name: str) -> bool:
    """Whether an operating system, a file server or an editor left this file or folder."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def list_images(folder: Path) -> list[str]:
    """The sorted POSIX paths, relative to `folder`, of the images at any depth. Links to folders are followed."""
    try:
        return sorted(_walk(str(folder), "", frozenset()))
    except OSError as error:
        raise InputError(f"{error.filename}: cannot list this folder ({error.strerror}).") from error


def find_images(folder: Path) -> list[Path]:
    """Every image in a folder and its subfolders, sorted."""
    return [folder / path for path in list_images(folder)]


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_litter(entry.name)]
    if prefix and {"manifest.json", "segment"} <= {entry.name for entry in entries}:
        return  # One of our runs, kept inside the data set: its atlas pictures are not data.
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        elif is_image_name(entry.name):
            yield prefix + entry.name
