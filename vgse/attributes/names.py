"""Putting names together from the words found for each part and look. Every name is different."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from vgse.attributes.parts import PartModel
from vgse.regions.colours import COLOURS

LEAST_STEP = 0.06  # of the picture's height, between parts that are called upper and lower


@dataclass(frozen=True)
class AttributeNames:
    """What the parts and the attributes are called, before any renames.

    Attributes:
        part_words: The vocabulary's word for each part, such as "wing", or "" where none fits. Parts may share one.
        parts: Each part's own name, such as "upper wing" or "part 7".
        trait_words: Each attribute's colour or the word for its look, such as "barred", or "" where none fits.
        attributes: Each attribute's name, such as "barred upper wing", "wing, look 3" or "part 7, blue".
    """

    part_words: list[str]
    parts: list[str]
    trait_words: list[str]
    attributes: list[str]


def compose_names(
    model: PartModel, part_words: Sequence[str], look_words: Sequence[Sequence[str]], heights: Sequence[float]
) -> AttributeNames:
    """`look_words` has words for each look, such as "plain black". `heights` is as in `Appearance`."""
    parts, traits, names = _part_names(part_words, heights), [], []
    for part, trait in zip(model.part_of.tolist(), model.trait_of.tolist(), strict=True):
        word = [*COLOURS, *look_words[part]][trait]
        traits.append(
            word if word in COLOURS else " ".join(one for one in word.split() if one not in (*COLOURS, "and"))
        )
        if word and part_words[part]:
            names.append(f"{word} {parts[part]}")
        else:
            names.append(f"{parts[part]}, {word or f'look {trait - len(COLOURS) + 1}'}")
    return AttributeNames(list(part_words), parts, traits, numbered(names))


def _part_names(words: Sequence[str], heights: Sequence[float]) -> list[str]:
    """Parts that share a word are told apart by height, where that clearly differs, and else by number."""
    names = [word or f"part {part + 1}" for part, word in enumerate(words)]
    for word in set(filter(None, words)):
        parts = sorted((part for part, other in enumerate(words) if other == word), key=heights.__getitem__)
        steps = [heights[lower] - heights[upper] for upper, lower in pairwise(parts)]
        for end, height in ((0, "upper"), (-1, "lower")):
            if steps and steps[end] >= LEAST_STEP:
                names[parts[end]] = f"{height} {word}"
    return numbered(names)


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with 2, 3 and so on after each repeat."""
    taken, counts, found = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name} {counts[name]}" in taken:
            counts[name] += 1
        found.append(name if counts[name] == 1 else f"{name} {counts[name]}")
    return found
