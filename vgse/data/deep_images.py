"""Pictures of more than eight bits a channel, whose data often fills only 10, 12 or 14 bits of a 16-bit file."""

from typing import TYPE_CHECKING, Any

from PIL import ExifTags, Image

if TYPE_CHECKING:
    from vgse.arrays import Array

_FLOAT_OVERSHOOT = 8  # Fractions of 1 may exceed it after sharpening or white balance.


def is_deep(image: Any) -> bool:
    """Whether the picture is deep grey, or an unread file of 16-bit colour, of which Pillow keeps only the top byte."""
    if image.mode.startswith(("I", "F")):
        return True
    if image.mode not in ("RGB", "RGBA") or not getattr(image, "tile", None):
        return False
    if image.format == "TIFF":
        return image.tag_v2[ExifTags.Base.BitsPerSample][0] == 16
    arguments = image.tile[0].args
    if image.format == "PPM":
        return image.tile[0].codec_name == "ppm" and arguments[-1] == 65535
    return image.format == "PNG" and ";16" in arguments


def to_eight_bits(image: Image.Image) -> Image.Image:
    """A picture that `is_deep`, scaled to eight bits from the smallest usual range that holds its values."""
    import numpy as np

    if image.mode not in ("RGB", "RGBA"):
        return Image.fromarray(_scale(np.asarray(image)))
    values = _read_colour(image)
    if image.mode == "RGB":
        return Image.fromarray(_scale(values[..., :3]))
    return Image.fromarray(np.dstack([_scale(values[..., :-1]), _scale(values[..., -1])]))  # Alpha has its own range.


def _read_colour(image: Any) -> "Array":
    """All 16 bits of an opened colour file, as (height, width, channels)."""
    import imagecodecs
    import numpy as np

    image.fp.seek(0)
    content = image.fp.read()
    if image.format == "PPM":
        values = np.frombuffer(content, ">u2", 3 * image.width * image.height, image.tile[0].offset)
        return values.reshape(image.height, image.width, 3)
    if image.format == "PNG":
        return imagecodecs.png_decode(content)
    values = imagecodecs.tiff_decode(content)
    return np.moveaxis(values, 0, -1) if image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2 else values


def _scale(stored: "Array") -> "Array":
    import numpy as np

    values = np.nan_to_num(stored.astype(np.float32), posinf=0, neginf=0).clip(min=0)
    peak = float(values.max())
    if peak <= 1 or (stored.dtype.kind == "f" and peak < _FLOAT_OVERSHOOT):
        return np.rint(values * (255 / max(peak, 1))).astype(np.uint8)
    for bits in (10, 12, 14):
        if 255 < peak < 2**bits:  # The top eight bits undo both ways of widening: shifting, and stretching.
            return (values / 2 ** (bits - 8)).astype(np.uint8)
    white = 255 if peak <= 255 else max(peak, 65535)
    return np.rint(values * (255 / white)).astype(np.uint8)
