"""Scattered shapes of a planted colour, texture and outline: a data set that a tiny network tells apart."""

import itertools

import numpy as np
from PIL import Image

SIZE = 224
IMAGES_PER_CLASS = 16

COLOURS = {"red": (226, 56, 62), "yellow": (250, 196, 32), "green": (38, 170, 92), "blue": (44, 112, 228)}
TEXTURES = ("plain", "striped", "dotted")
SHAPES = ("circle", "triangle", "star")


def draw_shapes(folder):
    """Draw every combination into `folder`/images, with the table `attributes.csv` beside it."""
    attributes = [*COLOURS, *TEXTURES, *SHAPES]
    rows = [["class", *attributes]]
    for label, parts in enumerate(itertools.product(COLOURS, TEXTURES, SHAPES)):
        (own := folder / "images" / "_".join(parts)).mkdir(parents=True)
        rows.append([own.name, *(str(int(attribute in parts)) for attribute in attributes)])
        for number in range(IMAGES_PER_CLASS):
            _draw(*parts, np.random.default_rng([0, label, number])).save(own / f"{number:02d}.jpg", quality=90)
    (folder / "attributes.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    return folder / "images"


def _draw(colour, texture, shape, rng):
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


def _background(rng):
    """Softly lit paper or slate, in a tint that says nothing of the class."""
    level = rng.uniform(40, 75) if rng.random() < 0.3 else rng.uniform(200, 238)
    corners = level + rng.normal(0, 5, 3) + rng.normal(0, 7, (3, 3, 1))
    return Image.fromarray(corners.clip(0, 255).astype(np.uint8)).resize((SIZE, SIZE), Image.Resampling.BILINEAR)


def _stamp(canvas, centre, radius, angle, paint, texture, shape):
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


def _mask(depth, opacity=255):
    return Image.fromarray(((depth + 0.5).clip(0, 1) * opacity).astype(np.uint8))


def _outside(shape, x, y, radius):
    """How many pixels each point lies outside the shape."""
    distance = np.sqrt(x * x + y * y)
    if shape == "circle":
        return distance - 0.9 * radius
    points, half_tip = (3, np.pi / 6) if shape == "triangle" else (5, np.pi / 7)
    turns = np.arctan2(y, x) * (points / (2 * np.pi))
    from_tip = np.abs(turns - np.rint(turns)) * (2 * np.pi / points)
    return distance * np.sin(from_tip + half_tip) - 1.25 * radius * float(np.sin(half_tip))


def _marks(texture, x, y):
    """How many pixels each point lies inside a stripe or a dot."""
    across, along = (np.abs(axis - 12 * np.rint(axis / 12)) for axis in (x, y))
    return 2.4 - across if texture == "striped" else 3.2 - np.sqrt(across * across + along * along)
