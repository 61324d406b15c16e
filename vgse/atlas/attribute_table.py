"""The table of a run's attributes: a row for each, in the order of their numbers. `rank` is its place in the atlas."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from vgse.atlas import naming, ranking
from vgse.atlas.patch_sample import PatchSample
from vgse.atlas.photos import Specimen
from vgse.atlas.tables import labelled
from vgse.atlas.vocabulary import BUILT_IN, Vocabulary
from vgse.data.tables.lists import read_names
from vgse.errors import InputError
from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


def table_of_parts(run: StoredRun, measures: pd.DataFrame, renames: dict[int, str]) -> pd.DataFrame:
    """Parts are ranked from top to bottom, and within each its colours and then its looks, the commonest first."""
    model, names = run.part_model, run.model_names
    table = _names(measures, dict(enumerate(names.attributes)), renames)
    table["part"], table["kind"] = np.array(names.parts)[model.part_of], np.where(model.is_colour, "colour", "look")
    order = np.lexsort((-measures["share"].to_numpy(), ~model.is_colour, model.part_of))
    return table.join(measures).assign(background="", rank=np.argsort(order) + 1)


def table_of_patches(
    run: StoredRun,
    measures: pd.DataFrame,
    renames: dict[int, str],
    sample: PatchSample,
    specimens: dict[int, Specimen],
    device: str,
) -> pd.DataFrame:
    """Attributes are named from their `specimens`, and background is ranked last."""
    numbers = range(sample.count)
    borders = ranking.border_shares(run.regions.read("mask", sample.images["key"]), sample.regions)
    outward = ranking.outwardness(sample.winners[:, 0], borders, sample.count)
    detail = np.array([specimens[number].detail if number in specimens else np.nan for number in numbers])
    is_flat, is_backdrop = ranking.flat_ones(detail, outward)
    looks = [naming.Appearance(naming.borne_out(s.colours), is_flat[n], is_backdrop[n]) for n, s in specimens.items()]
    names = _model_names(run, specimens, looks, device) if run.settings.report.names else {}

    table = _names(measures, {number: name.text for number, name in names.items()}, renames).join(measures)
    spread = table["classes"].to_numpy() / run.seen.sum() if run.names else np.zeros(sample.count)
    is_scenery = np.array([number in names and names[number].is_scenery for number in numbers])
    table["background"] = ranking.background_reasons(is_backdrop, outward, spread, is_scenery)
    return table.assign(rank=np.argsort(ranking.listing_order(table, outward)) + 1)


def _names(measures: pd.DataFrame, model_names: dict[int, str], renames: dict[int, str]) -> pd.DataFrame:
    return pd.DataFrame(labelled(model_names, renames, len(measures)), measures.index, ["name", "named_by"])


def _model_names(
    run: StoredRun, specimens: dict[int, Specimen], looks: list[naming.Appearance], device: str
) -> dict[int, naming.Name]:
    """The built-in words tell what is scenery, even where the names come from the user's."""
    pictures, file = [one.picture for one in specimens.values()], run.settings.report.vocabulary
    vocabularies = [BUILT_IN, Vocabulary(read_names(Path(file)))] if file else [BUILT_IN]
    try:
        found = [naming.name_attributes(pictures, looks, vocabulary, device) for vocabulary in vocabularies]
    except InputError as error:
        again = f"Then delete {run.path / 'report'} and run `vgse report` again."
        log.warning("The attributes keep their numbers. %s. %s", str(error).rstrip("."), again)
        return {}
    names = [naming.Name(own.text, usual.is_scenery) for usual, own in zip(found[0], found[-1], strict=True)]
    return dict(zip(specimens, names, strict=True))
