"""The pictures that a user names: paths, folders, bytes, PIL images or arrays."""

import os
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from vgse.data.images import ImageSource, find_images
from vgse.errors import InputError

Images = ImageSource | Iterable[ImageSource]


def list_pictures(images: Images) -> list[tuple[str, ImageSource, bool]]:
    """Each picture's name and source, and whether it was found in a folder. One without a path is `image N`."""
    is_one = isinstance(images, str | os.PathLike | bytes | Image.Image) or getattr(images, "ndim", 0) in (2, 3)
    found: list[tuple[str, ImageSource, bool]] = []
    for position, source in enumerate([images] if is_one or not isinstance(images, Iterable) else images):
        if not isinstance(source, str | os.PathLike):
            found.append((f"image {position}", source, False))  # type: ignore[arg-type]
        elif not Path(source).is_dir():
            found.append((os.fspath(source), source, False))
        elif inside := find_images(Path(source)):
            found += [(str(path), path, True) for path in inside]
        else:
            raise InputError(f"{source}: no images in this folder.")
    if not found:
        raise InputError("No images were given.")
    return found
