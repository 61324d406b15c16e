"""Choosing the class, split and group columns of a path table, or refusing where the choice would be a guess."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from vgse.data.layouts.listing import NONE
from vgse.data.layouts.sides import side_within
from vgse.data.names import name_key, name_words, some_names
from vgse.data.tables.headers import CLASS_HEADERS, PLAIN_CLASS_HEADERS
from vgse.data.tables.numbers import is_number, parse_flags
from vgse.errors import InputError

_SPLIT_HEADERS = ("split", "subset", "set", "partition")
_GROUP_HEADERS = ("group", "groupid", "groups")
_ID = "(id|uid|uuid|no|nr|num|number|code|key|name|ref|identifier|hash|barcode)?"
_GROUP = re.compile(f"(patient|subject|participant|individual|lesion|specimen|burst|video|sequence|seq){_ID}")
_PERHAPS_GROUP = re.compile(
    "(site|location|station|camera|session|scene|clip|track|series|study|case|slide|scan|exam|visit|person|user|donor"
    f"|animal|plant|sample|observation|encounter|event|batch|album|hospital|k?fold|cvfold|original|parent){_ID}"
)
_SERIAL = re.compile(r"([^\W\d_]+)[ _-]?\d+")  # Such as P017.


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    cells: list[str]

    @property
    def key(self) -> str:
        return name_key(self.title)

    def determines(self, other: "Column") -> bool:
        """Whether rows that agree in this column always agree in the other."""
        return len(set(zip(self.cells, other.cells, strict=True))) == len(set(self.cells))

    def repeats(self) -> bool:
        filled = list(filter(None, self.cells))
        return len(set(filled)) < len(filled)

    def is_numeric(self) -> bool:
        return all(map(is_number, set(self.cells) - {""}))


def class_column(table: Path, columns: list[Column], wanted: str) -> Column | None:
    """The column of class names. Where one column numbers the classes and another names them, the names win."""
    if wanted:
        return _named(table, columns, wanted, "--class-column")
    titled = [column for key in CLASS_HEADERS for column in columns if column.key == key]
    if not titled:
        raise InputError(
            f"{table}: needs a header with a 'class' column, or --class-column with one of {_titles(columns)}."
        )
    best = titled[0]
    twins = [other for other in columns if other.determines(best) and best.determines(other) and not other.is_numeric()]
    if best.is_numeric() and (worded := [other for other in titled if other in twins]):
        return worded[0]
    rivals = [other for other in twins if best.is_numeric() and other.repeats() and not _is_split(other)]
    if best.key not in PLAIN_CLASS_HEADERS:
        rivals += [
            other for other in titled[1:] if other.key != "name" and other not in twins and not best.determines(other)
        ]
    if rivals:
        raise InputError(
            f"{table}: any of {_titles([best, *rivals])} could be the class. Name one with --class-column."
        )
    return best


def split_columns(table: Path, columns: list[Column], wanted: str) -> list[Column]:
    """The columns that say which side a row is on: in words, or as yes and no under a title such as `is_train`."""
    if wanted:
        return [column] if (column := _named(table, columns, wanted, "--split-column")) else []
    titled = [column for key in _SPLIT_HEADERS for column in columns if column.key == key][:1]
    return [column for column in columns if column in titled or _is_split(column)]


def read_sides(table: Path, columns: list[Column], lines: list[int]) -> list[str]:
    """Each row's side, "train", "val" or "test", or "" where no column gives one."""
    sides = []
    for line, *claims in zip(lines, *(_allowed_sides(table, column, lines) for column in columns), strict=True):
        allowed = [side for side in ("train", "test", "val") if all(side in claim for claim in claims if claim)]
        if not allowed:
            raise InputError(
                f"{table}, line {line}: the columns {_titles(columns)} disagree. Name one with --split-column."
            )
        sides.append(allowed[0] if any(claims) else "")
    return sides


def group_column(
    table: Path, columns: list[Column], wanted: str, labels: Column | None, is_split: bool
) -> Column | None:
    """The column whose rows must stay on one side. `is_split` says that the table gives every row a side itself."""
    if wanted:
        return _named(table, columns, wanted, "--group-column")
    if titled := [column for key in _GROUP_HEADERS for column in columns if column.key == key]:
        return titled[0]
    if labels is None:
        return None
    # A column with a value for each image ties nothing together, and one with a value for each class describes it.
    tying = [column for column in columns if column.repeats() and not labels.determines(column)]
    likely = [column for column in tying if _GROUP.fullmatch(column.key)]
    for column in likely:
        if all(other.determines(column) for other in likely):  # A patient, rather than one of their lesions.
            return column
    possible = [column for column in tying if _has_group_title(column) or _has_group_values(column, labels)]
    if (doubtful := likely or possible) and not is_split:
        raise InputError(
            f"{table}: must images that share a value of {_titles(doubtful)} stay on one side of the split?\n"
            f"If so, give --group-column '{doubtful[0].title}'. If not, give --group-column {NONE}."
        )
    return None


def _has_group_title(column: Column) -> bool:
    """Whether the title is like `site`, `hive_id` or `source_video`."""
    last_word = name_words(column.title)[-1]
    return bool(
        _PERHAPS_GROUP.fullmatch(column.key) or _GROUP.fullmatch(last_word) or last_word in ("id", "uid", "uuid")
    )


def _has_group_values(column: Column, labels: Column) -> bool:
    """Whether most rows share their value with another, and the values are serial codes or each lie in one class."""
    counts = Counter(filter(None, column.cells))
    if 2 * sum(count for count in counts.values() if count > 1) <= len(column.cells):
        return False
    prefixes = {found and found[1] for found in map(_SERIAL.fullmatch, counts)}
    classes_of_values = {(cell, label) for cell, label in zip(column.cells, labels.cells, strict=True) if cell}
    return (len(prefixes) == 1 and None not in prefixes) or len(classes_of_values) == len(counts)


def _named(table: Path, columns: list[Column], wanted: str, flag: str) -> Column | None:
    if wanted.lower() == NONE:
        return None
    matching = [c for c in columns if c.title == wanted] or [c for c in columns if c.key == name_key(wanted)]
    if not matching:
        raise InputError(f"{table}: has no column '{wanted}' for {flag}. It has {_titles(columns)}.")
    return matching[0]


def _is_split(column: Column) -> bool:
    values = set(column.cells) - {""}
    if side_within(column.title) and values and parse_flags(column.cells) is not None:
        return True
    return len(values) < 20 and len(set(map(_side, values)) - {None}) > 1


def _side(cell: str) -> str | None:
    return found[0] if (found := side_within(cell)) and not {"no", "not", "non"} & set(found[1]) else None


def _allowed_sides(table: Path, column: Column, lines: list[int]) -> list[set[str]]:
    """For each row, the sides that this column leaves open. Empty where it says nothing."""
    if (marked := _side(column.title)) and (flags := parse_flags(column.cells)) is not None:
        others = {"train", "val", "test"} - {marked}
        return [set() if flag is None else {marked} if flag else others for flag in flags]
    for line, cell in zip(lines, column.cells, strict=True):
        if cell and not _side(cell):
            raise InputError(
                f"{table}, line {line}: the split is '{cell}', but must be train, val, test or empty.\n"
                f"Yes and no need a title such as is_train. If it is no split, give --split-column {NONE}."
            )
    return [{side} if (side := _side(cell)) else set() for cell in column.cells]


def _titles(columns: list[Column]) -> str:
    return some_names([column.title for column in columns])
