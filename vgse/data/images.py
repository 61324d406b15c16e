"""Decoding a picture to upright sRGB, however it was stored."""

import functools
import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from PIL import ExifTags, Image, ImageChops, UnidentifiedImageError

from vgse.data.deep_images import is_deep, to_eight_bits
from vgse.data.files import find_images
from vgse.errors import InputError

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

    from vgse.arrays import Array

__all__ = ["MAX_PIXELS", "ImageSource", "find_images", "open_image", "open_mask", "upright_size"]

ImageSource: TypeAlias = Union[str, os.PathLike[str], bytes, Image.Image, "Array"]

MAX_PIXELS = 210_000_000  # Phone cameras reach 200 million, which is past Pillow's own limit.

_LARGE_PIXELS = 30_000_000
_one_large_image = threading.Lock()  # Keeps peak memory from growing with the number of decoding threads.
_limit_lock = threading.Lock()

# Named, because Pillow would otherwise hand a PostScript file called .jpg to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_QUARTER_TURNS = [_UPRIGHT[tag] for tag in (5, 6, 7, 8)]


def open_image(source: ImageSource, size: int | None = None) -> Image.Image:
    """The picture as upright 8-bit sRGB, with any transparency laid on white. Safe to call from several threads.

    With `size`, it is halved for as long as both sides stay at least that long. A JPEG is decoded straight at the
    smaller size; other sources are averaged down to match. The caller's own image or array is never changed.
    """
    with _naming_errors(source):
        if isinstance(source, Image.Image):
            return _decode(source, size)
        if not isinstance(source, str | os.PathLike | bytes):
            return _decode(_from_array(source), size)
        with _opened(source) as image:
            if size and image.format in ("JPEG", "MPO"):
                image.draft(None, (size, size))
            return _decode(image, size)


def upright_size(path: Path) -> tuple[int, int]:
    """The width and height of the picture that `open_image` would give, from the file's header."""
    with _naming_errors(path), _opened(path) as image:
        return (image.height, image.width) if _turn(image) in _QUARTER_TURNS else image.size


def open_mask(path: Path) -> Image.Image:
    """A mask as one upright channel: its opacity where that varies, and else its brightest channel."""
    with _naming_errors(path), _opened(path) as stored:
        if stored.mode.startswith(("I", "F")):
            mask = stored.convert("F")
        else:
            *colours, alpha = stored.convert("RGBA").split()
            mask = alpha if len(set(alpha.getextrema())) > 1 else functools.reduce(ImageChops.lighter, colours)
        return mask if (turn := _turn(stored)) is None else mask.transpose(turn)


@contextmanager
def _naming_errors(source: ImageSource) -> Iterator[None]:
    """Any failure becomes an `InputError` that names the source."""
    try:
        yield
    except Exception as error:  # Decoders report a damaged file with many unrelated types.
        label = os.fspath(source) if isinstance(source, str | os.PathLike) else f"The image ({type(source).__name__})"
        raise InputError(f"{label}: {_cause(error)}.") from error


@contextmanager
def _opened(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    """A picture of an allowed format and size, of which only the header has been read."""
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        with _pixel_limit_raised():
            image = _identify(file)
        _check_size(image)
        yield image


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return f"over the limit of {MAX_PIXELS:,} pixels"
    if isinstance(error, UnidentifiedImageError):
        return "not an image, or in a format that cannot be read"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"broken image ({' '.join(str(error).split())})"


@contextmanager
def _pixel_limit_raised() -> Iterator[None]:
    """Pillow's one limit is global, so it is raised only while a header is read, and then put back."""
    with _limit_lock:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = limit and max(limit, MAX_PIXELS)
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _identify(file: io.BufferedIOBase) -> Image.Image:
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=_FORMATS)  # type: ignore[arg-type]
    import pi_heif  # Slow to import, and most folders hold no HEIC.

    pi_heif.register_heif_opener()
    return Image.open(file, formats=["HEIF"])  # type: ignore[arg-type]


def _from_array(array: Any) -> Image.Image:
    shape, dtype = getattr(array, "shape", ()), getattr(array, "dtype", None)
    if str(dtype) != "uint8" or len(shape) < 2 or shape[2:] not in [(), (3,), (4,)]:
        found = f", not {dtype} of shape {tuple(shape)}" if shape else ""
        raise InputError(f"expected a path, bytes, a PIL image or a uint8 array of height x width x 3{found}")
    return Image.fromarray(array)


def _check_size(image: Image.Image) -> None:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise InputError(f"{image.width} x {image.height} pixels; the limit is 1 to {MAX_PIXELS:,} in all")


def _decode(stored: Image.Image, size: int | None) -> Image.Image:
    _check_size(stored)
    with _one_large_image if stored.width * stored.height > _LARGE_PIXELS else nullcontext():
        if is_deep(stored):
            image = to_eight_bits(stored)
        else:
            image = stored
            image.load()
        image = _to_rgb(image, stored.info.get("icc_profile"))
        halvings = (min(image.size) // size).bit_length() - 1 if size else 0
        if halvings > 0:
            image = image.reduce(2**halvings)
    if (turn := _turn(stored)) is not None:
        image = image.transpose(turn)
    if image is stored:
        image = image.copy()
    image.info = {}  # The orientation and the profile have been applied, and must not be again.
    return image


def _turn(image: Image.Image) -> Image.Transpose | None:
    """The flip or turn that the EXIF asks for. `ImageOps.exif_transpose` would fail on odd tags."""
    with suppress(Exception):  # Damaged metadata does not make the pixels unusable.
        exif = Image.Image.getexif(image)  # PNG's own method would load a 16-bit file, and lose its low bits.
        return _UPRIGHT.get(exif.get(ExifTags.Base.Orientation, 1))
    return None


def _to_rgb(image: Image.Image, profile: object) -> Image.Image:
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", layer.size, "white")
        image.paste(layer, mask=layer)
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if isinstance(profile, bytes) and (to_srgb := _colour_transform(profile, image.mode)):
        return to_srgb.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=16)
def _colour_transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """From an embedded profile, such as a phone's Display P3, to sRGB. None if it is sRGB already, or unusable."""
    from PIL import ImageCms

    with suppress(OSError, ImageCms.PyCMSError):
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" not in ImageCms.getProfileDescription(embedded):
            return ImageCms.buildTransform(embedded, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
