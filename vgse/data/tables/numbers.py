"""Numbers as spreadsheets show them: decimal commas, thousands marks, percentages, yes and no."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

_WORDS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_TICKS = ("x", "\u2713", "\u2714")
_SPELLING = str.maketrans({"\u2212": "-", "\u2013": "-"} | dict.fromkeys(" '\u2019"))
_NUMBER = {
    mark: re.compile(rf"[-+]?(([1-9]\d{{0,2}}(\{other}\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?%?")
    for mark, other in (".,", ",.")
}


def parse_number(cell: str, decimal_mark: str) -> float | None:
    """The finite number in a cell, or None if it holds something else."""
    text = unicodedata.normalize("NFKC", cell).translate(_SPELLING)
    if not _NUMBER[decimal_mark].fullmatch(text):
        return _WORDS.get(text.lower())
    value = float(text.replace("," if decimal_mark == "." else ".", "").replace(",", ".").rstrip("%"))
    return (value / 100 if text.endswith("%") else value) if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in _NUMBER)


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark shown by the first cell that can be read only one way. None if all that have a comma are like 1,234."""
    ambiguous = False
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark in _NUMBER if parse_number(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0]
            ambiguous |= "," in cell and bool(marks)
    return None if ambiguous else "."


def parse_flags(cells: Sequence[str]) -> list[bool | None] | None:
    """A column of yes and no (or true and false, 1 and 0, or crosses) as booleans. None if it holds anything else.

    An empty cell means no where no cell says so, and is otherwise None.
    """
    values = {cell: 1 if cell.lower() in _TICKS else parse_number(cell, ".") for cell in set(cells) if cell}
    if not set(values.values()) <= {0, 1}:
        return None
    blank = None if 0 in values.values() else False
    return [bool(values[cell]) if cell else blank for cell in cells]
