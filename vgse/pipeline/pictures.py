"""New pictures, described as a run describes its own."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from vgse.data.images import ImageSource, find_images
from vgse.encoders.extraction import Picture, extract
from vgse.errors import InputError
from vgse.pipeline.contents import Contents
from vgse.progress import track

log = logging.getLogger(__name__)

Images = ImageSource | Iterable[ImageSource]


def expand(images: Images) -> list[tuple[str, ImageSource, bool]]:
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


def look_at(contents: Contents, images: Images) -> Iterator[tuple[str, Picture]]:
    """Each picture's name, regions and features. A broken one is an error, unless it merely lay in a folder."""
    found, usable = expand(images), 0
    results = extract([source for _, source, _ in found], contents.cutter(contents.backbone), contents.backbone)
    for (name, _, in_folder), result in zip(found, track(results, "Looking", len(found)), strict=True):
        if isinstance(result, Picture):
            usable += 1
            yield name, result
        elif in_folder:
            log.warning("Skipped %s", result)
        else:
            raise result
    if not usable:
        raise InputError(f"{found[0][0]}: neither this image nor any other can be read.")
