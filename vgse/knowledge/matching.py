"""Matching a description's phrases to a run's attributes."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array
from vgse.attributes.names import AttributeNames
from vgse.knowledge.phrases import read_phrases


@dataclass(frozen=True)
class Match:
    """A `phrase` of a description, and the attributes that it switches `on` or, if it is a denial, `off`."""

    phrase: str
    on: list[int]
    off: list[int]


def match_description(description: str, names: AttributeNames, part_of: Array, is_colour: Array) -> list[Match]:
    """Each phrase's attributes. `part_of` and `is_colour` have a value for each attribute.

    What is said of the whole object holds for the parts of which nothing of that kind, colour or look, is said.
    """
    phrases = read_phrases(description, set(names.part_words), set(names.trait_words))
    part_words = np.array(names.part_words)[part_of]
    has_trait = [np.isin(names.trait_words, list(phrase.traits)) for phrase in phrases]
    in_part = [np.isin(part_words, list(phrase.parts)) for phrase in phrases]
    is_open = np.ones(len(part_of), bool)
    for phrase, traits, parts in zip(phrases, has_trait, in_part, strict=True):
        if not phrase.is_negated:
            is_open &= ~(parts & np.isin(is_colour, is_colour[traits]))
    matches = []
    for phrase, traits, parts in zip(phrases, has_trait, in_part, strict=True):
        found = np.flatnonzero(traits & (is_open if phrase.is_whole else parts)).tolist()
        matches.append(Match(phrase.text, [], found) if phrase.is_negated else Match(phrase.text, found, []))
    return matches


def attribute_groups(part_of: Array, is_colour: Array) -> Array:
    """A number for each attribute. A part's colours share one, as do its looks: each group's shares sum to 1."""
    return 2 * part_of.astype(np.int64) + is_colour


def described_shares(matches: list[Match], groups: Array) -> Array:
    """The share of its part that the description gives each attribute, or NaN where it says nothing.

    "Black and white wings" makes black and white a half each, and the wings' other colours 0.
    """
    is_on, shares = np.zeros(len(groups), bool), np.full(len(groups), np.nan, np.float32)
    is_on[[attribute for match in matches for attribute in match.on]] = True
    shares[[attribute for match in matches for attribute in match.off]] = 0
    counts = np.bincount(groups, is_on)[groups]
    return np.where(counts > 0, is_on / np.maximum(counts, 1), shares).astype(np.float32)
