"""Lists of names: one a line, a column of a table, or a JSON list."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from vgse.data.names import check_class_count, name_key, name_words
from vgse.data.tables.headers import CLASS_HEADERS, PLAIN_CLASS_HEADERS, find_column, is_row_number, text_columns
from vgse.data.tables.numbers import parse_flags
from vgse.data.tables.sheets import TABLE_SUFFIXES, TableRow, is_comment, read_rows, read_text
from vgse.errors import InputError

CLASS_LIST = "classes.txt"
_UNSEEN = ("unseen", "testunseen", "heldout", "holdout", "novel", "zeroshot", "test")
_SEEN = ("seen", "testseen", "base", "train", "training", "trainval", "val", "validation")
_CHOSEN = ("use", "include", "included", "keep", "selected")
_HEADERS = ("unseenclass", "unseenclasses", *CLASS_HEADERS, "names", "unseen")
_TITLE_WORDS = {"unseen", "classes", "categories", "names"}
_DECORATION = re.compile(r"^([-*\u2022]\s+|\d+ +(?=\d+\.[^\W\d]))|\s+#\s.*|[,;]+$|^[-=_*]{3,}$")


class NameList(NamedTuple):
    names: list[str]  # in order, without repeats
    possible_header: TableRow | None  # the first name's row, if no header stands above it and other names follow


def read_names(path: Path, known: Collection[str] = ()) -> list[str]:
    """The names in a list, in order and without repeats. A name in `known` is never taken for a header."""
    return read_list(path, known).names


def read_list(path: Path, known: Collection[str] = (), of_unseen: bool = False) -> NameList:
    """As `read_names`, with what the caller needs to check for an unknown header.

    With `of_unseen`, a table that marks classes as seen or unseen gives only the unseen ones.
    """
    keys = set(map(name_key, known))
    rows = _rows(path, keys)
    header, column, rows = _split_off_header(path, rows, keys)
    if column is None and len(rows) == 1 and len(text_columns(rows)) != 1:
        names, first = rows[0].cells, None
    else:
        column = _only_text_column(path, rows) if column is None else column
        if {row.cell(column).lower() for row in rows} in ({"yes", "no"}, {"true", "false"}) and not keys & {
            "yes",
            "true",
        }:
            raise InputError(f"{path}: has a column of yes and no, but none headed 'class'.")
        chosen = _chosen_rows(path, header, rows, column, of_unseen)
        names = [row.cell(column) for row in chosen]
        first = TableRow(chosen[0].line, names[:1]) if len(chosen) > 1 and not header.cells else None
    check_class_count(path, len(names))
    unique: dict[str, str] = {}
    for name in filter(None, names):
        unique.setdefault(name_key(name), name)
    if not unique:
        raise InputError(f"{path}: lists no class names.")
    return NameList(list(unique.values()), first)


def _rows(path: Path, known: set[str]) -> list[TableRow]:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_rows(path)
    text = read_text(path)
    if path.suffix.lower() == ".json" or re.match(r"\s*(\{|\[\s*[\"'\d{\]])", text):
        return _json_rows(path, text)
    rows = _typed_rows(text)
    pieces = TableRow(0, re.split("[,;|]", rows[0].cell(0)) if rows else [])
    if len(pieces.cells) > 1 and name_key(rows[0].cell(0)) not in known:
        if find_column(pieces, _HEADERS) is not None:
            return read_rows(path)
        if len(rows) == 1 and not text.lstrip().startswith(('"', "'")) and not rows[0].cell(0).endswith("(new)"):
            raise InputError(
                f"{path}, line {rows[0].line}: '{rows[0].cell(0)}' looks like several classes. Put one a line."
            )
    for row in rows[1:]:
        if row.cell(0).endswith(":") and name_key(row.cell(0)) not in known:
            raise InputError(f"{path}, line {row.line}: '{row.cell(0)}' starts a second list. Give only one.")
    return rows


def _typed_rows(text: str) -> list[TableRow]:
    """A typed list. Commas belong to the names; bullets, quotes, rules and the numbering of a `classes.txt` do not."""
    rows = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = _DECORATION.sub("", raw.strip())
        if line and not is_comment(line):
            cells = [cell.strip() for cell in line.split("\t")]
            rows.append(TableRow(number, [_unquoted(cell) for cell in cells]))
    return rows


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r"\"([^\"]*)\"|'([^']*)'|\u201c([^\u201d]*)\u201d", cell)
    return "".join(quoted.groups("")).strip() if quoted else cell


def _json_rows(path: Path, text: str) -> list[TableRow]:
    """A JSON list of names, alone or under a key such as `unseen`, as a one-column table with a header."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}). Mend it, or put one name a line.") from error
    if isinstance(content, dict):
        by_key = {name_key(key): value for key, value in content.items()}
        content = next((by_key[key] for key in ("unseen", *_HEADERS) if key in by_key), None)
    if not isinstance(content, list) or not all(type(name) in (str, int) for name in content):
        raise InputError(f'{path}: expected a JSON list of names, such as ["emu", "ketch"].')
    return [TableRow(0, ["class"]), *(TableRow(1, [str(name).strip()]) for name in content)]


def _split_off_header(path: Path, rows: list[TableRow], known: set[str]) -> tuple[TableRow, int | None, list[TableRow]]:
    """The header (empty if there is none), the column of names if the header shows it, and the rows below."""
    for position, row in enumerate(rows[:5]):
        is_wide = len(row.cells) > 1
        # Under a title, only the plainest words are a header: `label` may be a class, with other classes above it.
        column = find_column(row, _HEADERS if is_wide or not position else PLAIN_CLASS_HEADERS)
        if name_key(row.cell(column or 0)) in known and row.line and not (is_wide and column is not None):
            if column is not None and not position and path.suffix.lower() in TABLE_SUFFIXES:
                raise InputError(
                    f"{path}, line {row.line}: '{row.cell(column)}' could be the header or the class of that name. "
                    "Save the list as .txt, one name a line, with no header."
                )
            break
        if column is not None:
            return row, column, [below for below in rows[position + 1 :] if not is_wide or below.cells != row.cells]
    if len(rows) > 1 and len(rows[0].cells) == 1 and name_key(title := rows[0].cell(0)) not in known:
        words = set(name_words(title))
        if "seen" in words and title.endswith(":"):
            raise InputError(f"{path}, line {rows[0].line}: '{title}' heads a list of seen classes. Remove it.")
        if title.endswith(":") or words & _TITLE_WORDS:
            return rows[0], None, rows[1:]
    return TableRow(0, []), None, rows


def _only_text_column(path: Path, rows: list[TableRow]) -> int:
    """The column of names in a table that has no header to say which it is."""
    columns = [column for column in text_columns(rows) if not _is_marks(rows, column)]
    if len(columns) > 1:
        row = next((row for row in rows if row.cell(columns[1])), rows[0])
        raise InputError(
            f"{path}, line {row.line}: '{row.cell(columns[0])}' and '{row.cell(columns[1])}' share a line. "
            "Put one name a line, or head the column of names with 'class'."
        )
    return columns[0] if columns else 0


def _is_marks(rows: list[TableRow], column: int) -> bool:
    cells = [row.cell(column) for row in rows]
    return parse_flags(cells) is not None or {name_key(cell) for cell in cells if cell} <= {*_SEEN, *_UNSEEN}


def _chosen_rows(path: Path, header: TableRow, rows: list[TableRow], names: int, of_unseen: bool) -> list[TableRow]:
    """The rows that the table's yes/no or seen/unseen column picks, or all of them if it has no such column."""
    picks: dict[str, list[bool]] = {}
    unclear = []
    for column in range(max((len(row.cells) for row in rows), default=0)):
        if column == names or not _is_marks(rows, column) or is_row_number(header, rows, column, column < names):
            continue
        cells, title = [row.cell(column) for row in rows], header.cell(column) or f"column {column + 1}"
        key = re.sub(r"^is|(class|classes)?\??$", "", name_key(title))
        flags = parse_flags(cells)
        if flags is None and of_unseen:
            picks[title] = [name_key(cell) in _UNSEEN for cell in cells]
        elif flags is not None and (key in _CHOSEN or (of_unseen and key in _UNSEEN)):
            picks[title] = [flag is True for flag in flags]
        elif flags is not None and of_unseen and key in ("seen", "train", "training", "trainval"):
            picks[title] = [flag is False for flag in flags]
        elif len(set(flags or cells)) > 1:
            unclear.append(title)
    if len({tuple(pick) for pick in picks.values()}) > 1:
        raise InputError(f"{path}: the columns {' and '.join(picks)} pick different classes. Keep only one.")
    if len(unclear) == 1 and not picks:  # Several such columns are attributes, in a table of knowledge.
        raise InputError(
            f"{path}: cannot tell which rows '{unclear[0]}' picks. "
            f"Head it '{'unseen' if of_unseen else 'use'}', with yes for those that count, or list only those."
        )
    return [row for position, row in enumerate(rows) if all(pick[position] for pick in picks.values())]


def class_list(matrix: Path) -> Path | None:
    """The file that names a bare matrix's rows: beside it, as in AwA, or one folder up, as in CUB."""
    return next((path for folder in matrix.absolute().parents[:2] if (path := folder / CLASS_LIST).is_file()), None)
