"""The odd-patch test of a run's attributes, beside k-means on the same features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.patch_sample import PatchSample
from vgse.atlas.photos import Photo
from vgse.atlas.run_photos import no_photos, visit_photos
from vgse.attributes import quality
from vgse.attributes.judge import CROP_SIZE, judge_features, judge_for
from vgse.attributes.neighbours import spherical_kmeans
from vgse.store.reader import StoredRun

PER_ATTRIBUTE = 8
USED = 0.001


def samples_beside_kmeans(run: StoredRun) -> dict[str, PatchSample]:
    """The run's attributes, and as many from spherical k-means on the same projected patches."""
    own = PatchSample.of(run, run.patch_head)
    centres = spherical_kmeans(own.points, own.count, run.settings.seed)
    return {"attributes": own, "k-means": PatchSample.of(run, replace(run.patch_head, centres=centres))}


def compare_with_kmeans(run: StoredRun, device: str) -> pd.DataFrame:
    """Percentages, with a row for each measure and a column for each clustering."""
    samples = samples_beside_kmeans(run)
    first = samples["attributes"]
    chance = np.random.default_rng(0).random(len(first.winners))
    groups = {
        (method, kind): quality.members(sample.winners, merit, sample.patch_images, sample.count, PER_ATTRIBUTE)
        for method, sample in samples.items()
        for kind, merit in {"typical": sample.typicality, "random": chance}.items()
    }
    patches, judged = _judged(run, first, np.concatenate([one for found in groups.values() for one in found]), device)
    table: dict[str, dict[str, Any]] = {method: {} for method in samples}
    for (method, kind), found in groups.items():
        rows = [np.flatnonzero(np.isin(patches, group)) for group in found]
        table[method][f"odd patch, {kind}"] = np.nanmean(quality.odd_patch(rows, judged, first.patch_images[patches]))
    for method, sample in samples.items():
        counts = sample.class_counts()
        table[method]["winning 0.1% of patches"] = np.mean(counts.sum(axis=1) >= USED * counts.sum())
        if run.names:
            top_share = quality.sharing(counts)[0]
            table[method] |= {
                "under half in one class": np.mean(top_share < 0.5),
                "top class share": np.nanmean(top_share),
            }
    return 100 * pd.DataFrame(table)


def _judged(run: StoredRun, sample: PatchSample, patches: Array, device: str) -> tuple[Array, Array]:
    """Those of `patches` whose photos can be read, and the judge's features for them."""
    patches = np.unique(patches)
    rows = sample.images.index.to_numpy()[patches // sample.regions]

    def crops(row: int, photo: Photo) -> dict[int, Array]:
        return {patch: np.asarray(photo.close_up(patch % sample.regions, CROP_SIZE)) for patch in patches[rows == row]}

    by_photo = visit_photos(run, sample.images.loc[np.unique(rows)], crops)
    found = {patch: crop for of_photo in by_photo.values() for patch, crop in of_photo.items()}
    if not found:
        raise no_photos(run)
    judge = judge_for(run.settings.extract.backbone)
    return np.array(list(found)), judge_features(judge, np.stack(list(found.values())), device)
