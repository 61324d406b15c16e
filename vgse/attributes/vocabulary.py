"""The words that parts and looks are named with, by the kind of thing that a picture shows."""

import functools
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

PATTERNS = ("plain", "striped", "spotted", "checked", "mottled")


@dataclass(frozen=True)
class Domain:
    """A kind of thing, such as "bird". vocabulary.toml says what the other fields hold."""

    name: str
    parts: Sequence[str] = ()
    along: Mapping[str, float] = field(default_factory=dict)  # How far back each part lies, from 0 to 1.
    top: Sequence[str] = ()
    bottom: Sequence[str] = ()
    patterns: Sequence[str] = PATTERNS
    bare: Sequence[str] = ()
    small: Sequence[str] = ()
    rare: Sequence[str] = ()
    shapes: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def side(self, part: str) -> int:
        """1 for a part of the upper outline, -1 for one of the lower, and else 0."""
        return (part in self.top) - (part in self.bottom)


@functools.cache
def domains() -> list[Domain]:
    """The built-in vocabulary."""
    found = []
    for name, table in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        shapes = {part: words.split(", ") for part, words in table.pop("shapes", {}).items()}
        sections = [words.split(", ") for words in table.pop("parts", "").split(" | ") if words]
        along = {part: at / (len(sections) - 1) for at, parts in enumerate(sections) for part in parts if sections[1:]}
        lists = {key: words.split(", ") for key, words in table.items()}
        found.append(Domain(name, [part for parts in sections for part in parts], along, **lists, shapes=shapes))
    return found
