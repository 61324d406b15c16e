"""Drawing a standing bird with given colours and shapes, at a random place, size and pose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from vgse.arrays import Array

Points = Sequence[tuple[float, float]] | Array
Paint = tuple[int, ...]

PICTURE, SHEET = (352, 288), (560, 440)  # The bird is drawn on a sheet of its own, facing right.
FEET = (305, 368)
PAINTS: dict[str, Paint] = {
    "red": (208, 28, 40),
    "orange": (244, 128, 24),
    "yellow": (244, 214, 36),
    "green": (44, 160, 68),
    "blue": (36, 116, 216),
    "purple": (142, 54, 164),
    "white": (244, 244, 242),
    "black": (24, 24, 25),
    "grey": (122, 122, 122),
}
SCENERY = ((150, 178, 128), (172, 200, 224), (206, 190, 158), (96, 124, 92), (196, 204, 176))

BODY = [(345, 105), (285, 150), (215, 205), (175, 270), (225, 316), (310, 335), (400, 290), (440, 205), (430, 130)]
BREAST = [(470, 170), (385, 168), (345, 215), (290, 270), (175, 300), (210, 370), (470, 370)]
WING = [(356, 165), (295, 160), (240, 200), (200, 262), (200, 262), (265, 284), (335, 268), (372, 215)]
TAIL = [(215, 215), (110, 280), (14, 322), (14, 322), (44, 352), (44, 392), (44, 392), (135, 342), (235, 305)]
HEAD = [(318, 125), (330, 66), (390, 46), (446, 72), (462, 125), (440, 180), (380, 192), (330, 175)]
CROWN = [(458, 102), (458, 102), (452, 52), (405, 26), (340, 20), (340, 20), (346, 50), (324, 92), (385, 96)]
BEAKS = {
    "short": [(440, 92), (488, 98), (514, 128), (514, 128), (486, 152), (438, 158)],
    "long": [(440, 98), (515, 100), (556, 148), (556, 148), (505, 138), (440, 150)],
}


class Bird(NamedTuple):
    """The colours of four parts, from `PAINTS`; a "plain" or "barred" wing; and a "short" or "long" beak."""

    crown: str
    breast: str
    wing: str
    tail: str
    pattern: str
    beak: str


def draw_bird(bird: Bird, rng: np.random.Generator) -> Image.Image:
    """The bird, before blurred scenery that says nothing of it."""
    sheet = _shaded(_flat_bird(bird, rng), rng).rotate(rng.uniform(-14, 12), Image.Resampling.BILINEAR)
    scale = rng.uniform(0.34, 0.56)
    size = np.rint(scale * np.array(SHEET)).astype(int)
    corner = (rng.random(2) * (PICTURE - size)).astype(int)
    picture, sheet = _scenery(rng), sheet.resize(tuple(size), Image.Resampling.LANCZOS)
    _draw_shadow(picture, corner + scale * np.array(FEET), scale)
    picture.paste(sheet, tuple(corner), sheet)
    return ImageOps.mirror(picture) if rng.random() < 0.5 else picture


def _flat_bird(bird: Bird, rng: np.random.Generator) -> Image.Image:
    sheet = Image.new("RGBA", SHEET)
    pen, nod, lift = ImageDraw.Draw(sheet), rng.uniform(-0.2, 0.25), rng.uniform(-0.08, 0.12)
    for x in (278, 324):
        pen.line([(x - 8, 310), (x - 10, 342), (x + 4, FEET[1])], PAINTS["black"], 16, "curve")
        pen.line([(x - 14, FEET[1] + 8), (x + 4, FEET[1] - 2), (x + 24, FEET[1] + 8)], PAINTS["black"], 15, "curve")

    wag = rng.uniform(-0.15, 0.3)
    feathers = [_turned([(200, 275), end], (190, 280), wag) for end in [(20, 340), (40, 356), (44, 372)]]
    _fill(sheet, BODY, PAINTS["grey"])
    sheet.paste(PAINTS[bird.breast], mask=ImageChops.darker(_stencil(BODY), _stencil(BREAST)))
    _fill(sheet, _turned(TAIL, (190, 280), wag), PAINTS[bird.tail], feathers, 3)

    if bird.pattern == "barred":
        marks, width = [[(x - 25, 150), (x + 10, 220), (x + 15, 300)] for x in range(204, 360, 34)], 15
    else:
        marks, width = [[(310, y), (200, 262)] for y in (195, 222, 250)], 2
    lines = [_turned(mark, (340, 190), lift) for mark in marks]
    _fill(sheet, _turned(WING, (340, 190), lift), PAINTS[bird.wing], lines, width)

    for shape, colour in [(BEAKS[bird.beak], "black"), (HEAD, "grey"), (CROWN, bird.crown)]:
        _fill(sheet, _turned(shape, (385, 150), nod), PAINTS[colour])
    eye = _turned([(418, 120)], (385, 150), nod)[0]
    for offset, radius, colour in [(0, 13, "white"), (0, 11, "black"), (-3, 3, "white")]:
        pen.circle(tuple(eye + offset), radius, PAINTS[colour])
    return sheet


def _turned(points: Points, pivot: tuple[float, float], angle: float) -> Array:
    cos, sin = np.cos(angle), np.sin(angle)
    return (np.array(points) - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot


def _stencil(corners: Points) -> Image.Image:
    """The mask of a shape whose corners are rounded off. A corner that is given twice stays sharp."""
    points = np.array(corners, float)
    for _ in range(3):
        step = np.roll(points, -1, axis=0) - points
        points = np.stack([points + step / 4, points + 3 * step / 4], axis=1).reshape(-1, 2)
    mask = Image.new("L", SHEET)
    ImageDraw.Draw(mask).polygon(points.ravel().tolist(), 255)
    return mask


def _fill(sheet: Image.Image, shape: Points, paint: Paint, lines: Sequence[Array] = (), width: int = 0) -> None:
    """Paint a shape, with any lines on it in a darker shade of the same colour."""
    layer = Image.new("RGB", SHEET, paint)
    for line in lines:
        ImageDraw.Draw(layer).line(line.ravel().tolist(), tuple(int(0.55 * value) for value in paint), width, "curve")
    sheet.paste(layer, mask=_stencil(shape))


def _shaded(sheet: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The sheet with the grain of feathers, and with light from above."""
    grain = Image.fromarray(rng.normal(0, 0.04, (110, 36)).astype(np.float32)).resize(SHEET, Image.Resampling.BILINEAR)
    light = np.asarray(grain) + np.linspace(1.04, 0.9, SHEET[1], dtype=np.float32)[:, None]
    pixels = np.array(sheet)
    pixels[..., :3] = (pixels[..., :3] * light[..., None]).clip(0, 255)
    return Image.fromarray(pixels)


def _scenery(rng: np.random.Generator) -> Image.Image:
    """Grass, water or sand, out of focus."""
    first, second = rng.choice(SCENERY, 2)
    blend = rng.random((5, 6, 1))
    patches = (blend * first + (1 - blend) * second + rng.normal(0, 9, (5, 6, 1))).clip(0, 255).astype(np.uint8)
    picture = Image.fromarray(patches).resize(PICTURE, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture, "RGBA")
    for centre in rng.random((24, 2)) * PICTURE:
        pen.circle(tuple(centre), rng.uniform(6, 24), (*rng.choice(SCENERY).tolist(), 90))
    return picture.filter(ImageFilter.GaussianBlur(3))


def _draw_shadow(picture: Image.Image, feet: Array, scale: float) -> None:
    mask, reach = Image.new("L", picture.size), scale * np.array([130, 16])
    ImageDraw.Draw(mask).ellipse([*(feet - reach), *(feet + reach)], 45)
    picture.paste(PAINTS["black"], mask=mask.filter(ImageFilter.GaussianBlur(5)))
