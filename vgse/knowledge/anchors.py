"""Which classes the backbone already met in ImageNet."""

from collections.abc import Sequence

from vgse.data.names import name_key


def imagenet_classes(names: Sequence[str], synonyms: Sequence[Sequence[str]]) -> list[str]:
    """Those of `names` that are a name of an ImageNet-1K class, or its plural."""
    known = {name_key(synonym) + ending for group in synonyms for synonym in group for ending in ("", "s", "es")}
    return [name for name in names if name_key(name) in known]
