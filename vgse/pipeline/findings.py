"""The tables that `report` leaves, for those who read a run."""

from typing import NamedTuple

import pandas as pd

from vgse.errors import InputError
from vgse.pipeline.contents import Contents
from vgse.pipeline.renames import clustering_id
from vgse.pipeline.results import attribute_columns

ATTRIBUTES, PATCHES = "attributes.parquet", "patches.parquet"
ORIGINS = {"model": "model-labelled", "user": "renamed", "": ""}


def is_reported(contents: Contents) -> bool:
    """Whether the last report was about these attributes. Adding a class does not change that."""
    record = contents.plan.folder.record("report")
    return record is not None and record.summary.get("clustering") == clustering_id(contents)


def read_findings(contents: Contents, name: str) -> pd.DataFrame:
    if not is_reported(contents):
        raise InputError(f"{contents.path}: the report stage is missing or stale. Run `vgse report {contents.path}`.")
    return pd.read_parquet(contents.path / "report" / name)


class Label(NamedTuple):
    text: str
    origin: str


def attribute_names(contents: Contents) -> list[Label]:
    """Each attribute's name in the atlas and where it came from, or its number where there is none."""
    if not is_reported(contents):
        return [Label(name, "") for name in attribute_columns(len(contents.head.centres))]
    table = read_findings(contents, ATTRIBUTES)
    return [Label(name, ORIGINS[by]) for name, by in zip(table["name"], table["named_by"], strict=True)]
