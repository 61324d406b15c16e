"""The odd-patch test of a run's attributes, beside k-means on the same features."""

from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import Image

from vgse.arrays import Array
from vgse.atlas.part_sample import PartSample, sample_of
from vgse.atlas.patch_sample import PatchSample
from vgse.atlas.photos import Photo
from vgse.atlas.run_photos import no_photos, visit_photos
from vgse.attributes import quality
from vgse.attributes.judge import CROP_SIZE, judge_features, judge_for
from vgse.attributes.neighbours import spherical_kmeans
from vgse.attributes.parts import PartModel
from vgse.regions.masks import crop
from vgse.store.reader import StoredRun

PER_ATTRIBUTE = 8
USED = 0.001


def samples_beside_kmeans(run: StoredRun, kmeans_parts: PartModel | None = None) -> dict[str, PatchSample]:
    """The run's attributes, and those of k-means: `kmeans_parts`, or else as many clusters of the projected patches."""
    own = sample_of(run, run.head)
    rival = kmeans_parts or replace(run.patch_head, centres=spherical_kmeans(own.points, own.count, run.settings.seed))
    return {"attributes": own, "k-means": sample_of(run, rival)}


def compare_with_kmeans(run: StoredRun, kmeans_parts: PartModel | None, device: str) -> pd.DataFrame:
    """Percentages, with a row for each measure and a column for each clustering."""
    samples = samples_beside_kmeans(run, kmeans_parts)
    return 100 * pd.DataFrame({method: _measures(run, sample, device) for method, sample in samples.items()})


def _measures(run: StoredRun, sample: PatchSample, device: str) -> dict[str, np.floating]:
    merits = {"typical": sample.typicality, "random": np.random.default_rng(0).random(sample.winners.shape)}
    groups = {kind: sample.members(PER_ATTRIBUTE, merit) for kind, merit in merits.items()}
    patches, judged = _judged(run, sample, np.concatenate([one for found in groups.values() for one in found]), device)
    measures, counts = {}, sample.class_counts()
    for kind, found in groups.items():
        rows = [np.flatnonzero(np.isin(patches, group)) for group in found]
        measures[f"odd patch, {kind}"] = np.nanmean(quality.odd_patch(rows, judged, sample.patch_images[patches]))
    measures["winning 0.1% of patches"] = np.mean(
        counts.sum(axis=1) >= USED * (sample.region_winners[..., 0] >= 0).sum()
    )
    if run.names:
        top_share = quality.sharing(counts)[0]
        measures |= {"under half in one class": np.mean(top_share < 0.5), "top class share": np.nanmean(top_share)}
    return measures


def _judged(run: StoredRun, sample: PatchSample, patches: Array, device: str) -> tuple[Array, Array]:
    """Those of `patches` whose photos can be read, and the judge's features for them."""
    patches = np.unique(patches)
    rows = sample.images.index.to_numpy()[patches // sample.regions]

    def cut(photo: Photo, region: int) -> Image.Image:
        if isinstance(sample, PartSample):  # A part may be long and thin, so it is not squashed to a square.
            return crop(photo.picture, photo.surroundings(region), CROP_SIZE, Image.Resampling.BICUBIC)
        return photo.close_up(region, CROP_SIZE)

    def crops(row: int, photo: Photo) -> dict[int, Array]:
        regions = {patch: patch % sample.regions for patch in patches[rows == row]}
        return {patch: np.asarray(cut(photo, region)) for patch, region in regions.items() if photo.has(region)}

    by_photo = visit_photos(run, sample.head, sample.images.loc[np.unique(rows)], crops)
    found = {patch: pixels for of_photo in by_photo.values() for patch, pixels in of_photo.items()}
    if not found:
        raise no_photos(run)
    judge = judge_for(run.settings.extract.backbone)
    return np.array(list(found)), judge_features(judge, np.stack(list(found.values())), device)
