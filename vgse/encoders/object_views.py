"""Describing the object in a picture: a first look to find it, and a second at its box if it is small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vgse.arrays import Array, unit_rows
from vgse.data.images import ImageSource, open_image
from vgse.encoders.runtime import Backbone
from vgse.encoders.spec import REGION_LAYER_WEIGHT
from vgse.regions import masks, objects
from vgse.regions.colours import COLOURS, colour_numbers, lab


@dataclass(frozen=True)
class Subject:
    """A picture's `source` and `shape` (width, height), and the network's input and the mask for the whole of it.

    `outline` is the user's map over the picture, if any: 1 on the object, -1 off it, and 0 where it may be.
    """

    source: ImageSource
    shape: tuple[int, int]
    pixels: Array
    mask: Array
    outline: Array | None = None


@dataclass(frozen=True)
class _View:
    """What the network made of the `pixels` in a `box`: the image feature, its map, and the map's objectness."""

    box: Array
    pixels: Array
    image: Array
    cells: Array
    scores: Array


def describe_objects(
    subjects: Sequence[Subject], backbone: Backbone, segment: Callable[[Image.Image], Array]
) -> list[tuple[Array, dict[str, Array]]]:
    """Each picture's image feature, and its row of each array in `Patches`. `segment` cuts a picture into regions."""
    views = _look(subjects, [_first_box(subject) for subject in subjects], backbone)
    boxes = {
        number: objects.second_look(objects.object_box(view.scores, view.pixels), subject.shape)
        for number, (subject, view) in enumerate(zip(subjects, views, strict=True))
        if subject.outline is None
    }
    if small := {number: box for number, box in boxes.items() if not _is_whole(box)}:
        closer = _look([subjects[number] for number in small], list(small.values()), backbone)
        for number, view in zip(small, closer, strict=True):
            views[number] = view
    return [
        _described(view, subject.mask if _is_whole(view.box) else segment(Image.fromarray(view.pixels)), subject)
        for subject, view in zip(subjects, views, strict=True)
    ]


def _is_whole(box: Array) -> bool:
    return tuple(box) == masks.WHOLE


def _first_box(subject: Subject) -> Array:
    if subject.outline is None:
        return np.array(masks.WHOLE)
    return objects.second_look(masks.bounding_box(subject.outline >= 0), subject.shape)


def _look(subjects: Sequence[Subject], boxes: Sequence[Array], backbone: Backbone) -> list[_View]:
    def inside(subject: Subject, box: Array) -> Array:
        if _is_whole(box):
            return subject.pixels
        photo = open_image(subject.source, int(backbone.info.size / (box[2:] - box[:2]).min()))
        return np.asarray(masks.crop(photo, box, backbone.info.size, backbone.info.resample))

    pixels = list(map(inside, subjects, boxes))
    return [
        _View(box, seen, image, cells, objects.objectness(cells, attention))
        for box, seen, image, cells, attention in zip(boxes, pixels, *backbone(np.stack(pixels)), strict=True)
    ]


def _described(view: _View, mask: Array, subject: Subject) -> tuple[Array, dict[str, Array]]:
    shares = masks.cell_shares(mask, *view.scores.shape)
    features = unit_rows(shares @ view.cells.reshape(shares.shape[1], -1).astype(np.float32))
    scores, places, given = shares @ view.scores.ravel(), masks.region_places(mask), _given(subject, view.box, mask)
    fine = masks.resized(mask, *view.pixels.shape[:2])
    colours = masks.region_shares(fine, colour_numbers(view.pixels), len(COLOURS))

    is_on = np.where(given != 0, given > 0, scores > 0)
    mean = unit_rows(features[is_on if is_on.any() else given >= given.max()].mean(axis=0))
    return np.r_[view.image, REGION_LAYER_WEIGHT * mean].astype(np.float16), {
        "regions": np.rint(127 * features / np.abs(features).max(axis=1, keepdims=True).clip(1e-12)).astype(np.int8),
        "colours": np.rint(255 * colours).astype(np.uint8),
        "objectness": scores.astype(np.float16),
        "tones": _tones(view, mask).astype(np.float16),
        "given": given,
        "places": places.astype(np.float16),
        "box": view.box.astype(np.float32),
        "box_mask": mask,
    }


def _tones(view: _View, mask: Array) -> Array:
    """Each region's mean colour in CIELAB, and the spread of its lightness."""
    values = lab(np.asarray(Image.fromarray(view.pixels).resize(mask.shape[::-1], Image.Resampling.BOX)))
    means = masks.region_means(mask, np.dstack([values, values[..., 0] ** 2]))
    return np.c_[means[:, :3], np.sqrt((means[:, 3] - means[:, 0] ** 2).clip(0))]


def _given(subject: Subject, box: Array, mask: Array) -> Array:
    """What the user's outline says of most of each region."""
    if subject.outline is None:
        return np.zeros(int(mask.max()) + 1, np.int8)
    outline = Image.fromarray((subject.outline + 1).astype(np.uint8))
    inside = np.asarray(masks.crop(outline, box, len(mask), Image.Resampling.NEAREST))
    return (masks.region_shares(mask, inside, 3).argmax(axis=1) - 1).astype(np.int8)
