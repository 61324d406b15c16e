"""A data set that is a table with a row for each image: its path, its class, and perhaps its split and group."""

import posixpath
from pathlib import Path

from vgse.data.files import is_image_name
from vgse.data.layouts.columns import Column, class_column, group_column, read_sides, split_columns
from vgse.data.layouts.listing import Columns, ImageRecord, Listing
from vgse.data.layouts.sides import with_sides_from_paths, without_val
from vgse.data.names import name_key, some_names
from vgse.data.tables.headers import CLASS_HEADERS, find_column
from vgse.data.tables.sheets import TableRow, read_rows
from vgse.errors import InputError

PATH_HEADERS = ("path", "filepath", "imagepath", "imgpath", "filename", "file", "imagefile", "image", "img")


def list_path_table(table: Path, wanted: Columns) -> Listing:
    """The images of a table, sorted by path. Relative paths start at the table's own folder."""
    root = table.parent
    lines, paths, columns = _read_columns(table)
    labels = class_column(table, columns, wanted.label)
    others = [column for column in columns if column is not labels]
    splits = split_columns(table, others, wanted.split)
    images = []
    for row, (line, side) in enumerate(zip(lines, read_sides(table, splits, lines), strict=True)):
        if not paths.cells[row] or (labels and not labels.cells[row]):
            raise InputError(f"{table}, line {line}: the {'class' if paths.cells[row] else 'path'} is missing.")
        images.append(ImageRecord(_relative(paths.cells[row], root), labels.cells[row] if labels else "", side))
    if not splits and not wanted.split:
        images = with_sides_from_paths(images) or images
    images = without_val(images)

    others = [column for column in others if column not in splits]
    is_split = {image.split for image in images} == {"train", "test"}
    if groups := group_column(table, columns if wanted.group else others, wanted.group, labels, is_split):
        images = [
            image._replace(group=cell and name_key(cell)) for image, cell in zip(images, groups.cells, strict=True)
        ]
    images = _without_repeats(table, images, lines)
    if not any((root / image.path).is_file() for image in images):
        raise InputError(f"{table}: none of its images exist. Paths start at its folder: {root / images[0].path}")

    roles = [("path", paths), ("class", labels), *(("split", column) for column in splits), ("group", groups)]
    layout = ["Columns: " + ", ".join(f"{role} from '{column.title}'" for role, column in roles if column)]
    if ignored := [column.title for column in others if column is not groups]:
        layout.append(f"Ignored columns: {some_names(ignored)}")
    other_labels = {} if wanted.label else {column.title: set(column.cells) for column in others}
    return Listing(root, images, layout, sources=[table], other_labels=dict(other_labels))


def _read_columns(table: Path) -> tuple[list[int], Column, list[Column]]:
    """The line number of each row, the column of paths, and the other columns."""
    header, rows = _header_and_rows(table, read_rows(table, min_columns=2))
    if not rows:
        raise InputError(f"{table}: lists no images.")
    for row in rows:
        if len(row.cells) > len(header.cells):
            raise InputError(
                f"{table}, line {row.line}: more cells than the header has. Put quotes around text with a comma."
            )
    columns = [
        Column(title or f"column {i + 1}", [row.cell(i) for row in rows]) for i, title in enumerate(header.cells)
    ]
    position = find_column(header, PATH_HEADERS)
    if position is None:
        position = next(i for i, cell in enumerate(rows[0].cells) if is_image_name(cell))
    paths = columns.pop(position)
    return [row.line for row in rows], paths, columns


def _header_and_rows(table: Path, rows: list[TableRow]) -> tuple[TableRow, list[TableRow]]:
    """The header, and the rows under it without repeats of it or a total. Two columns need no header."""
    if name_key(rows[-1].cell(0)) in ("total", "grandtotal") and not any(map(is_image_name, rows[-1].cells)):
        rows = rows[:-1]
    top = rows[:50]
    titled = (
        i for i, row in enumerate(top) if None not in [find_column(row, t) for t in (PATH_HEADERS, CLASS_HEADERS)]
    )
    above_an_image = (i - 1 for i, row in enumerate(top) if any(map(is_image_name, row.cells)))
    start = next(titled, next(above_an_image, None))
    if start == -1 and len(rows[0].cells) == 2:
        return TableRow(0, ["path", "class"] if is_image_name(rows[0].cell(0)) else ["class", "path"]), rows
    if start is None or start < 0:
        raise InputError(f"{table}: needs a header row with the columns 'path' and 'class'.")
    return rows[start], [row for row in rows[start + 1 :] if row.cells != rows[start].cells]


def _without_repeats(table: Path, images: list[ImageRecord[str]], lines: list[int]) -> list[ImageRecord[str]]:
    """Each image once, sorted by path. Rows for one path must agree."""
    first: dict[str, tuple[int, ImageRecord[str]]] = {}
    for line, image in zip(lines, images, strict=True):
        earlier_line, earlier = first.setdefault(image.path, (line, image))
        if earlier._replace(label=name_key(earlier.label)) != image._replace(label=name_key(image.label)):
            raise InputError(f"{table}, line {line}: {image.path} is also on line {earlier_line}, with other values.")
    return [first[path][1] for path in sorted(first)]


def _relative(written: str, root: Path) -> str:
    """One spelling for a path, so that the split does not depend on where the set is kept or who wrote the table."""
    path = posixpath.normpath(written.replace("\\", "/"))
    if path.startswith("~/") or Path(path).is_absolute():
        absolute = Path(path).expanduser()
        return (absolute.relative_to(root) if absolute.is_relative_to(root) else absolute).as_posix()
    return path
