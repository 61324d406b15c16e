"""A run's attributes, as they show on a bounded sample of its training images."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.photos import Photo
from vgse.attributes import quality
from vgse.attributes.head import Head
from vgse.attributes.parts import PartModel
from vgse.store.reader import StoredRun
from vgse.store.types import attribute_columns

MOST_PATCHES = 120_000
CHUNK = 4096
CANDIDATES = 400  # of an attribute's best patches, that its typical ones are chosen from


def sampled_images(run: StoredRun, most: int) -> pd.DataFrame:
    """Up to `most` training images, and the same ones for every head of a run."""
    images = run.images("train")
    return images.iloc[np.sort(np.random.default_rng(0).permutation(len(images))[:most])]


@dataclass(frozen=True)
class PatchSample:
    """Patch `p` is region `p % regions` of the image at position `p // regions` in `images`.

    Attributes:
        points: Each patch's unit vector.
        winners: The attributes that it belongs to, as (patches, places). An empty place holds -1.
        typicality: How good an example of each of those it is.
        region_winners: The attributes of the images' regions, as (images, regions, places).
    """

    head: Head | PartModel
    images: pd.DataFrame
    regions: int
    points: Array
    winners: Array
    typicality: Array
    region_winners: Array

    REPEAT_COST: ClassVar[float] = 0.025
    REUSE_BONUS: ClassVar[float] = 0.0
    MOST_PHOTOS: ClassVar[float] = np.inf

    @staticmethod
    def of(run: StoredRun, head: Head) -> "PatchSample":
        """Each patch belongs to its likeliest attribute, and is as typical as it is near that one's centre."""
        regions = run.regions_per_image
        images = sampled_images(run, MOST_PATCHES // regions)
        points = np.concatenate([head.embed(chunk.regions) for chunk in run.patch_chunks(images["key"].tolist())])
        points = points.reshape(-1, points.shape[2])
        winners = np.concatenate(
            [(points[start : start + CHUNK] @ head.centres.T).argmax(axis=1) for start in range(0, len(points), CHUNK)]
        )
        typicality = (points * head.centres[winners]).sum(axis=1, keepdims=True)
        return PatchSample(head, images, regions, points, winners[:, None], typicality, winners.reshape(-1, regions, 1))

    @property
    def count(self) -> int:
        return self.head.count

    @property
    def patch_images(self) -> Array:
        return np.arange(len(self.winners)) // self.regions

    @property
    def map_points(self) -> Array:
        """The patches' vectors for the map."""
        return self.points

    @property
    def merit_for_showing(self) -> Array:
        """What `typical` goes by, in the shape of `typicality`."""
        return self.typicality

    def place(self, patch: int) -> tuple[int, int]:
        """A patch's row in the run's image table, and its region there."""
        return int(self.images.index[patch // self.regions]), int(patch % self.regions)

    def shows(self, attribute: int, photo: Photo, region: int) -> bool:
        """Whether a region of a photo, as it is drawn, will do as an example of its attribute."""
        return photo.has(region)

    def class_counts(self) -> Array:
        """Regions, as (attributes, classes). Images without classes count as one class."""
        labels, is_member = np.maximum(self.images["label"].to_numpy(), 0), self.region_winners >= 0
        shape = (self.count, labels.max() + 1)
        return quality.cross_counts(self.region_winners[is_member], labels[np.nonzero(is_member)[0]], shape)

    def members(self, most: int, merit: Array | None = None) -> list[Array]:
        """Up to `most` patches of each attribute, from different images: the most typical, or by another `merit`."""
        return [group // self.winners.shape[1] for group in self._memberships(most, merit)]

    def _memberships(self, most: int, merit: Array | None = None) -> list[Array]:
        """As `members`, but as positions in the flattened `winners`."""
        places, merit = np.flatnonzero(self.winners >= 0), self.typicality if merit is None else merit
        images = places // (self.winners.shape[1] * self.regions)
        groups = quality.members(self.winners.ravel()[places], merit.ravel()[places], images, self.count, most)
        return [places[group] for group in groups]

    def typical(self, most: int) -> list[Array]:
        """Each attribute's most typical patches, from different images, for showing.

        A patch loses a little for each better one of its class, so that what classes share can be seen. It may gain a
        little if its photo is shown anyway, and once `MOST_PHOTOS` are, only an attribute's first may bring another.
        """
        showing, labels = self.merit_for_showing, self.images["label"].to_numpy()
        groups = self._memberships(CANDIDATES, showing)
        merits = [showing.ravel()[group] for group in groups]
        patches = [group // self.winners.shape[1] for group in groups]
        is_shown, chosen = np.zeros(len(labels), bool), [list[int]() for _ in groups]
        for _ in range(most):
            for own, merit, taken in zip(patches, merits, chosen, strict=True):
                images, may_add = own // self.regions, not taken or is_shown.sum() < self.MOST_PHOTOS
                scores = merit + np.where(is_shown[images], self.REUSE_BONUS, 0 if may_add else -np.inf)
                if np.isfinite(scores).any():
                    best = scores.argmax()
                    taken.append(own[best])
                    is_shown[images[best]], merit[best] = True, -np.inf
                    merit -= self.REPEAT_COST * (labels[images] == labels[images[best]])
        return [np.array(taken, int) for taken in chosen]


def quality_table(run: StoredRun, sample: PatchSample, others: list[Array]) -> pd.DataFrame:
    """Attributes by share, coherence, stability and, where there are classes, classes and top_class_share.

    `others` has the `region_winners` under other heads.
    """
    counts, is_member = sample.class_counts(), sample.winners >= 0
    columns = {
        "share": counts.sum(axis=1) / (sample.region_winners[..., 0] >= 0).sum(),
        "coherence": quality.coherence(sample.points[np.nonzero(is_member)[0]], sample.winners[is_member], len(counts)),
        "stability": quality.stability(sample.region_winners, others, sample.count),
    }
    if run.names:
        columns["top_class_share"], columns["classes"] = quality.sharing(counts)
    return pd.DataFrame(columns, pd.Index(attribute_columns(sample.count), name="attribute"))
