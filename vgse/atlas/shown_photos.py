"""The photos and patches that the atlas shows. There is a fixed budget of them, however large the run is."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.naming import CELL_SIZE, MOSAIC_CELLS
from vgse.atlas.part_sample import PartSample
from vgse.atlas.patch_sample import PatchSample
from vgse.atlas.photos import Photo, Specimen, as_webp, mosaic
from vgse.atlas.run_photos import no_photos, visit_photos
from vgse.files import shareable_path
from vgse.store.reader import StoredRun

TYPICAL_PATCHES, TYPICAL_PARTS, PER_ATTRIBUTE = 1200, 3200, 8
CLASS_PHOTOS, PER_CLASS = 420, 6
OVERVIEW_PHOTOS, OVERVIEW_SIDE, OVERVIEW_BYTES = 7, 640, 40_000
PIXELS, BYTES, LONGEST_SIDE = 100_000_000, 7_000_000, 384  # in all the photos, were they square; and of one photo
SLIVER = 0.004  # of a photo. A part that is smaller gets no label.
STEPS = 250  # across a photo, that an outline's corners are rounded to

Example = tuple[int, int]  # An attribute, and a patch that should show it.


@dataclass(frozen=True)
class ShownPhoto:
    """A photo as the page holds it, with what was taken from some of its regions.

    An outline is a list of rings, each as x, y, x, y and so on. `shown` has the attributes that the photo bore out.
    """

    webp: str
    size: tuple[int, int]
    outlines: dict[int, list[list[int]]]
    middles: dict[int, list[int]]
    shown: set[int]
    studies: dict[int, Specimen]


class ShownPhotos:
    """Chooses and reads them. Photos are known by their row in the run's image table, and patches as in the sample.

    `wanted` lists photos that the page needs besides, and `telling` each class's attributes, which are pointed out in
    the class's own photos if the run has parts. What cannot be read, or does not show its attribute, is dropped.
    """

    def __init__(
        self, run: StoredRun, sample: PatchSample, wanted: list[int], telling: Sequence[Sequence[int]] = ()
    ) -> None:
        self._run, self._sample, rows = run, sample, sample.images.index.to_numpy()
        budget = TYPICAL_PARTS if isinstance(sample, PartSample) else TYPICAL_PATCHES
        typical = sample.typical(int(np.clip(budget // sample.count, 2, PER_ATTRIBUTE)))
        overview, marks = np.empty(0, int), dict[int, list[Example]]()
        if isinstance(sample, PartSample):
            overview, marks = rows[sample.overview(OVERVIEW_PHOTOS)], _field_marks(sample, telling)
        examples = [(attribute, patch) for attribute, group in enumerate(typical) for patch in group]
        mapped = _map_patches(sample, np.concatenate(typical), run.settings.report.points)
        pointed = [example for of_class in marks.values() for example in of_class]
        needed = {sample.place(patch)[0] for patch in [*mapped, *(patch for _, patch in examples + pointed)]}
        class_photos = _class_photos(run, list(needed))
        needed |= {*wanted, *overview.tolist(), *class_photos.index}

        self.photos = self._read(sorted(needed), examples, pointed, mapped, overview)
        self.missing = len(needed) - len(self.photos)
        self.typical = [
            [patch for patch in group.tolist() if self._shows(attribute, patch)]
            for attribute, group in enumerate(typical)
        ]
        self.marks = {label: [one for one in of_class if self._shows(*one)] for label, of_class in marks.items()}
        self.mapped = np.array([patch for patch in mapped if self._is_outlined(patch)], int)
        if not len(self.mapped):
            raise no_photos(run)
        self.overview = [row for row in overview.tolist() if row in self.photos]
        class_photos = class_photos[class_photos.index.isin(list(self.photos))]
        self.class_photos = {label: group.tolist() for label, group in class_photos.groupby("label").groups.items()}

    def _read(
        self, rows: list[int], examples: list[Example], pointed: list[Example], mapped: Array, overview: Array
    ) -> dict[int, ShownPhoto]:
        sample, everything = self._sample, set(range(self._sample.regions))
        outlined = self._by_photo([*mapped, *(patch for _, patch in examples + pointed)])
        studied = self._by_photo([] if isinstance(sample, PartSample) else [patch for _, patch in examples])
        labelled, claims = self._by_photo(patch for _, patch in pointed), defaultdict[int, dict[int, int]](dict)
        for attribute, patch in examples + pointed:
            row, region = sample.place(patch)
            claims[row][attribute] = region
        for row in overview.tolist():
            outlined[row] = labelled[row] = everything
        limits = min(LONGEST_SIDE, math.isqrt(PIXELS // len(rows))), BYTES // len(rows)

        def look(row: int, photo: Photo) -> ShownPhoto:
            return ShownPhoto(
                as_webp(photo.picture, *((OVERVIEW_SIDE, OVERVIEW_BYTES) if row in overview else limits)),
                photo.picture.size,
                {r: list(map(_in_steps, photo.outline(r))) for r in sorted(outlined[row]) if photo.has(r)},
                {r: _in_steps(photo.middle(r)) for r in sorted(labelled[row]) if np.mean(photo.mask == r) >= SLIVER},
                {attribute for attribute, region in claims[row].items() if sample.shows(attribute, photo, region)},
                {r: Specimen(photo.close_up(r, CELL_SIZE), photo.detail(r), photo.colours(r)) for r in studied[row]},
            )

        return visit_photos(self._run, sample.head, self._run.all_images.loc[rows], look)

    def _by_photo(self, patches: Iterable[int]) -> dict[int, set[int]]:
        regions = defaultdict(set)
        for row, region in map(self._sample.place, patches):
            regions[row].add(region)
        return regions

    def _is_outlined(self, patch: int) -> bool:
        row, region = self._sample.place(patch)
        return row in self.photos and region in self.photos[row].outlines

    def _shows(self, attribute: int, patch: int) -> bool:
        return self._is_outlined(patch) and attribute in self.photos[self._sample.place(patch)[0]].shown

    def specimens(self) -> dict[int, Specimen]:
        """What the typical patches look like, for each attribute that has any, in a run without parts."""
        return {attribute: self._specimen(patches) for attribute, patches in enumerate(self.typical) if patches}

    def _specimen(self, patches: list[int]) -> Specimen:
        studies = [self.photos[row].studies[region] for row, region in map(self._sample.place, patches)]
        return Specimen(
            mosaic([study.picture for study in studies], MOSAIC_CELLS),
            float(np.median([study.detail for study in studies])),
            np.quantile([study.colours for study in studies], 0.35, axis=0),  # What most of them have, not just some.
        )

    def patch(self, patch: int) -> dict[str, int]:
        """A patch for the page."""
        return dict(zip(("photo", "region"), self._sample.place(patch), strict=True))

    def for_page(self) -> dict[int, dict[str, Any]]:
        """The photos, as JSON values."""
        images = self._run.all_images
        return {
            row: {"path": shareable_path(images.at[row, "path"]), "label": int(images.at[row, "label"])}
            | {name: getattr(photo, name) for name in ("webp", "size", "outlines", "middles")}
            for row, photo in self.photos.items()
        }


def _in_steps(points: Array) -> list[int]:
    return (STEPS * points).round().astype(int).ravel().tolist()


def _field_marks(sample: PartSample, telling: Sequence[Sequence[int]]) -> dict[int, list[Example]]:
    """For each class in the sample, its telling attributes in the one photo of it that has them most."""
    labels, marks = sample.images["label"].to_numpy(), {}
    winners = sample.winners.reshape(len(labels), sample.regions, -1)
    for label in np.unique(labels[labels >= 0])[: 2 * CLASS_PHOTOS].tolist() if telling else []:
        own, attributes = np.flatnonzero(labels == label), np.array(telling[label], int)
        parts = sample.head.part_of[attributes]
        has = (winners[own][:, parts] == attributes[:, None]).any(axis=2)
        merits = (has * (sample.strengths[own][:, attributes] + sample.clearness[own][:, parts])).sum(axis=1)
        best = (merits * sample.usualness[own]).argmax()
        patches = own[best] * sample.regions + parts
        marks[label] = list(zip(attributes[has[best]].tolist(), patches[has[best]].tolist(), strict=True))
    return marks


def _map_patches(sample: PatchSample, typical: Array, most: int) -> Array:
    """Patches at random from the photos that the cards show anyway, and from others if those have too few.

    The most typical come first, and the page takes an attribute's first as its landmark.
    """
    is_shown = np.isin(sample.patch_images, typical // sample.regions)
    rng = np.random.default_rng(0)
    turns = np.where(is_shown, -rng.random(len(is_shown)), rng.random(len(sample.images))[sample.patch_images])
    order = np.argsort(turns, kind="stable")
    chosen = order[sample.winners[order, 0] >= 0][:most]
    return chosen[np.argsort(-sample.typicality[chosen, 0], kind="stable")]


def _class_photos(run: StoredRun, shown: list[int]) -> pd.DataFrame:
    """A few images of each class, those that are shown anyway first. An unseen class has only test images to show."""
    images = run.images("train", "example", "test")
    images = images[images["label"] >= 0]
    images = images.iloc[np.lexsort((images["split"] == "test", ~images.index.isin(shown)))]
    return images.groupby("label").head(int(np.clip(CLASS_PHOTOS // max(len(run.names), 1), 1, PER_CLASS)))
