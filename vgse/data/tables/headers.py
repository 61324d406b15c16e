"""The column titles that several kinds of table share, and finding a column by its title."""

from collections.abc import Collection

from vgse.data.names import name_key
from vgse.data.tables.sheets import TableRow

PLAIN_CLASS_HEADERS = ("class", "classname", "classes", "classnames")
CLASS_HEADERS = (*PLAIN_CLASS_HEADERS, "label", "labels", "labelname", "category", "categoryname", "species", "name")


def find_column(header: TableRow, titles: Collection[str]) -> int | None:
    """The position of the column with the earliest of `titles`, which are name keys."""
    keys = [name_key(cell) for cell in header.cells]
    return next((keys.index(title) for title in titles if title in keys), None)
