"""The odd-patch test of a run's attributes, beside k-means on the same features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.photos import Photo
from vgse.attributes import quality
from vgse.attributes.judge import CROP_SIZE, judge_features, judge_for
from vgse.attributes.neighbours import spherical_kmeans
from vgse.pipeline.album import no_photos, visit_photos
from vgse.pipeline.contents import Contents
from vgse.pipeline.survey import Survey

PER_ATTRIBUTE = 8
USED = 0.001


def surveys_beside_kmeans(contents: Contents) -> dict[str, Survey]:
    """The run's attributes, and as many from spherical k-means on the same projected patches."""
    own = Survey.of(contents, contents.head)
    centres = spherical_kmeans(own.points, own.count, contents.settings.seed)
    return {"attributes": own, "k-means": Survey.of(contents, replace(contents.head, centres=centres))}


def compare_with_kmeans(contents: Contents) -> pd.DataFrame:
    """Percentages, with a row for each measure and a column for each clustering."""
    surveys = surveys_beside_kmeans(contents)
    first = surveys["attributes"]
    chance = np.random.default_rng(0).random(len(first.winners))
    groups = {
        (method, kind): quality.members(survey.winners, merit, survey.patch_images, survey.count, PER_ATTRIBUTE)
        for method, survey in surveys.items()
        for kind, merit in {"typical": survey.typicality, "random": chance}.items()
    }
    patches, judged = _judged(contents, first, np.concatenate([group for found in groups.values() for group in found]))
    table: dict[str, dict[str, Any]] = {method: {} for method in surveys}
    for (method, kind), found in groups.items():
        rows = [np.flatnonzero(np.isin(patches, group)) for group in found]
        table[method][f"odd patch, {kind}"] = np.nanmean(quality.odd_patch(rows, judged, first.patch_images[patches]))
    for method, survey in surveys.items():
        counts = survey.class_counts()
        table[method]["winning 0.1% of patches"] = np.mean(counts.sum(axis=1) >= USED * counts.sum())
        if contents.names:
            top_share = quality.sharing(counts)[0]
            table[method] |= {
                "under half in one class": np.mean(top_share < 0.5),
                "top class share": np.nanmean(top_share),
            }
    return 100 * pd.DataFrame(table)


def _judged(contents: Contents, survey: Survey, patches: Array) -> tuple[Array, Array]:
    """Those of `patches` whose photos can be read, and the judge's features for them."""
    patches = np.unique(patches)
    rows = survey.images.index.to_numpy()[patches // survey.regions]

    def crops(row: int, photo: Photo) -> dict[int, Array]:
        return {patch: np.asarray(photo.close_up(patch % survey.regions, CROP_SIZE)) for patch in patches[rows == row]}

    by_photo = visit_photos(contents, survey.images.loc[np.unique(rows)], crops)
    found = {patch: crop for of_photo in by_photo.values() for patch, crop in of_photo.items()}
    if not found:
        raise no_photos(contents)
    judge = judge_for(contents.settings.extract.backbone)
    return np.array(list(found)), judge_features(judge, np.stack(list(found.values())), contents.device)
