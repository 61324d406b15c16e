"""A run's plots, one call each."""

import numpy as np
import pandas as pd
from PIL import Image

from vgse.atlas import plots
from vgse.atlas.photos import Photo
from vgse.errors import InputError
from vgse.pipeline.album import no_photos, visit_photos
from vgse.pipeline.contents import Contents
from vgse.pipeline.findings import ATTRIBUTES, PATCHES, attribute_names, read_findings
from vgse.pipeline.survey import Survey

PER_STRIP, STRIP_SIZE = 6, 96
MOST_ROWS, MOST_COLUMNS = 50, 50


def plot_patches(contents: Contents, colour: str) -> plots.Plot:
    choices = ["attribute", "class"] if contents.names else ["attribute"]
    if colour not in choices:
        raise InputError(f"colour={colour}: this run's patches can be coloured by {' or '.join(choices)}.")
    patches = read_findings(contents, PATCHES)
    places = patches[["x", "y"]].to_numpy()
    if colour == "class":
        return plots.patch_map(places, patches["label"].to_numpy(), contents.names)
    return plots.patch_map(places, patches["attribute"].to_numpy(), [name.text for name in attribute_names(contents)])


def plot_attributes(contents: Contents, top: int) -> plots.Plot:
    if top < 1:
        raise InputError(f"top={top}: must be at least 1.")
    numbers = np.argsort(read_findings(contents, ATTRIBUTES)["rank"].to_numpy())[:top]
    survey, names = Survey.of(contents, contents.head), attribute_names(contents)
    typical = survey.typical(PER_STRIP)

    def strip(number: int) -> list[Image.Image]:
        images = survey.images.iloc[typical[number] // survey.regions]
        regions = dict(zip(images.index, typical[number] % survey.regions, strict=True))

        def close_up(row: int, photo: Photo) -> Image.Image:
            return photo.close_up(regions[row], STRIP_SIZE)

        return list(visit_photos(contents, images, close_up).values()) if regions else []

    def title(number: int) -> str:
        name = names[number]
        return f"a{number}: {name.text} ({name.origin})" if name.origin else name.text

    strips = {title(number): strip(number) for number in numbers}
    if not any(strips.values()):
        raise no_photos(contents)
    return plots.attribute_sheet(strips)


def plot_relations(contents: Contents, relations: pd.DataFrame) -> plots.Plot:
    if relations.empty:
        raise InputError(f"{contents.path}: has no unseen classes, so there are no relations to plot.")
    shown = relations.head(MOST_ROWS)
    return plots.relation_grid(shown.loc[:, shown.abs().max().rank(ascending=False, method="first") <= MOST_COLUMNS])
