"""Which regions a prediction rests on, found by taking them away and scoring the picture again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from vgse.arrays import Array

NAMED, LEAST = 3, 0.001
BLUR = 0.06  # of the picture's side

Removal = Callable[[Array], Array]  # From a picture to what shows in place of its removed regions.


def grey(pixels: Array) -> Array:
    return np.full_like(pixels, 128)


def blurred(pixels: Array) -> Array:
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(BLUR * len(pixels))))


@dataclass(frozen=True)
class Occlusion:
    """A square picture and its region map. `logits` scores a stack of pictures, as (pictures, classes)."""

    pixels: Array
    mask: Array
    logits: Callable[[Array], Array]

    def falls(self, label: int, region_sets: Sequence[Sequence[int]], removal: Removal) -> Array:
        """How far the log-odds of class `label` fall when each set of regions is removed."""
        mask = np.asarray(Image.fromarray(self.mask).resize(self.pixels.shape[:2], Image.Resampling.NEAREST))
        cover = removal(self.pixels)
        views = [np.where(np.isin(mask, regions)[..., None], cover, self.pixels) for regions in [[], *region_sets]]
        odds = log_odds(self.logits(np.stack(views)), label)
        return odds[0] - odds[1:]

    def support(self, label: int) -> Array:
        """Each region's part in the class's log-odds, by an additive fit to their falls under a grey cover.

        Each region is covered alone, and also shown alone: covering it costs nothing where another shows the same.
        """
        alone = np.eye(int(self.mask.max()) + 1, dtype=bool)
        covered = np.vstack([alone, ~alone])
        falls = self.falls(label, [np.flatnonzero(row).tolist() for row in covered], grey)
        return np.linalg.lstsq(np.c_[covered, np.ones(len(covered))], falls)[0][:-1]


def log_odds(logits: Array, label: int) -> Array:
    """Unlike a probability near 1, these still move. With only one class, they are its logit."""
    rivals = np.delete(logits, label, axis=1)
    return logits[:, label] - (np.logaddexp.reduce(rivals, axis=1) if rivals.size else 0)


def named_regions(support: Array) -> list[int]:
    """The few regions that an explanation names, strongest first. One that does not help is never named."""
    return [int(region) for region in np.argsort(-support, kind="stable")[:NAMED] if support[region] > LEAST]
