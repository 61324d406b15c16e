"""Photos with their regions: close-ups, outlines, and the small copies that the page holds."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.ndimage import binary_fill_holes, distance_transform_edt, gaussian_filter
from skimage.measure import find_contours

from vgse.arrays import Array
from vgse.regions.colours import COLOURS, colour_numbers
from vgse.regions.masks import bounding_box, crop, resized

SMALL_HOLES = 0.25  # of a region's area
MOST_CORNERS = 40
SHRINKING, LEAST_SIDE = 0.92, 32


@dataclass(frozen=True)
class Photo:
    """`mask` is a small square map of region numbers, which stretches over the whole picture."""

    picture: Image.Image
    mask: Array

    def has(self, region: int) -> bool:
        return bool((self.mask == region).any())

    def inside(self, region: int) -> Array:
        """What the region's outline encloses in the mask: the region, and its holes if they are small."""
        own = self.mask == region
        filled = binary_fill_holes(own)
        return filled if filled.sum() <= (1 + SMALL_HOLES) * own.sum() else own

    def close_up(self, region: int, size: int) -> Image.Image:
        """The region's bounding box, as a square."""
        return crop(self.picture, bounding_box(self.mask == region), size, Image.Resampling.BICUBIC)

    def surroundings(self, region: int, room: float = 1.4, least: float = 0.3) -> Array:
        """A box that is square in the picture and `room` times the region, and at least `least` of the picture."""
        size, box = np.array(self.picture.size), bounding_box(self.mask == region)
        side = np.clip(room * ((box[2:] - box[:2]) * size).max(), least * size.min(), size.min())
        corner = np.clip((box[:2] + box[2:] - side / size) / 2, 0, 1 - side / size)
        return np.r_[corner, corner + side / size].clip(0, 1)

    def outline(self, region: int) -> list[Array]:
        """Rings around the region's pieces and holes, each as (corners, 2): x and y, from 0 to 1."""
        inside = np.pad(gaussian_filter(self.inside(region).astype(np.float32), 0.9), 1)
        lines = [line[:-1] for line in find_contours(inside, inside.max() / 2)]
        longest = max(map(len, lines))
        step = max(1 + (longest > 16), -(-longest // MOST_CORNERS))
        rings = [line[::step, ::-1] for line in lines if len(line) >= longest / 5]
        return [((ring - 0.5) / len(self.mask)).clip(0, 1) for ring in rings]

    def middle(self, region: int) -> Array:
        """The point that is deepest in the region, as x and y from 0 to 1."""
        depth = distance_transform_edt(np.pad(self.mask == region, 1))[1:-1, 1:-1]
        return (np.array(np.unravel_index(depth.argmax(), depth.shape))[::-1] + 0.5) / len(self.mask)

    def detail(self, region: int) -> float:
        """The typical change in brightness from one pixel to the next, which is near 0 in a plain or blurred region."""
        size = (2 * len(self.mask),) * 2
        grey = np.asarray(self.picture.convert("L").resize(size, Image.Resampling.BILINEAR), np.float32)
        return float(np.quantile(np.hypot(*np.gradient(grey))[::2, ::2][self.mask == region], 0.75))

    def colours(self, region: int) -> Array:
        """The share of each of `COLOURS` inside the region's outline."""
        side = 2 * len(self.mask)
        pixels = np.asarray(self.picture.resize((side, side), Image.Resampling.NEAREST))
        numbers = colour_numbers(pixels[resized(self.inside(region), side, side)])
        return np.bincount(numbers, minlength=len(COLOURS)) / len(numbers)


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


def as_webp(picture: Image.Image, side: int, most_bytes: int) -> str:
    """The picture in base64, no longer than `side`, and smaller still if that takes over `most_bytes`."""
    while True:
        small, encoded = picture.copy(), io.BytesIO()
        small.thumbnail((side, side), Image.Resampling.BICUBIC)
        small.save(encoded, "WEBP", quality=60, method=2)
        if encoded.tell() <= most_bytes or side <= LEAST_SIDE:
            return base64.b64encode(encoded.getvalue()).decode()
        side = int(SHRINKING * max(small.size) * math.sqrt(most_bytes / encoded.tell()))
