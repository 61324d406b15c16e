"""Reading a table of boxes around the objects in a data set's pictures."""

import logging
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vgse.arrays import Array
from vgse.data.files import is_image_name
from vgse.data.layouts.benchmarks import CUB_IMAGES, read_numbered
from vgse.data.layouts.path_table import PATH_HEADERS
from vgse.data.names import name_key
from vgse.data.tables.headers import find_column
from vgse.data.tables.numbers import find_decimal_mark, parse_number
from vgse.data.tables.sheets import TableRow, read_rows
from vgse.errors import InputError

log = logging.getLogger(__name__)

_CORNERS = ["left top right bottom", "xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1"]
_SIZES = [f"{corner} {size}" for corner in ("x y", "left top", "xmin ymin") for size in ("width height", "w h")]
_SLACK = 0.02  # How far a fraction may lie outside 0 to 1.


class Box(NamedTuple):
    """The `corners` left, top, right and bottom, in pixels or in fractions. `where` names its table and line."""

    corners: Array
    in_pixels: bool
    where: str

    def fractions(self, size: tuple[int, int]) -> Array:
        """The corners from 0 to 1, in a picture of `size` (width, height)."""
        corners = self.corners / np.tile(size, 2) if self.in_pixels else self.corners
        inside = corners.clip(0, 1)
        if (inside[2:] - inside[:2]).prod() < 0.5 * (corners[2:] - corners[:2]).prod():
            raise InputError(
                f"{self.where}: most of the box lies outside its picture of {size[0]} x {size[1]} pixels. "
                "If the pictures were resized, give the boxes as fractions."
            )
        return inside


class _Row(NamedTuple):
    where: str
    path: str
    cells: list[str]


def read_boxes(table: Path, root: Path, paths: Sequence[str]) -> dict[str, list[Box]]:
    """The boxes of those of `paths` that have any. The paths are relative to `root`."""
    rows, has_sizes = _cub_rows(table) if table.name == "bounding_boxes.txt" else _table_rows(table)
    if not (rows := [row for row in rows if any(row.cells)]):
        raise InputError(f"{table}: lists no boxes.")
    endings, found, strays = _by_ending(root, paths), defaultdict(list), []
    for row, box in zip(rows, _boxes(table, rows, has_sizes), strict=True):
        written = row.path.replace("\\", "/")
        spellings: list[str | Path] = [table.parent / written, root / written, written, (root / written).resolve()]
        meant = next(filter(None, (endings.get(_plain(spelling)) for spelling in spellings)), None)
        if not meant:
            strays.append(row)
        elif len(meant) > 1:
            raise InputError(f"{row.where}: '{row.path}' could be {meant[0]} or {meant[1]}. Give its folder too.")
        else:
            found[meant[0]].append(box)
    if not found:
        raise InputError(f"{table}: names none of the images. It has '{rows[0].path}', and the data set '{paths[0]}'.")
    if strays:
        log.warning("%s: no image is '%s'. Left out %d such boxes.", strays[0].where, strays[0].path, len(strays))
    return dict(found)


def _plain(path: str | Path) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path))


def _by_ending(root: Path, paths: Sequence[str]) -> dict[str, list[str]]:
    """The paths by their absolute form, and by each ending of that down to the file name."""
    endings = defaultdict(list)
    for path in paths:
        parts = _plain(root / path).split("/")
        for start in range(len(parts)):
            endings["/".join(parts[start:])].append(path)
    return endings


def _cub_rows(table: Path) -> tuple[list[_Row], bool]:
    """CUB's lines of id, x, y, width and height, whose ids are those of the list of images beside it."""
    if not (listing := table.with_name(CUB_IMAGES)).is_file():
        raise InputError(f"{table}: needs CUB's {CUB_IMAGES} beside it, which says whose boxes they are.")
    paths, boxes = read_numbered(listing), read_numbered(table).items()
    return [_Row(f"{table}, image {key}", paths.get(key, key), box.split()) for key, box in boxes], True


def _table_rows(table: Path) -> tuple[list[_Row], bool]:
    """The rows under the header, and whether their last two cells are a width and a height."""
    rows = read_rows(table, min_columns=5)
    for start, header in enumerate(rows[:50]):
        keys = [name_key(cell).removeprefix("bbox").removeprefix("box") for cell in header.cells]
        if titles := next((titles for titles in [*_CORNERS, *_SIZES] if set(titles.split()) <= set(keys)), None):
            if twice := [title for title in titles.split() if keys.count(title) > 1]:
                raise InputError(f"{table}, line {header.line}: two columns are '{twice[0]}'. Give each box a row.")
            columns = [keys.index(title) for title in titles.split()]
            return _rows_under(table, header, rows[start + 1 :], columns), titles in _SIZES
    raise InputError(f"{table}: needs a header of path with left, top, right, bottom, or with x, y, width, height.")


def _rows_under(table: Path, header: TableRow, rows: list[TableRow], columns: list[int]) -> list[_Row]:
    rows = [row for row in rows if row.cells != header.cells and name_key(row.cell(0)) not in ("total", "grandtotal")]
    named = (i for row in rows[:1] for i, cell in enumerate(row.cells) if is_image_name(cell))
    if (paths := next(named, None) if (titled := find_column(header, PATH_HEADERS)) is None else titled) is None:
        raise InputError(f"{table}, line {header.line}: no column is headed 'path'.")
    for row in rows:
        if len(row.cells) > len(header.cells):
            raise InputError(f"{table}, line {row.line}: more cells than the header has. Quote those with a comma.")
    found = [_Row(f"{table}, line {row.line}", row.cell(paths), list(map(row.cell, columns))) for row in rows]
    if nameless := [row for row in found if any(row.cells) and not row.path]:
        raise InputError(f"{nameless[0].where}: the path is missing.")
    return found


def _boxes(table: Path, rows: list[_Row], has_sizes: bool) -> list[Box]:
    """The rows' numbers as boxes, which are all in pixels or all in fractions."""
    if (mark := find_decimal_mark(cell for row in rows for cell in row.cells)) is None:
        raise InputError(f"{table}: nothing shows whether its commas mark decimals or thousands. Use decimal points.")
    parsed = [[parse_number(cell, mark) for cell in row.cells] for row in rows]

    def refuse(is_wrong: Sequence[bool] | Array, cause: str) -> None:
        for row in (rows[number] for number in np.flatnonzero(is_wrong)):
            raise InputError(f"{row.where}: the box ({'; '.join(row.cells)}) {cause}")

    refuse([len(numbers) != 4 or None in numbers for numbers in parsed], "needs four numbers.")
    numbers = np.array(parsed, float)
    corners = np.c_[numbers[:, :2], numbers[:, :2] + numbers[:, 2:]] if has_sizes else numbers
    refuse((corners[:, 2:] - corners[:, :2]).min(axis=1) <= 0, "has no width or no height.")
    is_fraction: Array = numbers.max(axis=1) <= 1 + _SLACK
    if in_pixels := 2 * is_fraction.sum() < len(rows):
        refuse(is_fraction, "is in fractions, but others are in pixels. Use one unit.")
        if corners.max() <= 100 * (1 + _SLACK) and (numbers % 1).any():
            raise InputError(f"{table}: its numbers could be pixels or percentages. Round pixels, or write the % sign.")
    else:
        refuse(~is_fraction, "is in pixels, but others are in fractions. Use one unit.")
        is_outside: Array = np.abs(corners - 0.5).max(axis=1) > 0.5 + _SLACK
        refuse(is_outside, "reaches outside the picture. It must start at its top left corner, not its centre.")
    return [Box(own, bool(in_pixels), row.where) for own, row in zip(corners, rows, strict=True)]
