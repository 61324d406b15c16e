"""Plain colour names for pixels. They keep a name from claiming a colour that its patches do not have."""

import numpy as np
from PIL import Image

from vgse.arrays import Array

HUES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")
NEUTRALS = ("black", "white", "grey")
COLOURS = HUES + NEUTRALS
LEAST_HUE, LEAST_NEUTRAL = 0.2, 0.5  # Shares of the pixels. Shadows and backdrops put some neutral in any patch.


def colour_shares(picture: Image.Image, inside: Array) -> Array:
    """The share of each of `COLOURS` among the pixels that the mask `inside` marks."""
    hue, saturation, value = (np.asarray(picture.convert("HSV"))[inside] * np.array([360, 1, 1]) / 255).T
    is_red = (hue < 14) | (hue >= 342)
    rules = {
        "black": value < 0.18,
        "white": (saturation < 0.15) & (value > 0.75),
        "grey": (saturation < 0.15) | (saturation * value < 0.11),
        "pink": (is_red & (saturation < 0.5) & (value > 0.6)) | ((hue >= 308) & (hue < 342)),
        "red": is_red & (saturation >= 0.5),
        "brown": is_red | ((hue < 42) & (saturation * value < 0.52)),
        "orange": hue < 40,
        "yellow": hue < 66,
        "green": hue < 172,
        "blue": hue < 250,
    }
    named = np.select(list(rules.values()), [COLOURS.index(name) for name in rules], COLOURS.index("purple"))
    return np.bincount(named, minlength=len(COLOURS)) / len(named)


def borne_out(shares: Array) -> list[str]:
    """The colours that cover enough of an attribute's patches to name it. Hues come before neutrals."""
    found = dict(zip(COLOURS, shares, strict=True))
    return [name for name in HUES if found[name] >= LEAST_HUE] or [
        name for name in NEUTRALS if found[name] >= LEAST_NEUTRAL
    ]
