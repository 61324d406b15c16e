"""The user's own names for attributes, in the run's `names.csv`. They hold for one clustering only."""

import itertools
import logging
import re
from pathlib import Path
from typing import NamedTuple

from vgse.data.tables.sheets import TableRow, read_rows, read_text
from vgse.errors import InputError
from vgse.files import bytes_key, whole
from vgse.store.reader import StoredRun
from vgse.store.records import RENAMES
from vgse.store.types import attribute_columns

log = logging.getLogger(__name__)

COLUMNS = ("attribute", "name", "clustering")
HEADER = ",".join(COLUMNS)
CLUSTERING_ID = re.compile(r"c[0-9a-f]{10}")


class Rename(NamedTuple):
    """One row of the file. `stray` has any text in a column without a heading."""

    line: int
    attribute: str
    name: str
    clustering: str
    stray: list[str]

    @property
    def is_blank(self) -> bool:
        is_as_written = re.fullmatch(r"(a?\d+)?", self.attribute.lower()) and not (self.name or self.stray)
        return bool(is_as_written and (not self.clustering or CLUSTERING_ID.fullmatch(self.clustering)))


def clustering_id(run: StoredRun) -> str:
    """Changes whenever the attributes do. It starts with a letter, so that no spreadsheet reads it as a number."""
    return "c" + bytes_key(run.head.centres.tobytes())[:10]


def read_renames(run: StoredRun) -> dict[int, str] | None:
    """The user's names by attribute number, or None if the run has no file that was written for these attributes."""
    path, current, count = run.path / RENAMES, clustering_id(run), run.head.count
    if not (rows := _read(path)):
        return None
    made_for = {row.clustering for row in rows if CLUSTERING_ID.fullmatch(row.clustering)}
    if current not in (made_for or {_owner_of_unmarked(run, path)}):
        return None
    names: dict[int, str] = {}
    for row in (row for row in rows if not row.is_blank):
        where, number = f"{path}, line {row.line}", row.attribute.lower().removeprefix("a")
        if not number.isdecimal() or int(number) >= count:
            raise InputError(f"{where}: '{row.attribute}' is no attribute. They are a0 to a{count - 1}.")
        if row.stray or (row.clustering and not CLUSTERING_ID.fullmatch(row.clustering)):
            raise InputError(
                f"{where}: expected {HEADER}, but '{[*row.stray, row.clustering][0]}' is in another cell than the "
                "name's. Put quotes around a name with a comma, and a heading over a column of notes."
            )
        if row.clustering not in ("", current):
            raise InputError(
                f"{where}: '{row.name}' is for the clustering {row.clustering}, but the other rows are for {current}. "
                f"If the name is right for {row.attribute}, write {current} there too."
            )
        if names.setdefault(int(number), row.name) != row.name:
            raise InputError(f"{where}: {row.attribute} is already named '{names[int(number)]}'. Keep one name.")
    return names


def renew_rename_file(run: StoredRun) -> None:
    """Write a blank file for the run's attributes. An earlier one with anything written in is kept beside it."""
    path, current = run.path / RENAMES, clustering_id(run)
    if path.exists() and not re.fullmatch(rf"\s*({HEADER}\s*)?(a\d+,,{CLUSTERING_ID.pattern}\s*)*", read_text(path)):
        spares = (path.with_stem(f"{path.stem}-earlier-{number}") for number in itertools.count(1))
        target = path.rename(next(spare for spare in spares if not spare.exists()))
        log.warning("%s was written for an earlier clustering. It is kept as %s, and not applied.", path, target.name)
    with whole(path) as partial:
        partial.write_text("\n".join([HEADER, *(f"{a},,{current}" for a in attribute_columns(run.head.count)), ""]))


def _read(path: Path) -> list[Rename]:
    """The file's rows. Columns are found by their headings, and those with other headings are the user's notes."""
    rows = read_rows(path) if path.exists() and read_text(path).strip() else []
    headings = [cell.lower() for cell in rows[0].cells] if rows else []
    if COLUMNS[0] not in headings:
        return [_rename(row, list(COLUMNS)) for row in rows]
    if COLUMNS[1] not in headings:
        raise InputError(f"{path}, line {rows[0].line}: no column is headed 'name'. Expected {HEADER}.")
    return [_rename(row, headings) for row in rows[1:]]


def _rename(row: TableRow, headings: list[str]) -> Rename:
    attribute, name, clustering = (row.cell(headings.index(title) if title in headings else None) for title in COLUMNS)
    stray = [cell for title, cell in itertools.zip_longest(headings, row.cells) if cell and not title]
    if CLUSTERING_ID.fullmatch(name) and not clustering:  # The empty cell before the id was deleted.
        name, clustering = "", name
    return Rename(row.line, attribute, " ".join(name.split()), clustering, stray)


def _owner_of_unmarked(run: StoredRun, path: Path) -> str:
    """The clustering of a file that names none: the last atlas's, or else the stored head's if the file is newer."""
    if record := run.records.get("report"):
        return record.summary.get("clustering", "")
    head = run.path / "cluster" / "head.safetensors"
    is_newer = head.exists() and path.stat().st_mtime_ns > head.stat().st_mtime_ns
    return clustering_id(run) if is_newer and run.head.centres.tobytes() in head.read_bytes() else ""
