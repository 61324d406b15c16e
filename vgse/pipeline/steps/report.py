"""Name and measure the attributes, and write the atlas."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vgse.atlas import naming, page, ranking
from vgse.atlas.colours import borne_out
from vgse.atlas.layout import lay_out
from vgse.atlas.photos import Specimen
from vgse.atlas.vocabulary import BUILT_IN, Vocabulary
from vgse.data.tables.lists import read_names
from vgse.data.tables.sheets import write_csv
from vgse.errors import InputError
from vgse.pipeline import atlas_results
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.exhibits import Exhibits
from vgse.pipeline.findings import ATTRIBUTES, PATCHES
from vgse.pipeline.renames import clustering_id, current_renames
from vgse.pipeline.runner import default_out
from vgse.pipeline.survey import Survey, quality_table

log = logging.getLogger(__name__)


def build(contents: Contents, folder: Path) -> Built:
    options = contents.settings.report
    vocabulary = Vocabulary(read_names(Path(options.vocabulary))) if options.vocabulary else BUILT_IN
    renames, survey = current_renames(contents), Survey.of(contents, contents.head)
    results = atlas_results.results(contents) if contents.names else None
    exhibits = Exhibits(
        contents, survey, [row for pair in results["confusions"] for row in pair["photos"]] if results else []
    )
    if exhibits.missing:
        log.warning("%s: %d images are changed or gone, and are not shown.", contents.plan.index.root, exhibits.missing)

    table = _attribute_table(contents, survey, exhibits.specimens(), vocabulary, renames)
    patches = _patch_table(contents, survey, exhibits)
    table.to_parquet(folder / ATTRIBUTES)
    patches.to_parquet(folder / PATCHES)
    write_csv(table.reset_index().round(4), folder / "attributes.csv")
    data = _page_data(contents, survey, exhibits, table, patches) | {"results": results}
    (folder / "index.html").write_text(page.render(data), "utf-8")
    return {}, {"clustering": clustering_id(contents)}


def _attribute_table(
    contents: Contents, survey: Survey, specimens: dict[int, Specimen], vocabulary: Vocabulary, renames: dict[int, str]
) -> pd.DataFrame:
    """A row for each attribute, in the order of their numbers. `rank` is its place in the atlas."""
    table, numbers = quality_table(contents, survey), range(survey.count)
    borders = ranking.border_shares(contents.regions.read("mask", survey.images["key"]), survey.regions)
    outward = ranking.outwardness(survey.winners, borders, survey.count)
    detail = np.array([specimens[number].detail if number in specimens else np.nan for number in numbers])
    is_flat, is_backdrop = ranking.flat_ones(detail, outward)
    evidence = [naming.Evidence(borne_out(one.colours), is_flat[n], is_backdrop[n]) for n, one in specimens.items()]
    names = _model_names(contents, specimens, evidence, vocabulary) if contents.settings.report.names else {}

    chosen = {number: (name.text, "model") for number, name in names.items()}
    chosen |= {number: (name, "user") for number, name in renames.items()}
    named = [chosen.get(number, (table.index[number], "")) for number in numbers]
    table = pd.DataFrame(named, table.index, ["name", "named_by"]).join(table)
    spread = table["classes"].to_numpy() / contents.seen.sum() if contents.names else np.zeros(survey.count)
    is_scenery = np.array([number in names and names[number].is_scenery for number in numbers])
    table["background"] = ranking.background_reasons(is_backdrop, outward, spread, is_scenery)
    return table.assign(rank=np.argsort(ranking.listing_order(table, outward)) + 1)


def _model_names(
    contents: Contents, specimens: dict[int, Specimen], evidence: list[naming.Evidence], vocabulary: Vocabulary
) -> dict[int, naming.Name]:
    try:
        names = naming.name_attributes(
            [one.picture for one in specimens.values()], evidence, vocabulary, contents.device
        )
    except InputError as error:
        again = f"Then delete {contents.path / 'report'} and run `vgse report` again."
        log.warning("The attributes keep their numbers. %s. %s", str(error).rstrip("."), again)
        return {}
    return dict(zip(specimens, names, strict=True))


def _patch_table(contents: Contents, survey: Survey, exhibits: Exhibits) -> pd.DataFrame:
    mapped = exhibits.mapped
    x, y = lay_out(survey.points[mapped], contents.settings.seed).T
    images = survey.images.iloc[mapped // survey.regions][["path", "label"]].reset_index(drop=True)
    return images.assign(region=mapped % survey.regions, attribute=survey.winners[mapped], x=x, y=y)


def _page_data(
    contents: Contents, survey: Survey, exhibits: Exhibits, table: pd.DataFrame, patches: pd.DataFrame
) -> dict[str, Any]:
    attributes = json.loads(table.to_json(orient="records", double_precision=4))
    for number, attribute in enumerate(attributes):
        attribute["typical"] = [exhibits.patch(patch) for patch in exhibits.typical[number]]
        attribute["holders"] = atlas_results.strongest(contents.classes.profiles[:, number]) if contents.names else []
    places = patches[["attribute", "x", "y"]].round(4).to_dict("records")
    images = contents.all_images
    return {
        "title": default_out(Path(contents.plan.index.data)).name,
        "backbone": Path(contents.settings.extract.backbone).name,
        "images": len(contents.images("train")),
        "missing": exhibits.missing,
        "attributes": attributes,
        "classes": atlas_results.class_pages(contents, exhibits.class_photos) if contents.names else [],
        "points": [exhibits.patch(patch) | place for patch, place in zip(exhibits.mapped, places, strict=True)],
        "photos": {
            row: {
                "webp": shown.webp,
                "size": shown.size,
                "path": images.at[row, "path"],
                "label": int(images.at[row, "label"]),
            }
            for row, shown in exhibits.photos.items()
        },
    }
