"""The record that a finished step leaves, and which records belong together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

RECORD, METRICS, RENAMES = "step.json", "metrics.json", "names.csv"
PROVISIONAL = "provisional"  # In the summary of a step that made do without a model. Each report tries it again.

# The stage of each step that does not have its stage's name, and the steps that a run without classes has.
STAGE_OF = {"knowledge": "cluster", "name": "embed", "relations": "embed", "validation": "train"}
WITHOUT_CLASSES = ("extract", "segment", "cluster", "name", "embed", "report")


@dataclass(frozen=True)
class Record:
    """What a step was made from, and what came of it.

    Attributes:
        inputs: A fingerprint of the step's settings and input files.
        needs: The fingerprint of each thing that it read from earlier steps, by `step` or `step.part`.
        gives: A fingerprint of its whole result under "all", and one for each part that can be read alone.
        summary: Its choices and counts, as JSON values.
        files: The names of the files that it wrote.
        unreadable: The content keys of the images that it could not decode.
        format: The version of the run format in which it and its files were written.
    """

    inputs: str
    needs: dict[str, str]
    gives: dict[str, str]
    summary: dict[str, Any]
    files: list[str]
    unreadable: list[str]
    format: int


def given(records: Mapping[str, Record], need: str) -> str | None:
    """The fingerprint that `records` have for `step` or `step.part`, if any."""
    step, _, part = need.partition(".")
    return records[step].gives.get(part or "all") if step in records else None


def consistent(records: Mapping[str, Record]) -> dict[str, Record]:
    """The records of the steps that were made from what the other steps now hold, all the way back."""

    @cache
    def holds(step: str) -> bool:
        needs = records[step].needs.items()
        return all(given(records, need) == then and holds(need.partition(".")[0]) for need, then in needs)

    return {step: record for step, record in records.items() if holds(step)}
