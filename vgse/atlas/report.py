"""Measuring a run's attributes, and writing the atlas with its tables."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from vgse.atlas import page
from vgse.atlas.attribute_table import table_of_parts, table_of_patches
from vgse.atlas.layout import lay_out
from vgse.atlas.part_photos import part_colour
from vgse.atlas.part_sample import SWATCHES, sample_of
from vgse.atlas.patch_sample import PatchSample, quality_table
from vgse.atlas.renames import read_renames, renew_rename_file
from vgse.atlas.results import class_pages, result_views, strongest, telling_attributes
from vgse.atlas.shown_photos import STEPS, ShownPhotos
from vgse.atlas.tables import ATTRIBUTES, PATCHES
from vgse.attributes.head import Head
from vgse.attributes.parts import PartModel
from vgse.data.tables.sheets import write_csv
from vgse.regions.colours import COLOURS
from vgse.store.index import data_name
from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


def write_report(run: StoredRun, other_heads: Sequence[Head | PartModel], device: str, folder: Path) -> None:
    """Write the page and its tables into `folder`. Stability is measured against `other_heads`."""
    renames, sample = read_renames(run), sample_of(run, run.head)
    results, telling = (result_views(run), telling_attributes(run)) if run.names else (None, [])
    confused = [row for pair in results["confusions"] for row in pair["photos"]] if results else []
    shown = ShownPhotos(run, sample, confused, telling)
    if shown.missing:
        log.warning("%s: %d images are changed or gone, and are not shown.", run.index.root, shown.missing)

    measures = quality_table(run, sample, [sample_of(run, head).region_winners for head in other_heads])
    if run.spec.has_parts:
        table = table_of_parts(run, measures, renames or {})
    else:
        table = table_of_patches(run, measures, renames or {}, sample, shown.specimens(), device)
    patches = _patch_table(run, sample, shown)
    table.to_parquet(folder / ATTRIBUTES)
    patches.to_parquet(folder / PATCHES)
    write_csv(table.reset_index().round(4), folder / "attributes.csv")
    data = {
        "title": data_name(Path(run.index.data)),
        "backbone": Path(run.settings.extract.backbone).name,
        "images": len(run.images("train")),
        "missing": shown.missing,
        "steps": STEPS,
        "photos": shown.for_page(),
        "overview": shown.overview,
        "parts": _parts(run),
        "attributes": _attributes(run, shown, table),
        "classes": _classes(run, shown, telling) if run.names else [],
        "points": _points(sample, shown, patches),
        "results": results,
    }
    (folder / "index.html").write_text(page.render(data), "utf-8")
    if renames is None:  # Last of all, so that a report that fails leaves the names with the model they were for.
        renew_rename_file(run)


def _patch_table(run: StoredRun, sample: PatchSample, shown: ShownPhotos) -> pd.DataFrame:
    mapped = shown.mapped
    x, y = lay_out(sample.map_points[mapped], run.settings.seed).T
    images = sample.images.iloc[mapped // sample.regions][["path", "label"]].reset_index(drop=True)
    return images.assign(region=mapped % sample.regions, attribute=sample.winners[mapped, 0], x=x, y=y)


def _parts(run: StoredRun) -> list[dict[str, str]]:
    names = run.model_names.parts if run.spec.has_parts else []
    return [{"name": name, "colour": part_colour(part)} for part, name in enumerate(names)]


def _attributes(run: StoredRun, shown: ShownPhotos, table: pd.DataFrame) -> list[dict[str, Any]]:
    attributes = json.loads(table.to_json(orient="records", double_precision=4))
    for number, attribute in enumerate(attributes):
        attribute["typical"] = [shown.patch(patch) for patch in shown.typical[number]]
        if run.names:
            strengths = run.classes.profiles[:, number]
            attribute["usual"] = round(float(strengths.mean()), 4)
            attribute["holders"] = strongest(strengths * run.seen)
            attribute["predicted"] = strongest(strengths * ~run.seen * (strengths > strengths.mean()))
        if run.spec.has_parts:
            attribute["part"] = int(run.part_model.part_of[number])
            attribute["swatch"] = (
                run.part_model.is_colour[number].item() and SWATCHES[COLOURS[run.part_model.trait_of[number]]]
            )
    return attributes


def _classes(run: StoredRun, shown: ShownPhotos, telling: list[list[int]]) -> list[dict[str, Any]]:
    return [
        item | {"marks": [shown.patch(patch) | {"attribute": number} for number, patch in shown.marks.get(label, [])]}
        for label, item in enumerate(class_pages(run, telling, shown.class_photos))
    ]


def _points(sample: PatchSample, shown: ShownPhotos, patches: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        shown.patch(patch) | place | {"attributes": winners[winners >= 0].tolist()}
        for patch, place, winners in zip(
            shown.mapped, patches[["x", "y"]].round(4).to_dict("records"), sample.winners[shown.mapped], strict=True
        )
    ]
