"""Rows of text cells from a CSV file or a workbook, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from vgse.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_BYTES = 200_000_000
MAX_CELLS = 25_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)

_DELIMITERS = "\t;|,"  # In the order that settles a tie: commas also turn up inside numbers and sentences.
_FORMULA = re.compile(r"[\t\r]|['\s]*[=+\-@]")


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # stripped, with no empty cells at the end

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def read_text(path: Path) -> str:
    """A text file in UTF-8, or in UTF-16 with a byte-order mark. Any other encoding would be a guess."""
    import charset_normalizer

    _check_file(path)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    match = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16"], threshold=math.inf).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{path}: cannot be read as text, as its encoding is not UTF-8. Save it as UTF-8, 'CSV UTF-8' or .xlsx."
        )
    return text.rstrip("\x1a")


def read_rows(path: Path, min_columns: int = 1) -> list[TableRow]:
    """The rows that hold something, from delimited text or from a workbook's first sheet that is wide enough."""
    rows = _workbook_rows(path, min_columns) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_rows(path)
    rows = [row for row in rows if row.cells and not (len(row.cells) == 1 and is_comment(row.cells[0]))]
    if not rows:
        raise InputError(f"{path}: is empty.")
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    return [TableRow(row.line, row.cells[margin:]) for row in rows] if margin else rows


def is_comment(line: str) -> bool:
    """`# text` is a comment, as is the fence of a pasted code block. `#1` is a name."""
    return line.startswith("```") or (line.startswith("#") and not line.lstrip("#")[:1].strip())


def write_csv(frame: "DataFrame", target: Path | TextIO) -> None:
    """Write a table without its index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.rename(columns=_defuse)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, safe.iloc[:, position].map(_defuse))
    safe.to_csv(target, index=False, lineterminator="\n")


def _defuse(cell: object) -> object:
    # Python's CSV writer leaves a bare carriage return unquoted, and a spreadsheet would start a new row there.
    if not isinstance(cell, str):
        return cell
    return ("'" + cell if _FORMULA.match(cell) else cell).replace("\r\n", "\n").replace("\r", "\n")


def _row(line: int, raw: list[str]) -> TableRow:
    cells = [(cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell).strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return TableRow(line, cells)


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}.")
    _check_size(path, size=path.stat().st_size)


def _check_size(path: Path, size: int = 0, cells: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS:
        raise InputError(f"{path}: over the limit for a table, {MAX_BYTES // 10**6} MB or {MAX_CELLS:,} cells.")


def _text_rows(path: Path) -> list[TableRow]:
    text = read_text(path)
    hint = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel's own way to name the delimiter.
    delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda candidate: _fit(text[:200_000], candidate))
    _check_size(path, cells=text.count(delimiter) + text.count("\n"))
    reader = csv.reader(io.StringIO(text + "\n\n", newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(_row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quote left open?") from error
    if rows[-1].cells:  # Only an open quote takes in the empty line that was added.
        raise InputError(f"{path}, line {rows[-1].line}: a quote is opened and never closed.")
    return rows[1:] if hint else rows


def _fit(sample: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows the delimiter splits at all, and how many of those to the same width."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        widths = Counter(len(cells) for cells in islice(reader, 50) if len(cells) > 1)
    except csv.Error:
        return 0, 0
    return widths.total(), max(widths.values(), default=0)


def _workbook_rows(path: Path, min_columns: int) -> list[TableRow]:
    import zipfile
    from contextlib import closing

    import openpyxl

    _check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, size=sum(member.file_size for member in archive.infolist()))
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # Some programs record a wrong size, and rows past it would be lost.
                rows, cells = [], 0
                for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    cells += len(values) + 1
                    _check_size(path, cells=cells)
                    if (row := _row(line, ["" if value is None else str(value) for value in values])).cells:
                        rows.append(row)
                if any(sum(map(bool, row.cells)) >= min_columns for row in rows):
                    return rows
    except InputError:
        raise
    except Exception as error:  # The zip, XML and openpyxl layers each have their own types.
        raise InputError(f"{path}: not a readable .xlsx workbook ({error}).") from error
    raise InputError(f"{path}: no sheet holds {'anything' if min_columns == 1 else 'a table'}.")
