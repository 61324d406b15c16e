"""Tables with a row for each class, which holds numbers or a description."""

import logging
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from vgse.data.names import check_class_count, name_key, some_names
from vgse.data.tables.headers import (
    CLASS_HEADERS,
    INDEX_HEADERS,
    PLAIN_CLASS_HEADERS,
    find_column,
    holds_numbers,
    is_row_number,
    text_columns,
)
from vgse.data.tables.numbers import find_decimal_mark, is_number, parse_number
from vgse.data.tables.sheets import TableRow, read_rows
from vgse.errors import InputError

if TYPE_CHECKING:
    from vgse.arrays import Array

log = logging.getLogger(__name__)
T = TypeVar("T")

_DESCRIPTION_HEADERS = ("description", "descriptions", "text", "definition", "caption", "prompt")
_REMARK_HEADERS = ("note", "notes", "comment", "comments", "remark", "remarks", "source", "reference", "author", "url")
_MEASURE = re.compile(r"[-+]?\d[\d.,]* ?[^\W\d]{1,5}|[$\u20ac\u00a3] ?\d[\d.,]*")


def read_class_table(
    path: Path, classes: Collection[str] = (), seen: Collection[str] | None = None
) -> "dict[str, Array] | dict[str, str]":
    """Each class's name as written, to its float32 numbers or to its description. The header is optional.

    Where several columns could hold the names, the one that matches `classes` does. Beside numbers, a column of
    categories becomes a 0/1 column for each category that a class in `seen` has (by default, any class).
    """
    rows, keys = _table(path), set(map(name_key, classes))
    header = rows.pop(0) if _is_header(rows[0], rows[1:], keys) else TableRow(0, [])
    if not rows:
        raise InputError(f"{path}: has a header but no classes.")
    check_class_count(path, len(rows))
    name_column = _name_column(header, rows, keys)
    columns = [
        column
        for column in range(max(len(row.cells) for row in [header, *rows]))
        if column != name_column
        and any(row.cell(column) for row in rows)
        and not is_row_number(header, rows, column, before_names=column < name_column)
    ]
    if not columns:
        raise InputError(f"{path}: needs numbers or a description beside each class name.")
    numeric = [column for column in columns if holds_numbers(rows, column) or _holds_measures(rows, column)]
    worded = [column for column in columns if column not in numeric]
    telling = [column for column in worded if name_key(header.cell(column)) not in _REMARK_HEADERS]
    described = find_column(header, _DESCRIPTION_HEADERS)
    if described not in worded:
        described = next((column for column in telling if numeric and _holds_sentences(rows, column)), None)
    if len(numeric) > 1 and described is not None:
        raise InputError(
            f"{path}: has both numbers and descriptions, in {_titles(header, [described])}. "
            "Save them as two tables and give both, or head that column 'notes' to leave it out."
        )
    if numeric and described is None:
        seen_keys = None if seen is None else set(map(name_key, seen))
        reference = [row for row in rows if seen_keys is None or name_key(row.cell(name_column)) in seen_keys]
        categories = [(column, value) for column in telling for value in _categories(reference, column)]
        _report_unused(path, header, set(worded) - {column for column, _ in categories})
        return _vectors(path, header, rows, name_column, numeric, categories)
    _report_unused(path, header, numeric)
    if described is not None and described < len(header.cells) - 1:
        columns = [described]
    elif described is not None:
        columns = [column for column in columns if column >= described]  # A sentence typed without quotes runs on.
    texts = [" ".join(", ".join(filter(None, map(row.cell, columns))).split()) for row in rows]
    return _without_blanks(path, _by_name(path, rows, name_column, texts), blank="", what="no description")


def _holds_measures(rows: list[TableRow], column: int) -> bool:
    """Whether most cells are like `25 kg`. They count as numbers, so that they are refused and not left out."""
    return 2 * sum(bool(_MEASURE.fullmatch(row.cell(column))) for row in rows) > len(rows)


def _holds_sentences(rows: list[TableRow], column: int) -> bool:
    return 2 * sum(len(row.cell(column).split()) > 4 for row in rows) > len(rows)


def _categories(rows: list[TableRow], column: int) -> list[str]:
    """The keys of a text column's values. There are none unless the values differ and some repeat."""
    values = [name_key(row.cell(column)) for row in rows if row.cell(column)]
    return sorted(set(values)) if 1 < len(set(values)) < len(values) else []


def _titles(header: TableRow, columns: Collection[int]) -> str:
    return some_names([header.cell(column) or f"column {column + 1}" for column in sorted(columns)])


def _report_unused(path: Path, header: TableRow, columns: Collection[int]) -> None:
    if columns:
        log.warning("%s: left out %s.", path, _titles(header, columns))


def _name_column(header: TableRow, rows: list[TableRow], classes: set[str]) -> int:
    """The column headed as the class, or else the first that is no row number, unless another matches more classes."""
    texts, titled = text_columns(rows), find_column(header, CLASS_HEADERS)
    if titled is None:
        is_numbered = header.cells and (
            name_key(header.cell(0)) in INDEX_HEADERS or is_row_number(header, rows, 0, True)
        )
        titled = texts[0] if is_numbered and texts and texts[0] != find_column(header, _DESCRIPTION_HEADERS) else 0
    return max(
        [titled, 0, *texts], key=lambda column: len(classes & {name_key(row.cell(column)[:200]) for row in rows})
    )


def _table(path: Path) -> list[TableRow]:
    """The rows from the first wide one on, without titles above the table, repeated headers or a total below it."""
    rows = read_rows(path, min_columns=2)
    if len(rows) > 1 and name_key(rows[-1].cells[0]) in ("total", "grandtotal"):
        rows.pop()
    wide = [i for i, row in enumerate(rows[:50]) if sum(map(bool, row.cells)) > 1]
    if not wide:
        raise InputError(f"{path}: needs two or more columns, parted by commas, semicolons or tabs.")
    start = next((i for i in wide[:5] if name_key(rows[i].cells[0]) in PLAIN_CLASS_HEADERS), wide[0])
    return [rows[start], *(row for row in rows[start + 1 :] if row.cells != rows[start].cells)]


def _is_header(row: TableRow, below: list[TableRow], classes: set[str]) -> bool:
    """Whether the first row has words above columns of numbers, a known title, or just the columns' numbers."""
    over_numbers = [
        cell
        for column, cell in enumerate(row.cells)
        if column and below and below[0].cell(column) and holds_numbers(below, column)
    ]
    if over_numbers and not any(map(is_number, over_numbers)):
        return True
    if over_numbers and name_key(row.cell(0)) in classes:
        return False
    first, rest = name_key(row.cell(0)), row.cells[1:]
    if first in INDEX_HEADERS or find_column(row, CLASS_HEADERS + _DESCRIPTION_HEADERS) is not None:
        return True
    return len(rest) > 3 and rest in ([str(i) for i in range(start, start + len(rest))] for start in (0, 1))


def _vectors(
    path: Path,
    header: TableRow,
    rows: list[TableRow],
    name_column: int,
    columns: list[int],
    categories: list[tuple[int, str]],
) -> "dict[str, Array]":
    """Each class's numbers in `columns`, then a 0 or 1 for each (column, value) in `categories`."""
    import numpy as np

    mark = find_decimal_mark(row.cell(column) for row in rows for column in columns)
    if mark is None:
        line, cell = next((row.line, row.cell(c)) for row in rows for c in columns if "," in row.cell(c))
        raise InputError(f"{path}, line {line}: the comma in '{cell}' could mark decimals or thousands. Use a point.")
    for row in rows:
        if header.cells and len(row.cells) > len(header.cells):
            raise InputError(f"{path}, line {row.line}: {len(row.cells)} cells, but {len(header.cells)} in the header.")
    vectors = []
    for row in rows:
        numbers = [parse_number(row.cell(column), mark) for column in columns]
        for column, number in zip(columns, numbers, strict=True):
            if number is None or abs(number) > 1e18:  # The square of anything larger overflows float32.
                found = f"'{row.cell(column)}'" if row.cell(column) else "nothing"
                place = f"'{header.cell(column)}'" if header.cell(column) else column + 1
                raise InputError(f"{path}, line {row.line}: expected a number in column {place}, found {found}.")
        numbers += [name_key(row.cell(column)) == value for column, value in categories]
        vectors.append((np.array(numbers, np.float32) + 0).tobytes())  # Adding 0 turns -0 into 0.
    zeros = np.zeros(len(columns) + len(categories), np.float32).tobytes()
    table = _without_blanks(path, _by_name(path, rows, name_column, vectors), blank=zeros, what="only zeros")
    return {name: np.frombuffer(vector, np.float32).copy() for name, vector in table.items()}


def _by_name(path: Path, rows: list[TableRow], name_column: int, values: list[T]) -> dict[str, T]:
    """Each row's value under its name. A name may come again only with the same value."""
    first: dict[str, tuple[TableRow, T]] = {}
    for row, value in zip(rows, values, strict=True):
        if not (name := row.cell(name_column)):
            raise InputError(f"{path}, line {row.line}: the name is missing.")
        earlier, earlier_value = first.setdefault(name_key(name), (row, value))
        if earlier_value != value:
            raise InputError(f"{path}, line {row.line}: '{name}' is also on line {earlier.line}, with other values.")
    return {row.cell(name_column): value for row, value in first.values()}


def _without_blanks(path: Path, table: dict[str, T], blank: T, what: str) -> dict[str, T]:
    if blanks := [name for name, value in table.items() if value == blank]:
        log.warning("%s: left out %d classes with %s, such as '%s'.", path, len(blanks), what, blanks[0])
    return {name: value for name, value in table.items() if value != blank}
