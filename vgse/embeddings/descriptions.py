"""What descriptions say of unseen classes, in terms of the attributes and of the seen classes."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.embeddings.weights import kernel_ridge

PENALTY = 1.0
# How far a profile moves toward its description, which is starker than any picture: beside other knowledge, and alone.
SWITCHED_BESIDE, SWITCHED_ALONE = 0.1, 0.5


@dataclass(frozen=True)
class Descriptions:
    """Arrays with a row for each class. No seen class needs a description: its measured profile stands for one.

    Attributes:
        shares: The share of its part that the description gives each attribute, or NaN where it says nothing.
        reliance: How much of the class's mix of seen classes comes from it. 0 if the class is known in another way.
        groups: For each attribute, as `attribute_groups` gives them.
    """

    shares: Array
    reliance: Array
    groups: Array

    @property
    def is_said(self) -> Array:
        return ~np.isnan(self.shares)

    def contrasts(self, measured: Array) -> Array:
        """How each description differs from the mean of the seen classes' `measured` profiles, as unit or zero rows."""
        return unit_rows(np.nan_to_num(np.sqrt(self.shares) - self._root_shares(measured).mean(axis=0)))

    def mixed(self, mix: Array, measured: Array) -> Array:
        """`mix`, with each row moved toward the seen classes that look as described, by a ridge regression."""
        mix, contrasts, seen = mix.copy(), self.contrasts(measured), self._root_shares(measured)
        for label in np.flatnonzero(self.reliance):
            donors = unit_rows((seen - seen.mean(axis=0)) * self.is_said[label])
            mix[label] += self.reliance[label] * (kernel_ridge(donors, contrasts[[label]], PENALTY)[0] - mix[label])
        return mix

    def switched_on(self, raised: Array, measured: Array, power: float) -> Array:
        """The profiles, which are `raised` to `power`, moved toward what is said of them."""
        wanted = (self.shares * self._group_sums(measured).mean(axis=0)) ** power
        step = np.where(self.reliance > 0, np.float32(SWITCHED_ALONE), np.float32(SWITCHED_BESIDE))[:, None]
        return raised + step * np.nan_to_num(wanted - raised)

    def _group_sums(self, profiles: Array) -> Array:
        return np.stack([np.bincount(self.groups, profile)[self.groups] for profile in profiles]).astype(np.float32)

    def _root_shares(self, profiles: Array) -> Array:
        return np.sqrt(profiles / np.maximum(self._group_sums(profiles), 1e-9))
