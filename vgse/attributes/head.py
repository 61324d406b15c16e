"""A trained clustering head, as plain arrays: from patch features to attribute probabilities."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, softmax, unit_rows
from vgse.regions.patches import Patches

SHARPNESS = 20.0


@dataclass(frozen=True)
class Head:
    """Patches are centred and projected onto a sphere, where each attribute is a direction in `centres`."""

    mean: Array
    projection: Array
    centres: Array

    @property
    def count(self) -> int:
        return len(self.centres)

    def embed(self, patches: Array) -> Array:
        """Unit vectors as (..., dimensions), for patch features as (..., channels)."""
        rows = patches.reshape(-1, patches.shape[-1]).astype(np.float32)
        return unit_rows(rows @ self.projection - self.mean @ self.projection).reshape(*patches.shape[:-1], -1)

    def assign(self, patches: Patches) -> Array:
        """Each patch's probabilities over the attributes, as (images, regions, attributes)."""
        return softmax(SHARPNESS * self.embed(patches.regions) @ self.centres.T)

    def profile(self, patches: Patches) -> Array:
        """Each image's mean assignment, as (images, attributes)."""
        return self.assign(patches).mean(axis=1)
