"""Reading the list of unseen classes, and matching it to the classes that have images."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from vgse.data.names import name_key, near_miss
from vgse.data.tables.lists import read_list
from vgse.data.tables.numbers import is_number
from vgse.data.tables.sheets import TABLE_SUFFIXES
from vgse.errors import InputError

MARKED_NEW = re.compile(r"\s*\(new\)$", re.IGNORECASE)
_BETWEEN_NAMES = re.compile(r"[,;|\u3001\uff0c]")
_AROUND_A_NAME = re.compile(r"[:=<>()\[\]{}/\\\"*`#\t\n]|\s[-\u2013\u2014&+]\s|\s(?:and|or)\s|^['-]|'$")


def read_unseen(path: Path, classes: Collection[str]) -> list[str]:
    """The names in a list of unseen classes. A first line that could as well be a header is refused."""
    names, first = read_list(path, classes, of_unseen=True)
    known = set(map(name_key, classes))
    is_unknown = first and name_key(names[0]) not in known and not MARKED_NEW.search(names[0])
    expects_header = path.suffix.lower() in TABLE_SUFFIXES or any(name_key(name) in known for name in names[1:])
    if first and is_unknown and expects_header:
        match_unseen(names, classes, (), str(path))  # A typo has a better message.
        raise InputError(
            f"{path}, line {first.line}: is '{names[0]}' a header, or a class without images?\n"
            f"For a header, write 'class'. For a class, write '{names[0]} (new)'."
        )
    return names


def match_unseen(
    listed: Sequence[str], classes: Collection[str], empty_folders: Collection[str], source: str
) -> list[str]:
    """The listed classes, each spelled as the data set spells it, or as the list does if it has no images.

    A name without images that is near a class left in training is refused as a typo, unless it has an empty folder
    or ends in `(new)`.
    """
    known = {name_key(name): name for name in [*empty_folders, *classes]}
    names = {MARKED_NEW.sub("", name.strip()): bool(MARKED_NEW.search(name.strip())) for name in listed}
    keys = {name_key(name) for name in names}
    staying = [name for name in classes if name_key(name) not in keys]
    unknown = [name for name, marked_new in names.items() if name_key(name) not in known and not marked_new]
    for name in unknown:
        if _BETWEEN_NAMES.search(name) or _is_run_of_names(name, known):
            raise InputError(f"{source}: '{name}' looks like several classes. Put one a line, or add ' (new)' to it.")
        if meant := _class_inside(name, staying) or near_miss(name, staying):
            raise InputError(
                f"{source}: no class is called '{name}'. Did you mean '{meant}'?\n"
                f"If it is another class, with no images, write '{name} (new)' or give it an empty folder."
            )
    return list(dict.fromkeys(known.setdefault(name_key(name), name) for name in names if name))


def _is_run_of_names(line: str, known: Collection[str]) -> bool:
    """Whether spaces part several names, as in `emu ketch` or `snow_leopard red_panda`."""
    words = line.split()
    return len(words) > 1 and all(name_key(word) in known or "_" in word for word in words)


def _class_inside(line: str, classes: Collection[str]) -> str | None:
    """The class that a line names with something around it, as `emu (bird)`, `images/emu` and `emu yes` do."""
    start, _, last_word = line.rpartition(" ")
    pieces = [*_AROUND_A_NAME.split(line), *([start] if is_number(last_word) else [])]
    keys = {name_key(piece.strip()) for piece in pieces}
    return next((name for name in classes if name_key(name) in keys), None)
