"""All that is known about the classes before any image is seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, unit_rows

LEAST_WEIGHT = 1e-6


@dataclass(frozen=True)
class Knowledge:
    """For each source, `vectors` as (classes, dimensions), with zero rows for the classes that it does not cover.

    `anchors` has a direction for each class in the backbone's last layer: from the ImageNet classes, one table for each
    source, or one table from the backbone's own text tower. It is empty when there are neither.
    """

    vectors: list[Array]
    anchors: list[Array]
    anchors_from_text: Array

    def subset(self, classes: Array) -> "Knowledge":
        vectors, anchors = ([table[classes] for table in tables] for tables in (self.vectors, self.anchors))
        return Knowledge(vectors, anchors, self.anchors_from_text)

    @property
    def covered(self) -> Array:
        """Whether each source knows each class, as (classes, sources)."""
        return np.column_stack([table.any(axis=1) for table in self.vectors])

    def joined(self, weights: Sequence[float] | Array | None = None, around: Array | None = None) -> Array:
        """The sources side by side as unit rows, so that a dot product is the weighted mean of their cosines.

        With the class mask `around`, each source is first centred on those classes.
        """
        parts = []
        for table, weight in zip(self.vectors, np.ones(len(self.vectors)) if weights is None else weights, strict=True):
            covered = table.any(axis=1, keepdims=True)
            if around is not None and (chosen := covered.ravel() & around).any():
                table = unit_rows(table - table[chosen].mean(axis=0)) * covered
            parts.append(np.float32(weight**0.5) * table)
        return unit_rows(np.hstack(parts))

    def by_coverage(self, weights: Sequence[float], targets: Array) -> Iterator[tuple[Array, Array]]:
        """The `targets` in groups that the same sources cover, each with `weights` shared out among those sources.

        So a source that validation gave no weight still speaks for the classes that no other source covers.
        """
        covered = self.covered
        for pattern in np.unique(covered[targets & covered.any(axis=1)], axis=0):
            chosen = pattern * np.asarray(weights)
            yield targets & (covered == pattern).all(axis=1), chosen if chosen.any() else pattern.astype(float)

    def anchor_directions(self, weights: Sequence[float]) -> Array | None:
        """The sources' anchors mixed by `weights`: a unit row a class, or zeros where it has none."""
        if len(self.anchors) < 2:
            return self.anchors[0] if self.anchors else None
        return unit_rows(np.tensordot(np.maximum(weights, LEAST_WEIGHT, dtype=np.float32), self.anchors, axes=1))
