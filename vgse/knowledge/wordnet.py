"""WordNet ids such as `n01443537` as class names, and which classes ImageNet-1K has."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from vgse.data.names import name_key

_ID = re.compile(r"(n\d{8})(?:[-_ .]+(.*))?", re.IGNORECASE)


def synonyms(name: str) -> list[str]:
    """A class's names in words: ImageNet-21K's lemmas for an id, the rest of `n02085620-Chihuahua`, or `name`."""
    if not (match := _ID.fullmatch(name)):
        return [name]
    return [match[2]] if match[2] else _describe(match[1].lower(), detailed=False).split(", ")


def with_definition(name: str) -> str | None:
    """The lemmas and definition of an id, which tell the crane that flies from the one that lifts. None for no id."""
    return _describe(match[1].lower(), detailed=True) if (match := _ID.fullmatch(name)) else None


def imagenet_classes(names: Sequence[str], imagenet: Sequence[Sequence[str]]) -> list[str]:
    """Those of `names` that are an ImageNet-1K class's id, name or plural. `imagenet` has each class's synonyms."""
    known = {name_key(synonym) + ending for group in imagenet for synonym in group for ending in ("", "s", "es")}

    def is_known(name: str) -> bool:
        match = _ID.fullmatch(name)
        return match[1].lower() in _imagenet().label_names() if match else name_key(name) in known

    return list(filter(is_known, names)) if known else []


def unlabelled_imagenet(backbone: str) -> list[list[str]]:
    """Each ImageNet-1K class's synonyms, if the backbone is a DINOv2, whose training set was built around ImageNet."""
    return [text.split(", ") for text in _imagenet().label_descriptions()] if "lvd142m" in backbone else []


def _describe(wordnet_id: str, detailed: bool) -> str:
    try:
        return _imagenet().label_name_to_description(wordnet_id, detailed)
    except KeyError:
        return wordnet_id


@functools.cache
def _imagenet() -> Any:
    from timm.data import ImageNetInfo  # Takes seconds, so it waits for the first id.

    return ImageNetInfo()
