"""Photos with their regions: close-ups, outlines, and the small copies that the page holds."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter
from skimage.measure import find_contours

from vgse.arrays import Array
from vgse.atlas.colours import colour_shares
from vgse.regions.watershed import region_boxes


@dataclass(frozen=True)
class Photo:
    """`mask` is a small square map of region numbers, which stretches over the whole picture."""

    picture: Image.Image
    mask: Array

    def close_up(self, region: int, size: int) -> Image.Image:
        """The region's bounding box, as a square."""
        box = region_boxes(self.mask, self.picture.size)[region]
        return self.picture.resize((size, size), Image.Resampling.BICUBIC, box)

    def outline(self, region: int) -> Array:
        """The corners of a polygon around the region, as (corners, 2): x and y, from 0 to 1."""
        inside = np.pad(uniform_filter((self.mask == region).astype(np.float32), 3), 1)
        line = max(find_contours(inside, inside.max() / 2), key=len)
        return ((line[:: 1 + len(line) // 40, ::-1] - 0.5) / len(self.mask)).clip(0, 1)

    def detail(self, region: int) -> float:
        """The typical change in brightness from one pixel to the next, which is near 0 in a plain or blurred region."""
        size = (2 * len(self.mask),) * 2
        grey = np.asarray(self.picture.convert("L").resize(size, Image.Resampling.BILINEAR), np.float32)
        return float(np.quantile(np.hypot(*np.gradient(grey))[::2, ::2][self.mask == region], 0.75))

    def colours(self, region: int) -> Array:
        """The share of each plain colour in the region."""
        return colour_shares(self.picture.resize(self.mask.shape, Image.Resampling.NEAREST), self.mask == region)


@dataclass(frozen=True)
class Specimen:
    """How a patch looks, or an attribute's typical patches together. See `Photo.detail` and `Photo.colours`."""

    picture: Image.Image
    detail: float
    colours: Array


def mosaic(close_ups: Sequence[Image.Image], cells: int) -> Image.Image:
    """Equal squares laid out as one square of `cells` cells. If there are too few, they repeat."""
    side, size = math.isqrt(cells), close_ups[0].width
    sheet = Image.new("RGB", (side * size, side * size))
    for cell in range(cells):
        sheet.paste(close_ups[cell % len(close_ups)], (cell % side * size, cell // side * size))
    return sheet


def as_webp(picture: Image.Image, side: int) -> str:
    """The picture in base64, no longer than `side`."""
    small, encoded = picture.copy(), io.BytesIO()
    small.thumbnail((side, side), Image.Resampling.BICUBIC)
    small.save(encoded, "WEBP", quality=55, method=2)
    return base64.b64encode(encoded.getvalue()).decode()
