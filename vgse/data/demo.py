"""A small drawn data set whose attributes are known, because they were planted."""

import io
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from vgse.arrays import Array
from vgse.errors import InputError
from vgse.files import whole

SIZE = 224
IMAGES_PER_CLASS = 16

COLOURS = {"red": (226, 56, 62), "yellow": (250, 196, 32), "green": (38, 170, 92), "blue": (44, 112, 228)}
TEXTURES = ("plain", "striped", "dotted")
SHAPES = ("circle", "triangle", "star")


@dataclass(frozen=True)
class Demo:
    images: Path  # a folder for each class
    unseen: Path  # classes that are new combinations of the seen classes' attributes
    attributes: Path  # class by planted attribute, 0 or 1


def draw_demo(folder: Path, seed: int = 0) -> Demo:
    """Draw every combination of colour, texture and shape into `folder`. Files that are there already are kept."""
    demo = Demo(folder / "images", folder / "unseen.txt", folder / "attributes.csv")
    classes = list(itertools.product(COLOURS, TEXTURES, SHAPES))
    for label, (colour, texture, shape) in enumerate(classes):
        for number in range(IMAGES_PER_CLASS):
            path = demo.images / f"{colour}_{texture}_{shape}" / f"{number:02d}.jpg"
            if not path.exists():
                encoded = io.BytesIO()
                picture = _draw(colour, texture, shape, np.random.default_rng([seed, label, number]))
                picture.save(encoded, "JPEG", quality=90)
                _write(path, encoded.getvalue())

    # A stride that shares no factor with the number of shapes or textures reaches each attribute about evenly.
    unseen = ["_".join(parts) for parts in classes[1::5]]
    attributes = [*COLOURS, *TEXTURES, *SHAPES]
    rows = [["_".join(parts), *(str(int(attribute in parts)) for attribute in attributes)] for parts in classes]
    table = [",".join(row) for row in [["class", *attributes], *rows]]
    for path, lines in ((demo.unseen, unseen), (demo.attributes, table)):
        if not path.exists():
            _write(path, "".join(f"{line}\n" for line in lines).encode())
    return demo


def _write(path: Path, content: bytes) -> None:
    try:
        with whole(path) as partial:  # An interrupted drawing must not pass for a finished one.
            partial.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot write the demo's files ({error.strerror}).") from error


def _draw(colour: str, texture: str, shape: str, rng: np.random.Generator) -> Image.Image:
    """Five or six objects of one kind, spread out so that most regions of the picture hold one."""
    canvas = _background(rng)
    turn = rng.uniform(0, 2 * np.pi)
    count = rng.integers(4, 6)
    angles = turn + 2 * np.pi * np.arange(count) / count + rng.normal(0, 0.07, count)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    ring *= 70 / np.abs(ring).max(axis=1, keepdims=True) ** 0.7  # Pushed out towards the corners.
    for centre in SIZE / 2 + np.r_[ring, [[0, 0]]] + rng.normal(0, 4, (count + 1, 2)):
        paint = np.clip(np.array(COLOURS[colour]) * rng.uniform(0.88, 1.06) + rng.normal(0, 6, 3), 0, 255)
        _stamp(canvas, centre, rng.uniform(31, 40), rng.uniform(0, 2 * np.pi), paint, texture, shape)
    return canvas


def _background(rng: np.random.Generator) -> Image.Image:
    """Softly lit paper or slate, in a tint that says nothing of the class."""
    level = rng.uniform(40, 75) if rng.random() < 0.3 else rng.uniform(200, 238)
    corners = level + rng.normal(0, 5, 3) + rng.normal(0, 7, (3, 3, 1))
    return Image.fromarray(corners.clip(0, 255).astype(np.uint8)).resize((SIZE, SIZE), Image.Resampling.BILINEAR)


def _stamp(
    canvas: Image.Image, centre: Array, radius: float, angle: float, paint: Array, texture: str, shape: str
) -> None:
    """Paint one object with its shadow. Outlines are signed distances, which give smooth edges at no cost."""
    reach = int(1.32 * radius) + 1
    offsets = np.arange(-reach, reach + 1, dtype=np.float32)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x, y = cos * offsets + sin * offsets[:, None], cos * offsets[:, None] - sin * offsets
    depth = -_outside(shape, x, y, float(radius))
    body = Image.new("RGB", depth.shape, tuple(int(channel) for channel in paint))
    if texture != "plain":
        body.paste((255, 252, 244), mask=_mask(np.minimum(_marks(texture, x, y), depth - 2.5)))
    left, top = (int(value) - reach for value in centre)
    canvas.paste((15, 15, 25), (left + 2, top + 3), _mask(depth / 5, opacity=70))
    canvas.paste(body, (left, top), _mask(depth))


def _mask(depth: Array, opacity: int = 255) -> Image.Image:
    return Image.fromarray(((depth + 0.5).clip(0, 1) * opacity).astype(np.uint8))


def _outside(shape: str, x: Array, y: Array, radius: float) -> Array:
    """How many pixels each point lies outside the shape."""
    distance = np.sqrt(x * x + y * y)
    if shape == "circle":
        return distance - 0.9 * radius
    points, half_tip = (3, np.pi / 6) if shape == "triangle" else (5, np.pi / 7)
    turns = np.arctan2(y, x) * (points / (2 * np.pi))
    from_tip = np.abs(turns - np.rint(turns)) * (2 * np.pi / points)
    return distance * np.sin(from_tip + half_tip) - 1.25 * radius * float(np.sin(half_tip))


def _marks(texture: str, x: Array, y: Array) -> Array:
    """How many pixels each point lies inside a stripe or a dot."""
    across, along = (np.abs(axis - 12 * np.rint(axis / 12)) for axis in (x, y))
    return 2.4 - across if texture == "striped" else 3.2 - np.sqrt(across * across + along * along)
