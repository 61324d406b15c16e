"""The sample of a run with parts, in which each patch is one whole part of one picture."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import ImageColor

from vgse.arrays import Array, class_means, unit_rows
from vgse.atlas.patch_sample import PatchSample, sampled_images
from vgse.atlas.photos import Photo
from vgse.attributes import quality
from vgse.attributes.head import Head
from vgse.attributes.parts import PartModel
from vgse.regions.colours import COLOURS, lab
from vgse.regions.patches import Patches
from vgse.store.reader import StoredRun

MOST_PICTURES = 3000
IN_VIEW = 0.5  # The least area, in regions that are surely on the object.
LEAST_COLOUR = 1 / 3  # of a part's pixels, for it to be an example of that colour
CLEARNESS_WEIGHT, CLAIM_WEIGHT, CUT_OFF_COST = 0.7, 0.4, 0.5
BACKDROP_COST = 0.8  # for a colour that the whole background has too
TONE_COST = 1 / 100  # for each unit in CIELAB between a part's mean colour and the swatch
SWATCHES = {  # A good example of each colour.
    **{"black": "#161616", "grey": "#858585", "white": "#f4f4f0", "buff": "#d9bd8c", "brown": "#7a4e2a"},
    **{"red": "#c8261f", "orange": "#ec821e", "yellow": "#efd025", "olive": "#80802c", "green": "#3f9a3e"},
    **{"blue": "#3468c8", "purple": "#8046a8", "pink": "#ee90b4"},
}


@dataclass(frozen=True)
class PartSample(PatchSample):
    """`regions` counts the parts. A part in view belongs to its likeliest look, and to its one or two main colours.

    Attributes:
        claims: As from `claimed_colours`, for the run's own head. Another head's attributes have no names.
        clearness: How well each part shows, from 0 if it is out of view to 1, as (images, parts).
        usualness: How like its class's each image's proportions of parts are, from 0 to 1. An odd pose gets little.
        colours: The share of each of `COLOURS` in each patch.
        strengths: The images' attributes, as (images, attributes).
    """

    head: PartModel
    claims: Array
    clearness: Array
    usualness: Array
    colours: Array
    strengths: Array

    REPEAT_COST: ClassVar[float] = 0.12
    REUSE_BONUS: ClassVar[float] = 0.05
    MOST_PHOTOS: ClassVar[float] = 900

    @staticmethod
    def under(run: StoredRun, model: PartModel) -> "PartSample":
        """A patch is as typical as its part is clear, and as it is near its look's centre or pure in its colour."""
        images = sampled_images(run, MOST_PICTURES)
        chunks = [_measure(model, patches) for patches in run.patch_chunks(images["key"].tolist())]
        columns = map(np.concatenate, zip(*chunks, strict=True))
        points, colours, behind, tones, areas, fits, strengths, region_winners = columns
        clearness = np.sqrt(_against_usual(areas, areas > 0)) * _against_usual(fits, areas > 0)
        likeness = np.einsum("ipd,pld->ipl", points, model.looks.centres)
        main = np.argsort(-colours, axis=2)[..., :2]
        shares = np.take_along_axis(colours, main, axis=2)
        traits = np.dstack([len(COLOURS) + likeness.argmax(axis=2), main])
        is_member = np.dstack([areas > 0, (areas > 0)[..., None] & (shares >= LEAST_COLOUR)])
        parts = areas.shape[1]
        winners = quality.attribute_numbers(model, np.where(is_member, np.arange(parts)[:, None], -1), traits)
        swatches = lab(np.array([ImageColor.getrgb(SWATCHES[name]) for name in COLOURS], np.uint8))
        purity = shares - TONE_COST * np.linalg.norm(tones[:, :, None] - swatches[main], axis=3)
        purity -= BACKDROP_COST * np.take_along_axis(behind, main, axis=2)
        typicality = np.dstack([likeness.max(axis=2), purity]) + CLEARNESS_WEIGHT * clearness[..., None]
        points, winners, typicality, colours = map(np.concatenate, (points, winners, typicality, colours))
        claims = claimed_colours(run) if model is run.head else np.zeros((model.count, len(COLOURS)), bool)
        labels, proportions = np.maximum(images["label"].to_numpy(), 0), unit_rows(np.sqrt(areas))
        usualness = (proportions * unit_rows(class_means(proportions, labels, labels.max() + 1))[labels]).sum(
            axis=1
        ) ** 8
        own = claims, clearness, usualness, colours, strengths
        return PartSample(model, images, parts, points, winners, typicality, region_winners, *own)

    @property
    def merit_for_showing(self) -> Array:
        """A patch gains by the colours that are in its attribute's name."""
        return self.typicality + CLAIM_WEIGHT * (self.claims[self.winners] * self.colours[:, None]).sum(axis=2)

    @property
    def map_points(self) -> Array:
        """Each part makes an island, which its looks and colours divide."""
        parts = np.tile(self.head.parts.centres, (len(self.images), 1))
        return unit_rows(np.hstack([2 * parts, self.points, 0.6 * np.sqrt(self.colours)], dtype=np.float32))

    def shows(self, attribute: int, photo: Photo, region: int) -> bool:
        return shows_claims(photo, region, self.claims[attribute])

    def overview(self, count: int) -> Array:
        """The positions of images of different classes that show the usual parts clearly, and the rare ones little."""
        labels, chosen = self.images["label"].to_numpy(), list[int]()
        is_in_view = self.clearness > 0
        needs = is_in_view.mean(axis=0)
        worth = self.usualness / (1 + is_in_view @ (1 - needs) ** 4)
        for _ in range(min(count, len(labels))):
            chosen.append(best := int((worth * (1e-6 + self.clearness**2 @ needs)).argmax()))
            needs *= 1 - 0.4 * self.clearness[best]
            worth[labels == labels[best]] *= 0.5
            worth[best] = 0
        return np.array(chosen, int)


def sample_of(run: StoredRun, head: Head | PartModel) -> PatchSample:
    """The sample for either kind of head."""
    return PartSample.under(run, head) if isinstance(head, PartModel) else PatchSample.of(run, head)


def claimed_colours(run: StoredRun) -> Array:
    """Which of `COLOURS` each attribute's name gives its part, as (attributes, colours)."""
    names, model = run.model_names, run.part_model
    words = [
        name.replace(names.parts[part], "").split() for name, part in zip(names.attributes, model.part_of, strict=True)
    ]
    return np.array([[colour in own for colour in COLOURS] for own in words])


def shows_claims(photo: Photo, part: int, claims: Array) -> bool:
    """Whether the part can be outlined in the photo, and the pixels inside have any colours that `claims` marks."""
    return photo.has(part) and bool(not claims.any() or photo.colours(part) @ claims >= LEAST_COLOUR)


def _measure(model: PartModel, patches: Patches) -> tuple[Array, ...]:
    """The parts' look vectors and colours, the background's colours, the parts' mean tones, areas and fits, and then
    the pictures' and the regions' attributes.

    The area is 0 out of view. A part fits well if its regions are near its centre and one another, and clear of the
    frame's edge.
    """
    found = model.find(patches)
    inside = (found.winners[:, None] == np.arange(len(model.parts.centres))[:, None]).astype(np.float32)
    means = inside / np.maximum(inside.sum(axis=2, keepdims=True), 1)
    places = patches.places.astype(np.float32)
    scatter = (means @ places**2 - (means @ places) ** 2).sum(axis=2).clip(0) * inside.shape[2]  # in regions' areas
    tightness = ((inside.sum(axis=2) + 3) / (6 * scatter + 3)).clip(max=1)  # 1 for a square or a disc
    is_outermost = (np.abs(places - 0.5) > 0.5 - inside.shape[2] ** -0.5).any(axis=2, keepdims=True)
    is_off = (found.winners[:, None] < 0).astype(np.float32)
    at_edge = (means @ is_outermost)[..., 0]
    return (
        model.looks.embed(found.features).swapaxes(0, 1),
        np.minimum(found.colours, means @ patches.colours / 255),  # Both what the model counts and what one sees.
        is_off @ patches.colours / np.maximum(255 * is_off.sum(axis=2, keepdims=True), 1),
        means @ patches.tones[..., :3].astype(np.float32),
        found.areas * (inside.any(axis=2) & (found.areas >= IN_VIEW)),
        (means @ found.typicality[..., None])[..., 0] * tightness**0.25 * (1 - CUT_OFF_COST * at_edge),
        model.strengths(found),
        quality.region_attributes(model, patches, found).astype(np.int16),
    )


def _against_usual(values: Array, in_view: Array) -> Array:
    """Values as (images, parts), as shares of each part's upper quartile where it is in view, from 0 to 1."""
    usual = [np.quantile(own[rows], 0.75) if rows.any() else 1 for own, rows in zip(values.T, in_view.T, strict=True)]
    return (in_view * values / np.maximum(usual, 1e-6)).clip(0, 1)
