"""Which regions lie on the object: a linear discriminant, taught by the network's own attention."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from vgse.arrays import Array, unit_rows
from vgse.regions.objects import LEAST_CONTRAST, contrast
from vgse.regions.patches import Patches

SHRINKAGE = 3.0
MOST_PICTURES = 600
SURE = 1.2  # The score at which a region counts in full. The mean region of an object scores 1.
LEAST_REGIONS = 3
BACKDROP_REACH, BACKDROP_TOLERANCE = 2.0, 6.0  # in widths of a region, and in CIELAB
BACKDROP_COST = 0.9


@dataclass(frozen=True)
class ObjectFinder:
    """Scores a region's feature: about 1 on objects and -1 off them. With zero `weights`, the whole picture counts."""

    weights: Array
    bias: Array

    def sureness(self, patches: Patches, features: Array) -> Array:
        """How surely each region is on the object, as (pictures, regions): 0 if it is not, and up to 1.

        `features` are the regions' unit features. A picture in which nothing is found keeps its likeliest regions.
        """
        scores = features @ self.weights + self.bias
        if self.weights.any():
            scores -= BACKDROP_COST * _backdrop_likeness(patches, scores < -0.3)
        scores = np.where(patches.given == 0, scores, SURE * patches.given)
        likeliest = scores >= np.sort(scores, axis=1)[:, -LEAST_REGIONS:][:, :1]
        least = 0.3 * (likeliest & (patches.given >= 0))
        return np.maximum(scores / SURE, least).clip(max=1).astype(np.float32)


def fit_finder(patches: Patches) -> ObjectFinder:
    """A finder for pictures like these. It learns from the user's masks where there are any, and else from attention.

    Where attention picks out nothing in most pictures, as in textures and slides, there is no object to find.
    """
    patches = patches[:: -(-len(patches) // MOST_PICTURES)]
    scores, given = patches.objectness.astype(np.float32), patches.given
    is_on = np.where(given == 0, scores > 0, given > 0)
    is_masked = (given > 0).any(axis=1)
    is_clear = np.where(is_masked, (given < 0).any(axis=1), contrast(scores) >= LEAST_CONTRAST)
    features, is_on = unit_rows(patches.regions[is_clear].astype(np.float32)), is_on[is_clear]
    if is_clear.mean() < 0.5 or not is_on.any():
        return ObjectFinder(np.zeros(features.shape[2], np.float32), np.array(SURE, np.float32))

    on, off = features[is_on].mean(axis=0), features[~is_on].mean(axis=0)
    deviations = (features - np.where(is_on[..., None], on, off)).reshape(-1, len(on))
    covariance = deviations.T @ deviations / len(deviations)
    covariance[np.diag_indices_from(covariance)] += SHRINKAGE * covariance.diagonal().mean() + 1e-9
    weights = scipy.linalg.solve(covariance, on - off, assume_a="pos")
    weights *= 2 / max((on - off) @ weights, 1e-9)
    return ObjectFinder(weights, np.array(-(on + off) @ weights / 2, np.float32))


def _backdrop_likeness(patches: Patches, is_off: Array) -> Array:
    """How much each region looks like one nearby that is off the object, from 0 to 1.

    A network's cells are coarser than the outline, so a strip of background takes on the object's features. Its colour
    gives it away.
    """
    is_near = _squared_distances(patches.places) < BACKDROP_REACH**2 / is_off.shape[1]
    gaps = np.where(is_near & is_off[:, None], _squared_distances(patches.tones), np.float32(np.inf))
    return np.exp(-(gaps.min(axis=2) / BACKDROP_TOLERANCE**2).clip(0, 20))


def _squared_distances(points: Array) -> Array:
    """From (pictures, regions, numbers) to (pictures, regions, regions)."""
    points = points.astype(np.float32)
    squares, ones = np.square(points).sum(axis=2, keepdims=True), np.ones((*points.shape[:2], 1), np.float32)
    return np.dstack([-2 * points, squares, ones]) @ np.dstack([points, ones, squares]).mT
