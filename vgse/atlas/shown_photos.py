"""The photos and patches that the atlas shows. There is a fixed budget of them, however large the run is."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.naming import CELL_SIZE, MOSAIC_CELLS
from vgse.atlas.patch_sample import PatchSample
from vgse.atlas.photos import Photo, Specimen, as_webp, mosaic
from vgse.atlas.run_photos import no_photos, visit_photos
from vgse.store.reader import StoredRun

TYPICAL_PATCHES, PER_ATTRIBUTE = 1200, 8
CLASS_PHOTOS, PER_CLASS = 420, 6
PIXELS, LONGEST_SIDE = 50_000_000, 224  # in all the photos, were they square; and of one photo


@dataclass(frozen=True)
class ShownPhoto:
    """A photo as the page holds it, with what was taken from some of its regions."""

    webp: str
    size: tuple[int, int]
    outlines: dict[int, list[int]]
    studies: dict[int, Specimen]


class ShownPhotos:
    """Chooses and reads them. Photos are known by their row in the run's image table, and patches as in the sample.

    `wanted` lists photos that the page needs besides. Patches and class photos that cannot be read are dropped.
    """

    def __init__(self, run: StoredRun, sample: PatchSample, wanted: list[int]) -> None:
        self._regions, self._rows = sample.regions, sample.images.index.to_numpy()
        typical = sample.typical(int(np.clip(TYPICAL_PATCHES // sample.count, 2, PER_ATTRIBUTE)))
        mapped = _map_patches(sample, np.concatenate(typical), run.settings.report.points)
        outlined, studied = self._by_photo(np.concatenate([mapped, *typical])), self._by_photo(np.concatenate(typical))
        class_photos = _class_photos(run, list(outlined))
        rows = sorted({*outlined, *wanted, *class_photos.index})
        side = min(LONGEST_SIDE, math.isqrt(PIXELS // len(rows)))

        def look(row: int, photo: Photo) -> ShownPhoto:
            return ShownPhoto(
                as_webp(photo.picture, side),
                photo.picture.size,
                {r: (99 * photo.outline(r)).round().astype(int).ravel().tolist() for r in outlined.get(row, [])},
                {
                    r: Specimen(photo.close_up(r, CELL_SIZE), photo.detail(r), photo.colours(r))
                    for r in studied.get(row, [])
                },
            )

        self.photos = visit_photos(run, run.all_images.loc[rows], look)
        self.missing = len(rows) - len(self.photos)
        self.typical, self.mapped = [self._readable(group) for group in typical], self._readable(mapped)
        if not len(self.mapped):
            raise no_photos(run)
        class_photos = class_photos[class_photos.index.isin(list(self.photos))]
        self.class_photos = {label: group.tolist() for label, group in class_photos.groupby("label").groups.items()}

    def place(self, patch: int) -> tuple[int, int]:
        """A patch's photo and region."""
        return int(self._rows[patch // self._regions]), int(patch % self._regions)

    def _by_photo(self, patches: Array) -> dict[int, list[int]]:
        regions = defaultdict(list)
        for row, region in map(self.place, np.unique(patches)):
            regions[row].append(region)
        return dict(regions)

    def _readable(self, patches: Array) -> Array:
        return patches[np.isin(self._rows[patches // self._regions], list(self.photos))]

    def specimens(self) -> dict[int, Specimen]:
        """What the typical patches look like, for each attribute that has any."""
        return {attribute: self._specimen(patches) for attribute, patches in enumerate(self.typical) if len(patches)}

    def _specimen(self, patches: Array) -> Specimen:
        studies = [self.photos[row].studies[region] for row, region in map(self.place, patches)]
        return Specimen(
            mosaic([study.picture for study in studies], MOSAIC_CELLS),
            float(np.median([study.detail for study in studies])),
            np.quantile([study.colours for study in studies], 0.35, axis=0),  # What most of them have, not just some.
        )

    def patch(self, patch: int) -> dict[str, Any]:
        """A patch for the page. Its outline is x, y, x, y and so on, from 0 to 99."""
        row, region = self.place(patch)
        return {"photo": row, "outline": self.photos[row].outlines[region]}


def _map_patches(sample: PatchSample, typical: Array, most: int) -> Array:
    """Patches at random from the photos that the cards show anyway, and from others if those have too few.

    The most typical come first, and the page takes an attribute's first as its landmark.
    """
    is_shown = np.isin(sample.patch_images, typical // sample.regions)
    rng = np.random.default_rng(0)
    turns = np.where(is_shown, -rng.random(len(is_shown)), rng.random(len(sample.images))[sample.patch_images])
    chosen = np.argsort(turns, kind="stable")[:most]
    return chosen[np.argsort(-sample.typicality[chosen], kind="stable")]


def _class_photos(run: StoredRun, shown: list[int]) -> pd.DataFrame:
    """A few images of each class, those that are shown anyway first. An unseen class has only test images to show."""
    images = run.images("train", "example", "test")
    images = images[images["label"] >= 0]
    images = images.iloc[np.lexsort((images["split"] == "test", ~images.index.isin(shown)))]
    return images.groupby("label").head(int(np.clip(CLASS_PHOTOS // max(len(run.names), 1), 1, PER_CLASS)))
