"""Attributes of an object's parts, as plain arrays: "yellow throat" is a part with a colour, "hooked beak" with a look.

A picture is read in three steps: which regions are on the object, which part each is, and what each part looks like.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, softmax, unit_rows
from vgse.attributes.objects import ObjectFinder
from vgse.regions.colours import COLOURS
from vgse.regions.patches import Patches

PICTURES_AT_ONCE = 32
PART_SHARPNESS, LOOK_SHARPNESS = 14.0, 4.0
HALF_PRESENT = 0.1  # The area, in regions that are surely on the object, at which a part is half present.


@dataclass(frozen=True)
class Objects:
    """The regions' unit `features` (pictures, regions, channels), and how surely each is on the object, from 0 to 1."""

    features: Array
    sureness: Array

    @classmethod
    def of(cls, patches: Patches, finder: ObjectFinder) -> "Objects":
        features = unit_rows(patches.regions.astype(np.float32))
        return cls(features, finder.sureness(patches, features))

    @property
    def means(self) -> Array:
        """Each object's mean feature, as (pictures, channels)."""
        is_on = (self.sureness > 0).astype(np.float32)[:, None]
        return (is_on @ self.features)[:, 0] / np.maximum(is_on.sum(axis=2), 1)


@dataclass(frozen=True)
class Parts:
    """A space that tells where on an object a region is, whatever the object. Each part is one of its `centres`.

    A region's feature loses the `mean`, and `own_share` of what sets its whole object apart from that.
    """

    mean: Array
    own_share: Array
    projection: Array
    centres: Array

    def embed(self, objects: Objects) -> Array:
        """Unit vectors as (pictures, regions, dimensions)."""
        offsets = self.mean + self.own_share * (objects.means - self.mean)
        return unit_rows(objects.features @ self.projection - (offsets @ self.projection)[:, None])


@dataclass(frozen=True)
class FoundParts:
    """The parts of some pictures.

    Attributes:
        winners: Each region's part, or -1 off the object, as (pictures, regions).
        typicality: Its cosine to that part's centre.
        areas: How many regions each part covers, as (pictures, parts). Doubtful ones count in part.
        colours: The share of each of `COLOURS` in each part, as (pictures, parts, colours).
        features: Each part's unit feature, as (pictures, parts, channels).
    """

    winners: Array
    typicality: Array
    areas: Array
    colours: Array
    features: Array

    @classmethod
    def of(cls, patches: Patches, finder: ObjectFinder, parts: Parts) -> "FoundParts":
        found = [vars(cls._of_few(few, finder, parts)) for few in in_batches(patches)]
        return cls(**{name: np.concatenate([arrays[name] for arrays in found]) for name in found[0]})

    @classmethod
    def _of_few(cls, patches: Patches, finder: ObjectFinder, parts: Parts) -> "FoundParts":
        objects = Objects.of(patches, finder)
        cosines, sureness = parts.embed(objects) @ parts.centres.T, objects.sureness
        weights = (softmax(PART_SHARPNESS * cosines) * sureness[..., None] ** 2).mT
        colours = weights @ _own_colours(patches.colours.astype(np.float32), sureness)
        return cls(
            np.where(sureness > 0, cosines.argmax(axis=2), -1).astype(np.int16),
            cosines.max(axis=2),
            weights.sum(axis=2),
            _as_shares(colours),
            unit_rows(weights @ objects.features),
        )

    @property
    def members(self) -> Array:
        """1 where a region belongs to a part and else 0, as (pictures, parts, regions)."""
        return (self.winners[:, None] == np.arange(self.areas.shape[1])[:, None]).astype(np.float32)

    @property
    def presence(self) -> Array:
        """Whether each part is in view, from 0 to 1, as (pictures, parts)."""
        return self.areas / (self.areas + HALF_PRESENT)


@dataclass(frozen=True)
class Looks:
    """For each part, a space of its features and the `centres` of its looks there, as (parts, looks, dimensions)."""

    means: Array
    projections: Array
    centres: Array

    def embed(self, features: Array) -> Array:
        """From (pictures, parts, channels) to unit vectors as (parts, pictures, dimensions)."""
        return unit_rows((features - self.means).swapaxes(0, 1) @ self.projections)

    def shares(self, features: Array) -> Array:
        """How each part divides among its looks, as (pictures, parts, looks)."""
        return softmax(LOOK_SHARPNESS * self.embed(features) @ self.centres.mT).swapaxes(0, 1)


@dataclass(frozen=True)
class PartModel:
    """Attribute `i` is the part `part_of[i]` with the trait `trait_of[i]`: one of `COLOURS`, or past those, a look."""

    finder: ObjectFinder
    parts: Parts
    looks: Looks
    part_of: Array
    trait_of: Array

    @property
    def count(self) -> int:
        return len(self.part_of)

    @property
    def centres(self) -> Array:
        """The looks' centres, which change whenever the attributes do."""
        return self.looks.centres

    @property
    def is_colour(self) -> Array:
        return self.trait_of < len(COLOURS)

    def find(self, patches: Patches) -> FoundParts:
        return FoundParts.of(patches, self.finder, self.parts)

    def traits(self, found: FoundParts) -> Array:
        """The share of each colour in each part, and then of each look, as (pictures, parts, traits)."""
        return np.dstack([found.colours, self.looks.shares(found.features)])

    def strengths(self, found: FoundParts) -> Array:
        """From 0 to 1, as (pictures, attributes): the trait's share of the part, if the part is in view."""
        return (self.traits(found) * found.presence[..., None])[:, self.part_of, self.trait_of]

    def profile(self, patches: Patches) -> Array:
        """The `strengths` of these pictures."""
        return np.concatenate([self.strengths(self.find(few)) for few in in_batches(patches)])

    def assign(self, patches: Patches) -> Array:
        """How each region divides among its part's attributes, as (pictures, regions, attributes).

        A row sums to 1, or to 0 off the object. The colours are the region's own, and the look is its whole part's.
        """
        found = self.find(patches)
        own_colours = patches.colours[:, :, np.minimum(self.trait_of, len(COLOURS) - 1)] / np.float32(255)
        shares = np.where(self.is_colour, own_colours, self.traits(found)[:, None, self.part_of, self.trait_of])
        return _as_shares(shares * (found.winners[..., None] == self.part_of))


def in_batches(patches: Patches) -> Iterator[Patches]:
    """A few pictures at a time, which bounds memory and keeps the arrays in the processor's cache."""
    return (patches[start : start + PICTURES_AT_ONCE] for start in range(0, len(patches), PICTURES_AT_ONCE))


def _own_colours(colours: Array, sureness: Array) -> Array:
    """The regions' colours, with those played down that are commoner behind the object than on it.

    A thin part, such as a leg, shares its regions with the background.
    """
    on, off = (_as_shares(side[:, None].astype(np.float32) @ colours + 25) for side in (sureness > 0.6, sureness == 0))
    return colours * np.where((sureness == 0).any(axis=1)[:, None, None], on / (on + off), 1)


def _as_shares(values: Array) -> Array:
    return values / np.maximum(values.sum(axis=-1, keepdims=True), 1e-12)
