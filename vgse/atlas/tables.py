"""The tables that `report` leaves, for those who read a run."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from vgse.atlas.renames import clustering_id
from vgse.attributes.names import numbered
from vgse.errors import InputError
from vgse.store.reader import StoredRun
from vgse.store.types import attribute_columns

ATTRIBUTES, PATCHES = "attributes.parquet", "patches.parquet"
ORIGINS = {"model": "model-labelled", "user": "renamed", "": ""}


def is_reported(run: StoredRun) -> bool:
    """Whether the last report was about these attributes. Adding a class does not change that."""
    record = run.records.get("report")
    return record is not None and record.summary.get("clustering") == clustering_id(run)


def report_table(run: StoredRun, name: str) -> pd.DataFrame:
    if not is_reported(run):
        raise InputError(f"{run.path}: the report stage is missing or stale. Run `vgse report {run.path}`.")
    return run.table(f"report/{name}")


class Label(NamedTuple):
    """A name, which the "model" or the "user" gave, or "" if it is only the attribute's id."""

    text: str
    named_by: str

    @property
    def origin(self) -> str:
        return ORIGINS[self.named_by]


def attribute_names(run: StoredRun) -> list[Label]:
    """Each attribute's name and where it came from, with the renames of the last atlas. Without a name, its id."""
    if not is_reported(run):
        return labelled(dict(enumerate(run.model_names.attributes)) if run.spec.has_parts else {}, {}, run.head.count)
    table = report_table(run, ATTRIBUTES)
    if not run.spec.has_parts:
        return [Label(name, by) for name, by in zip(table["name"], table["named_by"], strict=True)]
    renames = {number: row.name for number, row in enumerate(table.itertuples()) if row.named_by == "user"}
    return labelled(dict(enumerate(run.model_names.attributes)), renames, run.head.count)


def labelled(model_names: Mapping[int, str], renames: Mapping[int, str], count: int) -> list[Label]:
    """A different name for each of `count` attributes. Where two are the same, a user's keeps its form."""
    found = {number: Label(name, "user") for number, name in renames.items()}
    for number, name in enumerate(attribute_columns(count)):
        found.setdefault(number, Label(model_names[number], "model") if number in model_names else Label(name, ""))
    names = dict(zip(found, numbered([label.text for label in found.values()]), strict=True))
    return [Label(names[number], found[number].named_by) for number in range(count)]
