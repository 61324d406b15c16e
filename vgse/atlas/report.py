"""Naming and measuring a run's attributes, and writing the atlas with its tables."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vgse.atlas import naming, page, ranking
from vgse.atlas.colours import borne_out
from vgse.atlas.layout import lay_out
from vgse.atlas.patch_sample import PatchSample, quality_table
from vgse.atlas.photos import Specimen
from vgse.atlas.renames import read_renames, renew_rename_file
from vgse.atlas.results import class_pages, result_views, strongest
from vgse.atlas.shown_photos import ShownPhotos
from vgse.atlas.tables import ATTRIBUTES, PATCHES
from vgse.atlas.vocabulary import BUILT_IN, Vocabulary
from vgse.attributes.head import Head
from vgse.data.tables.lists import read_names
from vgse.data.tables.sheets import write_csv
from vgse.errors import InputError
from vgse.files import shareable_path
from vgse.store.index import data_name
from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


def write_report(run: StoredRun, other_heads: list[Head], device: str, folder: Path) -> None:
    """Write the page and its tables into `folder`. Stability is measured against `other_heads`."""
    options = run.settings.report
    vocabulary = Vocabulary(read_names(Path(options.vocabulary))) if options.vocabulary else BUILT_IN
    renames, sample = read_renames(run), PatchSample.of(run, run.patch_head)
    results = result_views(run) if run.names else None
    shown = ShownPhotos(
        run, sample, [row for pair in results["confusions"] for row in pair["photos"]] if results else []
    )
    if shown.missing:
        log.warning("%s: %d images are changed or gone, and are not shown.", run.index.root, shown.missing)

    table = _attribute_table(run, sample, other_heads, shown.specimens(), vocabulary, renames or {}, device)
    patches = _patch_table(run, sample, shown)
    table.to_parquet(folder / ATTRIBUTES)
    patches.to_parquet(folder / PATCHES)
    write_csv(table.reset_index().round(4), folder / "attributes.csv")
    data = _page_data(run, sample, shown, table, patches) | {"results": results}
    (folder / "index.html").write_text(page.render(data), "utf-8")
    if renames is None:  # Last of all, so that a report that fails leaves the names with the model they were for.
        renew_rename_file(run)


def _attribute_table(
    run: StoredRun,
    sample: PatchSample,
    other_heads: list[Head],
    specimens: dict[int, Specimen],
    vocabulary: Vocabulary,
    renames: dict[int, str],
    device: str,
) -> pd.DataFrame:
    """A row for each attribute, in the order of their numbers. `rank` is its place in the atlas."""
    table, numbers = quality_table(run, sample, other_heads), range(sample.count)
    borders = ranking.border_shares(run.regions.read("mask", sample.images["key"]), sample.regions)
    outward = ranking.outwardness(sample.winners, borders, sample.count)
    detail = np.array([specimens[number].detail if number in specimens else np.nan for number in numbers])
    is_flat, is_backdrop = ranking.flat_ones(detail, outward)
    looks = [naming.Appearance(borne_out(one.colours), is_flat[n], is_backdrop[n]) for n, one in specimens.items()]
    names = _model_names(run, specimens, looks, vocabulary, device) if run.settings.report.names else {}

    chosen = {number: (name.text, "model") for number, name in names.items()}
    chosen |= {number: (name, "user") for number, name in renames.items()}
    named = [chosen.get(number, (table.index[number], "")) for number in numbers]
    table = pd.DataFrame(named, table.index, ["name", "named_by"]).join(table)
    spread = table["classes"].to_numpy() / run.seen.sum() if run.names else np.zeros(sample.count)
    is_scenery = np.array([number in names and names[number].is_scenery for number in numbers])
    table["background"] = ranking.background_reasons(is_backdrop, outward, spread, is_scenery)
    return table.assign(rank=np.argsort(ranking.listing_order(table, outward)) + 1)


def _model_names(
    run: StoredRun, specimens: dict[int, Specimen], looks: list[naming.Appearance], vocabulary: Vocabulary, device: str
) -> dict[int, naming.Name]:
    try:
        names = naming.name_attributes([one.picture for one in specimens.values()], looks, vocabulary, device)
    except InputError as error:
        again = f"Then delete {run.path / 'report'} and run `vgse report` again."
        log.warning("The attributes keep their numbers. %s. %s", str(error).rstrip("."), again)
        return {}
    return dict(zip(specimens, names, strict=True))


def _patch_table(run: StoredRun, sample: PatchSample, shown: ShownPhotos) -> pd.DataFrame:
    mapped = shown.mapped
    x, y = lay_out(sample.points[mapped], run.settings.seed).T
    images = sample.images.iloc[mapped // sample.regions][["path", "label"]].reset_index(drop=True)
    return images.assign(region=mapped % sample.regions, attribute=sample.winners[mapped], x=x, y=y)


def _page_data(
    run: StoredRun, sample: PatchSample, shown: ShownPhotos, table: pd.DataFrame, patches: pd.DataFrame
) -> dict[str, Any]:
    attributes = json.loads(table.to_json(orient="records", double_precision=4))
    for number, attribute in enumerate(attributes):
        attribute["typical"] = [shown.patch(patch) for patch in shown.typical[number]]
        attribute["holders"] = strongest(run.classes.profiles[:, number]) if run.names else []
    places = patches[["attribute", "x", "y"]].round(4).to_dict("records")
    images = run.all_images
    return {
        "title": data_name(Path(run.index.data)),
        "backbone": Path(run.settings.extract.backbone).name,
        "images": len(run.images("train")),
        "missing": shown.missing,
        "attributes": attributes,
        "classes": class_pages(run, shown.class_photos) if run.names else [],
        "points": [shown.patch(patch) | place for patch, place in zip(shown.mapped, places, strict=True)],
        "photos": {
            row: {
                "webp": photo.webp,
                "size": photo.size,
                "path": shareable_path(images.at[row, "path"]),
                "label": int(images.at[row, "label"]),
            }
            for row, photo in shown.photos.items()
        },
    }
