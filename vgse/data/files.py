"""Finding the image files in a folder, among whatever else has gathered there."""

import os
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


def _walk(folder: str, prefix: str, ancestors: frozenset[tuple[int, int]]) -> list[str]:
    status = Path(folder).stat()
    if (identity := (status.st_dev, status.st_ino)) in ancestors and Path(folder).is_symlink():
        return []
    with os.scandir(folder) as scan:
        is_folder = {entry.name: entry.is_dir() for entry in scan if not is_litter(entry.name)}
    if prefix and "manifest.json" in is_folder and "segment" in is_folder:
        return []  # One of our runs, kept inside the data set: its atlas pictures are not data.
    paths = [prefix + name for name, inner in is_folder.items() if not inner and is_image_name(name)]
    for name in (name for name, inner in is_folder.items() if inner):
        paths += _walk(f"{folder}/{name}", f"{prefix}{name}/", ancestors | {identity})
    return paths
