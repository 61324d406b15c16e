"""A run's attributes, as they show on a bounded sample of its training images."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.attributes import quality
from vgse.attributes.head import Head
from vgse.store.reader import StoredRun
from vgse.store.types import attribute_columns

MOST_PATCHES = 120_000
CHUNK = 4096
REPEAT_COST = 0.025


@dataclass(frozen=True)
class PatchSample:
    """Patch `p` is region `p % regions` of the image at position `p // regions` in `images`.

    Each patch has its unit vector in `points`, its attribute in `winners`, and its cosine to that one in `typicality`.
    """

    images: pd.DataFrame
    regions: int
    count: int
    points: Array
    winners: Array
    typicality: Array

    @classmethod
    def of(cls, run: StoredRun, head: Head) -> "PatchSample":
        """The same images for every head of a run."""
        images, regions = run.images("train"), run.regions_per_image
        images = images.iloc[np.sort(np.random.default_rng(0).permutation(len(images))[: MOST_PATCHES // regions])]
        points = np.concatenate([head.embed(chunk.regions) for chunk in run.patch_chunks(images["key"].tolist())])
        points = points.reshape(-1, points.shape[2])
        winners = np.concatenate(
            [(points[start : start + CHUNK] @ head.centres.T).argmax(axis=1) for start in range(0, len(points), CHUNK)]
        )
        typicality = (points * head.centres[winners]).sum(axis=1)
        return cls(images, regions, len(head.centres), points, winners, typicality)

    @property
    def patch_images(self) -> Array:
        return np.arange(len(self.winners)) // self.regions

    @property
    def patch_labels(self) -> Array:
        return self.images["label"].to_numpy()[self.patch_images]

    def class_counts(self) -> Array:
        """Patches, as (attributes, classes). Images without classes count as one class."""
        labels = np.maximum(self.patch_labels, 0)
        return quality.cross_counts(self.winners, labels, (self.count, labels.max() + 1))

    def typical(self, most: int) -> list[Array]:
        """Each attribute's most typical patches, from different images, for showing.

        A patch loses a little for each better one of its class, so that what classes share can be seen.
        """
        by_class = pd.Series(self.typicality).groupby([self.winners, self.patch_labels])
        merit = self.typicality - REPEAT_COST * by_class.rank(method="first", ascending=False).to_numpy()
        return quality.members(self.winners, merit, self.patch_images, self.count, most)


def quality_table(run: StoredRun, sample: PatchSample, other_heads: list[Head]) -> pd.DataFrame:
    """Attributes by share, coherence, stability and, where there are classes, classes and top_class_share."""
    others = [PatchSample.of(run, head).winners for head in other_heads]
    columns = {
        "share": np.bincount(sample.winners, minlength=sample.count) / len(sample.winners),
        "coherence": quality.coherence(sample.points, sample.winners, sample.count),
        "stability": quality.stability(sample.winners, others, sample.count),
    }
    if run.names:
        columns["top_class_share"], columns["classes"] = quality.sharing(sample.class_counts())
    return pd.DataFrame(columns, pd.Index(attribute_columns(sample.count), name="attribute"))
