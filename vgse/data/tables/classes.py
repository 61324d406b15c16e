"""Lists of class names, and tables with a row for each class."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from vgse.data.names import check_class_count, name_key
from vgse.data.tables.headers import CLASS_HEADERS, PLAIN_CLASS_HEADERS, find_column
from vgse.data.tables.numbers import find_decimal_mark, is_number, parse_number
from vgse.data.tables.sheets import TABLE_SUFFIXES, TableRow, is_comment, read_rows, read_text
from vgse.errors import InputError

if TYPE_CHECKING:
    from vgse.arrays import Array

log = logging.getLogger(__name__)
T = TypeVar("T")

_LIST_HEADERS = (*CLASS_HEADERS, "names", "unseen", "unseenclass", "unseenclasses")
_DESCRIPTION_HEADERS = ("description", "descriptions", "text", "definition", "caption", "prompt")
_INDEX_HEADERS = ("", "#", "id", "index", "classid", "unnamed0")


def read_names(path: Path) -> list[str]:
    """Class names, one a line or in a column of a table, in order and without repeats."""
    rows = read_rows(path) if path.suffix.lower() in TABLE_SUFFIXES else _lines(path)
    column = None
    for position, row in enumerate(rows[:5]):
        # Under a title, only the plainest words are a header: `label` may be a class, with other classes above it.
        if (column := find_column(row, PLAIN_CLASS_HEADERS if position else _LIST_HEADERS)) is not None:
            rows = rows[position + 1 :]
            break
    if column is None and len(rows) == 1:
        names = rows[0].cells
    else:
        column = _first_text_column(rows) if column is None else column
        names = [row.cell(column) for row in rows]
    check_class_count(path, len(names))
    unique: dict[str, str] = {}
    for name in filter(None, names):
        unique.setdefault(name_key(name), name)
    if not unique:
        raise InputError(f"{path}: lists no class names.")
    return list(unique.values())


def read_class_table(path: Path) -> "dict[str, Array] | dict[str, str]":
    """Each class's name as written, to its float32 numbers or to its description. The header is optional."""
    rows = _table(path)
    header = rows.pop(0) if _is_header(rows[0]) else TableRow(0, [])
    if not rows:
        raise InputError(f"{path}: has a header but no classes.")
    check_class_count(path, len(rows))
    name_column = find_column(header, CLASS_HEADERS)
    if name_column is None:
        name_column = _first_text_column(rows) if header.cells and name_key(header.cell(0)) in _INDEX_HEADERS else 0
    width = max(len(row.cells) for row in [header, *rows])
    columns = [
        column
        for column in range(width)
        if column != name_column
        and any(row.cell(column) for row in rows)
        and not _is_index(header, column, before_names=column < name_column)
    ]
    numeric = [column for column in columns if _holds_numbers(rows, column)]
    described = find_column(header, _DESCRIPTION_HEADERS)
    if len(numeric) > 1 and described in columns:
        raise InputError(f"{path}: has both numbers and descriptions. Save them as two tables, and give both.")
    if numeric and described not in columns:
        if ignored := [header.cell(column) or f"column {column + 1}" for column in columns if column not in numeric]:
            log.warning("%s: left out columns that hold text: %s.", path, ", ".join(ignored))
        return _vectors(path, header, rows, name_column, numeric)
    if not columns:
        raise InputError(f"{path}: needs numbers or a description beside each class name.")
    if described is not None and described < len(header.cells) - 1:
        columns = [described]
    elif described is not None:
        columns = [column for column in columns if column >= described]  # A sentence typed without quotes runs on.
    texts = [" ".join(", ".join(filter(None, map(row.cell, columns))).split()) for row in rows]
    return _without_blanks(path, _by_name(path, rows, name_column, texts), blank="", what="no description")


def _lines(path: Path) -> list[TableRow]:
    """A typed list. Commas belong to the names; bullets, quotes and the numbering of a `classes.txt` do not."""
    rows = []
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line = re.sub(r"^([-*\u2022]\s+|\d+ +(?=\d+\.[^\W\d]))|\s+#\s.*|[,;]+$", "", raw.strip())
        if line and not is_comment(line):
            cells = [re.sub(r"^([\"'])(.*)\1$", r"\2", cell.strip()) for cell in line.split("\t")]
            rows.append(TableRow(number, [cell for cell in cells if cell]))
    return rows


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


def _is_header(row: TableRow) -> bool:
    first, rest = name_key(row.cell(0)), row.cells[1:]
    if first in _INDEX_HEADERS or find_column(row, CLASS_HEADERS + _DESCRIPTION_HEADERS) is not None:
        return True
    return len(rest) > 3 and rest in ([str(i) for i in range(start, start + len(rest))] for start in (0, 1))


def _is_index(header: TableRow, column: int, before_names: bool) -> bool:
    """Whether a column only numbers the rows, as the one that pandas writes first does."""
    title = name_key(header.cell(column))
    return bool(header.cells) and title in _INDEX_HEADERS and (before_names or bool(title))


def _holds_numbers(rows: list[TableRow], column: int) -> bool:
    cells = [row.cell(column) for row in rows[:20] if row.cell(column)]
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _first_text_column(rows: list[TableRow]) -> int:
    width = len(rows[0].cells) if rows else 0
    return next((column for column in range(width) if not _holds_numbers(rows, column)), 0)


def _vectors(
    path: Path, header: TableRow, rows: list[TableRow], name_column: int, columns: list[int]
) -> "dict[str, Array]":
    import numpy as np

    if not header.cells and not any(is_number(rows[0].cell(column)) for column in columns):
        header, *rows = rows  # A header in words that we do not know.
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
        vectors.append((np.array(numbers, np.float32) + 0).tobytes())  # Adding 0 turns -0 into 0.
    zeros = np.zeros(len(columns), np.float32).tobytes()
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
