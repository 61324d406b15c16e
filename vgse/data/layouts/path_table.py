"""A data set that is a table of `path,class`, with optional `split` and `group` columns."""

import posixpath
from pathlib import Path

from vgse.data.files import is_image_name
from vgse.data.layouts.listing import Entry, Listing, split_side, without_val
from vgse.data.names import name_key
from vgse.data.tables.classes import CLASS_HEADERS, find_column
from vgse.data.tables.sheets import Row, read_rows
from vgse.errors import InputError

_PATH_HEADERS = ("path", "filepath", "imagepath", "imgpath", "filename", "file", "imagefile", "image", "img")
_SPLIT_HEADERS = ("split", "subset", "set", "partition")
_GROUP_HEADERS = ("group", "groupid", "groups")


def list_path_table(table: Path) -> Listing:
    """The images of a table, sorted by path. Relative paths start at the table's own folder."""
    root = table.parent
    rows = read_rows(table, min_columns=2)
    start = next((i for i, row in enumerate(rows[:50]) if None not in _columns(row)[:2]), None)
    if start is not None:
        header, columns = rows[start].cells, _columns(rows[start])
        rows = [row for row in rows[start + 1 :] if row.cells != header]
    elif len(rows[0].cells) == 2 and is_image_name(rows[0].cells[0]):
        header, columns = ["path", "class"], [0, 1, None, None]
    else:
        raise InputError(f"{table}: needs a header row with the columns 'path' and 'class'.")

    entries: dict[str, tuple[int, Entry]] = {}
    for row in rows:
        where = f"{table}, line {row.line}"
        path, name, split, group = map(row.cell, columns)
        if len(row.cells) > len(header):
            raise InputError(f"{where}: more cells than the header has. Put quotes around text with a comma.")
        if not path or not name:
            raise InputError(f"{where}: the {'class' if path else 'path'} is missing.")
        if (side := split_side(split) if split else "") is None:
            raise InputError(f"{where}: the split is '{split}', but must be train, val, test or empty.")
        entry = Entry(_relative(path, root), name, side, group and name_key(group))
        line, earlier = entries.setdefault(entry.path, (row.line, entry))
        if earlier._replace(name=name_key(earlier.name)) != entry._replace(name=name_key(name)):
            raise InputError(f"{where}: {path} is also on line {line}, with another class, split or group.")
    if not entries:
        raise InputError(f"{table}: lists no images.")
    if not any((root / path).is_file() for path in entries):
        raise InputError(f"{table}: none of its images exist. Paths start at its folder: {root / min(entries)}")
    return Listing(root, without_val([entries[path][1] for path in sorted(entries)]), sources=[table])


def _columns(row: Row) -> list[int | None]:
    return [find_column(row, titles) for titles in (_PATH_HEADERS, CLASS_HEADERS, _SPLIT_HEADERS, _GROUP_HEADERS)]


def _relative(written: str, root: Path) -> str:
    """One spelling for a path, so that the split does not depend on where the set is kept or who wrote the table."""
    path = posixpath.normpath(written.replace("\\", "/"))
    if path.startswith("~/") or Path(path).is_absolute():
        absolute = Path(path).expanduser()
        return (absolute.relative_to(root) if absolute.is_relative_to(root) else absolute).as_posix()
    return path
