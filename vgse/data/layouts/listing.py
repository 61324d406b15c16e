"""The record of one image, and the list of them that each layout's reader returns."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

Label = TypeVar("Label", str, int)
NONE = "none"  # As the name of a column, it says that the table has no such column.


class ImageRecord(NamedTuple, Generic[Label]):
    """One image. A layout's reader labels it with its class's name, and the index with its class's number."""

    path: str  # POSIX, relative to the root; absolute only where a table points outside its own folder
    label: Label  # "" or -1 if the set has no classes
    split: str = ""  # "train" or "test"; "" until the index has decided it
    group: str = ""


class Columns(NamedTuple):
    """The columns of a path table that the user named. An empty name leaves the choice to the reader."""

    label: str = ""
    split: str = ""
    group: str = ""


@dataclass(frozen=True)
class Listing:
    """A data set's images with the classes, sides and groups that the set itself gives them."""

    root: Path
    images: list[ImageRecord[str]]
    layout: list[str]  # lines that tell the user how the set was read
    order: list[str] = field(default_factory=list)  # the class order, where the set has its own
    empty_folders: list[str] = field(default_factory=list)  # class folders without images
    sources: list[Path] = field(default_factory=list)  # the lists, tables and .mat files that were read
    # The values of each column or folder level that was not taken for the class, under its `--class-column` name.
    other_labels: dict[str, Collection[str]] = field(default_factory=dict)
