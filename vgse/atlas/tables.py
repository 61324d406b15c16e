"""The tables that `report` leaves, for those who read a run."""

from typing import NamedTuple

import pandas as pd

from vgse.atlas.renames import clustering_id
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
    text: str
    origin: str


def attribute_names(run: StoredRun) -> list[Label]:
    """Each attribute's name in the atlas and where it came from, or its number where there is none."""
    if not is_reported(run):
        return [Label(name, "") for name in attribute_columns(run.head.count)]
    table = report_table(run, ATTRIBUTES)
    return [Label(name, ORIGINS[by]) for name, by in zip(table["name"], table["named_by"], strict=True)]
