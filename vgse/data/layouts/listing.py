"""What a data set holds, before anything is decided about it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vgse.data.names import name_key

_SIDES = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "testseen", "testunseen"), "test"),
}


class Entry(NamedTuple):
    path: str  # POSIX, relative to the listing's root
    name: str  # the class as written; "" if there are no classes
    split: str = ""  # "train" or "test" where the data set says so
    group: str = ""


@dataclass(frozen=True)
class Listing:
    root: Path
    entries: list[Entry]
    order: list[str] = field(default_factory=list)  # the class order, where the set has its own
    empty_folders: list[str] = field(default_factory=list)  # class folders without images
    sources: list[Path] = field(default_factory=list)  # the lists, tables and .mat files that were read


def split_side(word: str) -> str | None:
    """Which of train, val and test a folder name or a table cell means, if any."""
    return _SIDES.get(name_key(word))


def without_val(entries: list[Entry]) -> list[Entry]:
    """Validation here holds out classes, not images. So `val` images train, or are the test set if there is none."""
    side = "train" if any(entry.split == "test" for entry in entries) else "test"
    return [entry._replace(split=side) if entry.split == "val" else entry for entry in entries]
