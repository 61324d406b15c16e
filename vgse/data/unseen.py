"""Matching the list of unseen classes to the classes that have images."""

import logging
import re
from collections.abc import Collection, Sequence

from vgse.data.names import name_key, near_miss
from vgse.errors import InputError

log = logging.getLogger(__name__)

_MARKED_NEW = re.compile(r"\s*\(new\)$", re.IGNORECASE)


def match_unseen(
    listed: Sequence[str], classes: Collection[str], empty_folders: Collection[str], source: str
) -> list[str]:
    """The listed classes, each spelled as the data set spells it, or as the list does if it has no images.

    A name without images that is near a class left in training is refused as a typo, unless it has an empty folder
    or ends in `(new)`.
    """
    known = {name_key(name): name for name in [*empty_folders, *classes]}
    names = {_MARKED_NEW.sub("", name.strip()): bool(_MARKED_NEW.search(name.strip())) for name in listed}
    keys = {name_key(name) for name in names}
    staying = [name for name in classes if name_key(name) not in keys]
    unknown = [name for name, marked_new in names.items() if name_key(name) not in known and not marked_new]
    for name in unknown:
        pieces = re.split(r"[,;]" if re.search(r"[,;]", name) else r"\s", name)
        found = sum(name_key(piece) in known for piece in pieces)
        if found == len(pieces) or (found and re.search(r"[,;]", name)):
            raise InputError(f"{source}: '{name}' looks like several classes. Put one a line, or add ' (new)' to it.")
        if meant := near_miss(name, staying):
            raise InputError(
                f"{source}: no class is called '{name}'. Did you mean '{meant}'?\n"
                f"If it is another class, with no images, write '{name} (new)' or give it an empty folder."
            )
    if unknown and len(staying) < len(classes):
        log.warning("%s: unlike the others, these classes have no images: %s.", source, ", ".join(unknown[:10]))
    return list(dict.fromkeys(known.setdefault(name_key(name), name) for name in names if name))
