"""How accuracy on seen classes trades against accuracy on unseen ones (Chao et al. 2016).

Everywhere, `scores` is (images, classes), `labels` holds each image's class, and `seen` marks the seen classes.
"""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, balanced_weights


def per_class_accuracy(predicted: Array, labels: Array) -> float | None:
    """The mean over classes of the percentage predicted rightly, or None with no images."""
    if not len(labels):
        return None
    present = np.unique(labels, return_inverse=True)[1]
    return float(100 * np.mean(np.bincount(present, predicted == labels) / np.bincount(present)))


def harmonic_mean(unseen: Array | float, seen: Array | float) -> Array:
    return 2 * unseen * seen / np.maximum(unseen + seen, 1e-12)


def best_among(scores: Array, candidates: Array) -> Array:
    """Each image's best class among those that the mask `candidates` allows."""
    return np.flatnonzero(candidates)[scores[:, candidates].argmax(axis=1)]


@dataclass(frozen=True)
class Curve:
    """Unseen and seen accuracy, in percent, as a growing offset is taken from the seen classes' scores.

    Point 0 holds for offsets below `switches[0]`, and point i for those between `switches[i - 1]` and `switches[i]`.
    """

    switches: Array
    unseen: Array
    seen: Array

    def area(self) -> float:
        """AUSUC, in percent."""
        return float(np.trapezoid(self.seen, self.unseen) / 100)

    def merit(self) -> float:
        """T1 plus AUSUC, by which validation ranks its candidates. Neither depends on calibration."""
        return float(self.unseen[-1]) + self.area()

    def harmonic_at(self, offsets: Array) -> Array:
        return harmonic_mean(self.unseen, self.seen)[np.searchsorted(self.switches, offsets)]


def seen_unseen_curve(scores: Array, labels: Array, seen: Array) -> Curve:
    """The exact curve: an image changes its answer once, when the offset passes its seen class's lead."""
    of_seen = seen[labels]
    lead = scores[:, seen].max(axis=1).astype(np.float64) - scores[:, ~seen].max(axis=1)
    switches, step = np.unique(lead, return_inverse=True)

    def gained(images: Array, candidates: Array) -> Array:
        hits = balanced_weights(labels[images]) * (best_among(scores[images], candidates) == labels[images])
        return 100 * np.cumsum(np.bincount(step[images] + 1, hits, len(switches) + 1))

    lost = gained(of_seen, seen)
    return Curve(switches, gained(~of_seen, ~seen), lost[-1] - lost)


def best_offset(curves: list[Curve]) -> float:
    """The offset to take from seen scores that gives the best mean H over validation curves.

    H is jagged on few images, so this is the middle of the offsets that come within a point of the best.
    """
    switches = np.concatenate([curve.switches for curve in curves])
    edges = np.quantile(switches, np.linspace(0, 1, 513))
    offsets = np.unique((edges[1:] + edges[:-1]) / 2)
    harmonic = np.mean([curve.harmonic_at(offsets) for curve in curves], axis=0)
    good = offsets[harmonic >= harmonic.max() - 1]
    return float(good[len(good) // 2])
