"""Which side of a split (train, val or test) a table cell, a column title or a folder name means."""

import functools
import re
from collections.abc import Sequence

from vgse.data.layouts.listing import ImageRecord
from vgse.data.names import name_key, name_words

_SIDES = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "testseen", "testunseen", "eval", "evaluation", "holdout", "heldout"), "test"),
}
_ENDING = re.compile(r"(set|data|dataset|split|images?|imgs?)?\d*$")


@functools.lru_cache(maxsize=4096)
def split_side(text: str) -> str | None:
    """The side that the whole of `text` names, as `Train`, `test set` and `val2017` do."""
    return _SIDES.get(_ENDING.sub("", name_key(text)))


@functools.lru_cache(maxsize=4096)
def side_within(text: str) -> tuple[str, tuple[str, ...]] | None:
    """The side that `text` mentions, and its other words: `seg_train` gives ("train", ("seg",))."""
    if side := split_side(text):
        return side, ()
    words = name_words(text)
    sides = {side for word in words if (side := split_side(word))}
    return (sides.pop(), tuple(word for word in words if not split_side(word))) if len(sides) == 1 else None


def with_sides_from_paths(images: Sequence[ImageRecord[str]]) -> list[ImageRecord[str]] | None:
    """The images with the sides that their folders name, as in `rose/test/1.jpg`. None if the folders are no split.

    They are one where, at some depth, folders such as `seg_train` and `seg_test` differ only in the side,
    or every folder mentions a side and some class is on two.
    """
    folders = [image.path.split("/")[:-1] for image in images]
    for depth in range(max(map(len, folders), default=0)):
        named = [
            side_within(parts[depth]) if depth < len(parts) and parts[depth] != image.label else None
            for image, parts in zip(images, folders, strict=True)
        ]
        sides, other_words = ({found[part] for found in named if found} for part in (0, 1))
        placed = {(image.label, found[0]) for image, found in zip(images, named, strict=True) if found}
        share_a_class = all(named) and len(placed) > len(dict(placed))
        if len(sides) > 1 and (len(other_words) == 1 or share_a_class):
            return [image._replace(split=found[0] if found else "") for image, found in zip(images, named, strict=True)]
    return None


def without_val(images: list[ImageRecord[str]]) -> list[ImageRecord[str]]:
    """Make `val` images training images, or test images if there are no others: validation holds out classes."""
    side = "train" if any(image.split == "test" for image in images) else "test"
    return [image._replace(split=side) if image.split == "val" else image for image in images]
