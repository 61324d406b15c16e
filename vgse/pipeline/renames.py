"""The user's own names for attributes, which hold for one clustering only."""

import itertools
import logging
from pathlib import Path

from vgse.data.tables.sheets import TableRow, read_rows, read_text
from vgse.errors import InputError
from vgse.files import bytes_key, whole
from vgse.pipeline.contents import Contents
from vgse.pipeline.plan import RENAMES
from vgse.pipeline.results import attribute_columns

log = logging.getLogger(__name__)

HEADER = "attribute,name,clustering"


def clustering_id(contents: Contents) -> str:
    """Changes whenever the attributes do. It starts with a letter, so that no spreadsheet reads it as a number."""
    return "c" + bytes_key(contents.head.centres.tobytes())[:10]


def current_renames(contents: Contents) -> dict[int, str]:
    """The names in the run's rename file, by attribute. A missing or outdated file gives way to a blank one."""
    path, current, count = contents.path / RENAMES, clustering_id(contents), len(contents.head.centres)
    if path.exists() and read_text(path).strip():
        rows = [row for row in read_rows(path) if row.cell(0).lower() != "attribute"]
        named = [row for row in rows if row.cell(1)]
        made_for = {row.cell(2) for row in rows if _is_id(row.cell(2))} or {_owner_of_unmarked(contents, path)}
        if made_for == {current}:
            return {_attribute(path, row, count): " ".join(row.cell(1).split()) for row in named}
        if named:
            _set_aside(path)
    with whole(path) as partial:
        partial.write_text("\n".join([HEADER, *(f"{name},,{current}" for name in attribute_columns(count)), ""]))
    return {}


def _is_id(cell: str) -> bool:
    return len(cell) == 11 and cell[0] == "c" and set(cell) <= set("0123456789abcdef")


def _owner_of_unmarked(contents: Contents, path: Path) -> str:
    """A file that names no clustering was written for the last atlas, or failing that for the attributes of its day."""
    if record := contents.plan.folder.record("report"):
        return record.summary.get("clustering", "")
    is_newer = path.stat().st_mtime_ns > (contents.path / "cluster" / "head.safetensors").stat().st_mtime_ns
    return clustering_id(contents) if is_newer else ""


def _attribute(path: Path, row: TableRow, count: int) -> int:
    number = row.cell(0).lower().removeprefix("a")
    if not number.isdecimal() or int(number) >= count:
        raise InputError(f"{path}, line {row.line}: '{row.cell(0)}' is no attribute. They are a0 to a{count - 1}.")
    if len(row.cells) > 3 or (row.cell(2) and not _is_id(row.cell(2))):
        raise InputError(f"{path}, line {row.line}: expected {HEADER}. Put quotes around a name with a comma.")
    return int(number)


def _set_aside(path: Path) -> None:
    spares = (path.with_stem(f"{path.stem}-earlier-{number}") for number in itertools.count(1))
    target = path.rename(next(spare for spare in spares if not spare.exists()))
    log.warning("%s was written for an earlier clustering. It is kept as %s, and not applied.", path, target.name)
