"""Telling what a column holds, by its title or its cells: class names, numbers, or just the row's number."""

import re
from collections.abc import Collection
from itertools import islice

from vgse.data.names import name_key, name_words
from vgse.data.tables.numbers import is_number
from vgse.data.tables.sheets import TableRow

PLAIN_CLASS_HEADERS = ("class", "classname", "classes", "classnames")
CLASS_HEADERS = (*PLAIN_CLASS_HEADERS, "label", "labels", "labelname", "category", "categoryname", "species", "name")
INDEX_HEADERS = ("", "#", "id", "index", "classid", "unnamed0")

_COUNTER_WORDS = {"no", "nr", "n\u00b0", "num", "number", "idx", "index", "row", "serial", "label", "code", "#"}
_LEAST_COUNTED_ROWS = 6  # In a shorter table, an attribute may well run 1, 2, 3 by chance.


def find_column(header: TableRow, titles: Collection[str]) -> int | None:
    """The position of the column with the earliest of `titles`, which are name keys."""
    keys = [name_key(cell) for cell in header.cells]
    return next((keys.index(title) for title in titles if title in keys), None)


def holds_numbers(rows: list[TableRow], column: int) -> bool:
    """Whether at least half of the column's first cells are numbers, or yes and no."""
    cells = list(islice(filter(None, (row.cell(column) for row in rows)), 20))
    return 2 * sum(map(is_number, cells)) >= len(cells)


def text_columns(rows: list[TableRow]) -> list[int]:
    width = max((len(row.cells) for row in rows), default=0)
    return [column for column in range(width) if not holds_numbers(rows, column)]


def is_row_number(header: TableRow, rows: list[TableRow], column: int, before_names: bool) -> bool:
    """Whether a column only numbers or identifies the rows, and so says nothing about the classes."""
    title, cells = header.cell(column), [re.sub(r"[.,]0{0,2}$", "", row.cell(column)) for row in rows]
    last_word = name_words(title)[-1].rstrip(".")
    if last_word == "id" or (header.cells and name_key(title) in INDEX_HEADERS and (before_names or title)):
        return True
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells) or len(set(cells)) < len(cells):
        return False
    counts_up = list(map(int, cells)) in [list(range(start, start + len(cells))) for start in (0, 1)]
    return last_word in _COUNTER_WORDS or (counts_up and (before_names or len(cells) >= _LEAST_COUNTED_ROWS))
