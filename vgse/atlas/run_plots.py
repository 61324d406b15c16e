"""A run's plots, one call each."""

import numpy as np
import pandas as pd
from PIL import Image

from vgse.atlas import plots
from vgse.atlas.patch_sample import PatchSample
from vgse.atlas.photos import Photo
from vgse.atlas.run_photos import no_photos, visit_photos
from vgse.atlas.tables import ATTRIBUTES, PATCHES, attribute_names, report_table
from vgse.errors import InputError
from vgse.store.reader import StoredRun

PER_STRIP, STRIP_SIZE = 6, 96
MOST_ROWS, MOST_COLUMNS = 50, 50


def plot_patches(run: StoredRun, colour: str) -> plots.Plot:
    choices = ["attribute", "class"] if run.names else ["attribute"]
    if colour not in choices:
        raise InputError(f"colour={colour}: this run's patches can be coloured by {' or '.join(choices)}.")
    patches = report_table(run, PATCHES)
    places = patches[["x", "y"]].to_numpy()
    if colour == "class":
        return plots.patch_map(places, patches["label"].to_numpy(), run.names)
    return plots.patch_map(places, patches["attribute"].to_numpy(), [name.text for name in attribute_names(run)])


def plot_attributes(run: StoredRun, top: int) -> plots.Plot:
    if top < 1:
        raise InputError(f"top={top}: must be at least 1.")
    numbers = np.argsort(report_table(run, ATTRIBUTES)["rank"].to_numpy())[:top]
    sample, names = PatchSample.of(run, run.patch_head), attribute_names(run)
    typical = sample.typical(PER_STRIP)

    def strip(number: int) -> list[Image.Image]:
        images = sample.images.iloc[typical[number] // sample.regions]
        regions = dict(zip(images.index, typical[number] % sample.regions, strict=True))

        def close_up(row: int, photo: Photo) -> Image.Image:
            return photo.close_up(regions[row], STRIP_SIZE)

        return list(visit_photos(run, images, close_up).values()) if regions else []

    def title(number: int) -> str:
        name = names[number]
        return f"a{number}: {name.text} ({name.origin})" if name.origin else name.text

    strips = {title(number): strip(number) for number in numbers}
    if not any(strips.values()):
        raise no_photos(run)
    return plots.attribute_sheet(strips)


def plot_relations(run: StoredRun, relations: pd.DataFrame) -> plots.Plot:
    if relations.empty:
        raise InputError(f"{run.path}: has no unseen classes, so there are no relations to plot.")
    shown = relations.head(MOST_ROWS)
    return plots.relation_grid(shown.loc[:, shown.abs().max().rank(ascending=False, method="first") <= MOST_COLUMNS])
