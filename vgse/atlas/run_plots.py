"""A run's plots, one call each."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from vgse.atlas import part_plots, plots
from vgse.atlas.part_photos import part_photo
from vgse.atlas.part_sample import PartSample, sample_of
from vgse.atlas.photos import Photo
from vgse.atlas.run_photos import OBJECT_SIZE, each_picture, no_photos, visit_photos
from vgse.atlas.tables import ATTRIBUTES, PATCHES, attribute_names, report_table
from vgse.data.images import ImageSource
from vgse.data.inputs import Images
from vgse.errors import InputError
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun

PER_STRIP = 6
USUAL_PHOTOS, MOST_PHOTOS = 8, 48
MOST_ROWS, MOST_COLUMNS = 50, 50


def plot_patches(run: StoredRun, colour: str) -> plots.Plot:
    choices = ["attribute", *["part"] * run.spec.has_parts, *["class"] * bool(run.names)]
    if colour not in choices:
        raise InputError(f"colour={colour}: this run's patches can be coloured by {' or '.join(choices)}.")
    patches = report_table(run, PATCHES)
    places = patches[["x", "y"]].to_numpy()
    if colour == "class":
        return plots.patch_map(places, patches["label"].to_numpy(), run.names)
    if colour == "part":
        return plots.patch_map(places, patches["region"].to_numpy(), run.model_names.parts)
    return plots.patch_map(places, patches["attribute"].to_numpy(), [name.text for name in attribute_names(run)])


def plot_attributes(run: StoredRun, top: int) -> plots.Plot:
    if top < 1:
        raise InputError(f"top={top}: must be at least 1.")
    numbers, sample, names = _best_attributes(run, top), sample_of(run, run.head), attribute_names(run)
    typical = sample.typical(PER_STRIP + 2)
    places = {number: list(map(sample.place, typical[number])) for number in numbers}
    rows = sorted({row for own in places.values() for row, _ in own})
    photos = visit_photos(run, run.head, run.all_images.loc[rows], lambda _, photo: photo) if rows else {}
    if not photos:
        raise no_photos(run)

    def strip(number: int) -> list[tuple[Photo, int]]:
        patches = [(photos[row], region) for row, region in places[number] if row in photos]
        return [patch for patch in patches if sample.shows(number, *patch)]

    def title(number: int) -> str:
        name = names[number]
        return f"a{number}: {name.text} ({name.origin})" if name.origin else name.text

    return plots.attribute_sheet({title(number): strip(number) for number in numbers}, PER_STRIP)


def _best_attributes(run: StoredRun, top: int) -> list[int]:
    """The atlas's first. With parts, those would all be of one part, so each part's best colour and look take turns."""
    table = report_table(run, ATTRIBUTES).reset_index(drop=True)
    if run.spec.has_parts:
        table["merit"] = table["stability"] * np.sqrt(table["share"] * table["coherence"].clip(0).fillna(0))
        table["turn"] = table.groupby(["part", "kind"])["merit"].rank(ascending=False, method="first")
        table = table.sort_values(["turn", "merit"], ascending=[True, False]).head(top)
    return table.sort_values("rank").index[:top].tolist()


def plot_parts(run: StoredRun, encoders: RunEncoders, images: Images | None) -> plots.Plot:
    if not run.spec.has_parts:
        raise InputError(f"{run.path}: has no parts, since its extract.mode is not object. Try plot_attributes.")
    model = run.part_model

    def found_in(source: ImageSource) -> Photo:
        patches = next(encoders.look_at([source], classify=False))[1].patches
        return part_photo(source, OBJECT_SIZE, patches.box[0], patches.box_mask[0], model.find(patches).winners[0])

    if images is None:
        sample = PartSample.under(run, model)
        chosen = sample.images.iloc[sample.overview(USUAL_PHOTOS)]
        photos = list(visit_photos(run, model, chosen, lambda row, photo: (chosen["path"][row], photo)).values())
    else:
        _ = encoders.backbone  # A fault of the run is not to be taken for a bad image.
        photos = list(islice(each_picture(images, found_in, "Finding parts"), MOST_PHOTOS))
    if not photos:
        raise no_photos(run)
    return part_plots.coloured_parts(
        [("/".join(Path(path).parts[-2:]), photo) for path, photo in photos], run.model_names.parts
    )


def plot_relations(run: StoredRun, relations: pd.DataFrame) -> plots.Plot:
    if relations.empty:
        raise InputError(f"{run.path}: has no unseen classes, so there are no relations to plot.")
    shown = relations.head(MOST_ROWS)
    return plots.relation_grid(shown.loc[:, shown.abs().max().rank(ascending=False, method="first") <= MOST_COLUMNS])
