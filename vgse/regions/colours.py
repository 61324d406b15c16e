"""Plain colour names for pixels, by their lightness, chroma and hue in CIELAB."""

import functools

import numpy as np
from skimage.color import rgb2lab

from vgse.arrays import Array

COLOURS = (
    *("black", "grey", "white", "buff", "brown", "red", "orange"),
    *("yellow", "olive", "green", "blue", "purple", "pink"),
)
LEVELS = 32  # of each channel, in the table that pixels are looked up in


def colour_numbers(pixels: Array) -> Array:
    """Each pixel's place in `COLOURS`, for uint8 RGB pixels as (..., 3)."""
    return _tables()[0][_table_rows(pixels)]


def lab(pixels: Array) -> Array:
    """Approximate CIELAB values as (..., 3), for uint8 RGB pixels as (..., 3)."""
    return _tables()[1][_table_rows(pixels)]


def _table_rows(pixels: Array) -> Array:
    levels = (pixels // (256 // LEVELS)).astype(np.intp)
    return (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]


@functools.cache
def _tables() -> tuple[Array, Array]:
    """The colour number and the CIELAB value of every combination of levels."""
    steps = ((np.arange(LEVELS) + 0.5) / LEVELS).astype(np.float32)
    values = rgb2lab(np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), axis=-1)).reshape(-1, 3)
    light, a, b = values.T
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360

    def between(low: float, high: float) -> Array:
        return (hue - low) % 360 < (high - low) % 360

    # Shade is lit by the sky, so a bluish grey is still grey. A light colour needs more chroma to show.
    is_cool = between(200, 310)
    is_neutral = chroma < 11 + np.where(is_cool, 7, (light - 65).clip(0, 30) / 4)
    rules = {  # The first that holds gives the name.
        "black": (light < 10) | ((light < 26) & (chroma < np.where(is_cool, 18, 12))),
        "white": is_neutral & (light > 64),
        "grey": is_neutral,
        "blue": between(195, 300) | (between(300, 309) & (chroma > 70)),
        "pink": (between(322, 35) & (light > 60)) | (between(335, 8) & (light > 42)),
        "purple": between(300, 355),
        "red": (between(355, 42) & (chroma > 28)) | (between(42, 47) & (chroma > 65)),
        "orange": between(42, 76) & (chroma > 45) & (light > 45),
        "yellow": between(76, 108) & (chroma > 35) & (light > 54),
        "green": between(112, 195) | (between(108, 112) & (chroma > 35)),
        "buff": light > 55,
        "olive": between(88, 112),
    }
    numbers = np.select(list(rules.values()), [COLOURS.index(name) for name in rules], COLOURS.index("brown"))
    return numbers.astype(np.uint8), values
