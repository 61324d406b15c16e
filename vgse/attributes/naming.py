"""Choosing words for parts and looks, by holding SigLIP's embeddings of their areas against a vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from vgse.arrays import Array, unit_rows
from vgse.attributes.appearance import Appearance
from vgse.attributes.parts import FoundParts
from vgse.attributes.vocabulary import Domain, domains
from vgse.regions.colours import COLOURS

Encode = Callable[[Sequence[str]], Array]  # From texts to their unit embeddings.

LEAST_AREA, LEAST_PICTURES = 0.7, 3  # in regions, for a part to be looked at; and for a part or a look to be named
LEAST_CLARITY = 0.65
LEAST_SUPPORT, ONE_KIND = 0.5, 0.7  # shares of the pictures
SIDE_WEIGHT, ALONG_WEIGHT, REPEAT_COST, SMALL_REPEAT_COST = 0.1, 0.5, 0.08, 0.15
RARE_COST = 0.1
LEAST_PART_SCORE, LEAST_MIXED_SCORE, LEAST_PATTERN_SCORE, LEAST_SHAPE_SCORE = 0.02, 0.1, 0.1, 0.13
ROUGH, SMOOTH = 1.1, 0.8  # of the part's usual roughness
SMOOTH_WORDS = ("plain", "smooth", "glossy", "short-haired", "hairless", "transparent", "slimy")
MARKING_WORDS = ("striped", "spotted", "checked", "mottled", "streaked", "barred", "banded", "blotched", "dotted")
# A word is scored against the mean of its list. These pad a short list, where any word would otherwise stand out.
FILLERS = ("side", "surface", "edge", "top", "bottom", "middle", "front", "end", "inside", "outside", "corner", "rest")
ONE_COLOUR, EACH_OF_TWO = 0.4, 0.2


@dataclass(frozen=True)
class Studied:
    """Some pictures, as SigLIP saw them and as the attributes read them.

    Attributes:
        pictures: Their embeddings, as (pictures, dimensions).
        parts: The embeddings of their parts, as (pictures, parts, dimensions).
        shown: How clearly each part shows each look, as `shown_looks` gives it.
    """

    pictures: Array
    parts: Array
    shown: Array


def shown_looks(found: FoundParts, looks: Array) -> Array:
    """`looks` (pictures, parts, looks), with 0 for all but the likeliest look, and for parts that are not clear.

    A part is clear in a picture if it is large enough, and nearly as typical as in its best pictures.
    """
    members = found.members
    clarity = (members @ found.typicality[..., None])[..., 0] / (members.sum(axis=2) + 1)
    is_clear = (found.areas >= LEAST_AREA) & (clarity >= LEAST_CLARITY * np.quantile(clarity, 0.99, axis=0))
    return looks * (looks == looks.max(axis=2, keepdims=True)) * is_clear[..., None]


def pictures_to_study(shown: Array, most: int) -> Array:
    """The numbers of up to `most` pictures that between them show each look a few times."""
    shown, chosen = shown.reshape(len(shown), -1), list[int]()
    wanted = np.ones(shown.shape[1], np.float32)
    for _ in range(min(most, len(shown))):
        gains = shown @ wanted
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        wanted[shown[chosen[-1]] > 0] *= 0.7
    return np.sort(chosen)


def choose_words(
    studied: Studied, appearance: Appearance, encode: Encode, own_words: Sequence[str] = ()
) -> tuple[list[str], list[list[str]]]:
    """A word for each part, and words for each of its looks. They are empty where nothing fits.

    Each picture votes for its kind of thing, whose vocabulary then applies. `own_words` replace the words for parts.
    """
    kinds = domains()
    votes = (studied.pictures @ encode([f"a photo of a {kind.name}." for kind in kinds]).T).argmax(axis=1)
    in_view = np.asarray(studied.shown.any(axis=2))
    if np.bincount(votes).max() >= ONE_KIND * len(votes):
        votes[:] = np.bincount(votes).argmax()
    if own_words:
        kinds, votes = [replace(kinds[np.bincount(votes).argmax()], parts=own_words, along={})], 0 * votes
    shares = (in_view.T @ np.eye(len(kinds))[votes]) / np.maximum(in_view.sum(axis=0), 1)[:, None]
    chosen = _part_words(_part_directions(studied.parts, in_view), kinds, shares, appearance, encode)
    chosen = [one if count >= LEAST_PICTURES else None for one, count in zip(chosen, in_view.sum(axis=0), strict=True)]
    looks = [_look_words(studied, appearance, part, found, encode) for part, found in enumerate(chosen)]
    return [found[1] if found else "" for found in chosen], looks


def _part_directions(parts: Array, in_view: Array) -> Array:
    """What sets each part apart from the other parts of the same pictures, as unit rows."""
    weights = in_view[..., None]
    differences = parts - (parts * weights).sum(axis=1, keepdims=True) / np.maximum(weights.sum(axis=1), 1)[:, None]
    means = (differences * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
    return unit_rows(means - means.mean(axis=0))


def _part_words(
    directions: Array, kinds: Sequence[Domain], shares: Array, appearance: Appearance, encode: Encode
) -> list[tuple[Domain, str] | None]:
    """Each part's kind and word, if one fits. `shares` (parts, kinds) says what the part's pictures show.

    A word can name a part only if most of the part's pictures show a thing that has it. A word that is used again
    costs a little, so that neighbouring parts get their own.
    """
    words = list(dict.fromkeys(word for kind in kinds for word in kind.parts))
    has = np.array([[word in kind.parts for word in words] for kind in kinds])
    is_allowed, is_one_kind = shares @ has >= LEAST_SUPPORT, shares.any(axis=0).sum() == 1
    owners = (shares[:, :, None] * has).argmax(axis=1)
    scores = np.full(is_allowed.shape, -1.0)
    for number in np.unique(owners[is_allowed]):
        kind, fits = kinds[number], np.zeros(is_allowed.shape)
        fits[:, [words.index(word) for word in kind.parts]] = _fits(directions, kind, appearance, encode, is_one_kind)
        scores = np.where(is_allowed & (owners == number), fits, scores)

    is_small = np.array([[word in kind.small for word in words] for kind in kinds])[owners, np.arange(len(words))]
    again = scores - np.where(is_small, SMALL_REPEAT_COST, REPEAT_COST)
    rows, columns = linear_sum_assignment(np.hstack([scores, *[again] * len(scores)]), maximize=True)
    least = LEAST_PART_SCORE if is_one_kind and kinds[owners.max()].along else LEAST_MIXED_SCORE
    return [
        (kinds[owners[part, word]], words[word]) if scores[part, word] >= least else None
        for part, word in zip(rows, columns % len(words), strict=True)
    ]


def _fits(directions: Array, kind: Domain, appearance: Appearance, encode: Encode, is_one_kind: bool) -> Array:
    """How well each of a kind's words fits each part, as (parts, words): by SigLIP, and by where the part lies."""
    prompts = ("a {}'s {}", "a close-up photo of the {1} of a {0}.")
    words = [*kind.parts, *FILLERS[: max(1, len(FILLERS) - len(kind.parts))]]
    texts = encode([prompt.format(kind.name, word) for word in words for prompt in prompts])
    texts = texts.reshape(-1, len(prompts), texts.shape[1]).sum(axis=1)
    fits = directions @ unit_rows(texts[: len(kind.parts)] - texts.mean(axis=0)).T
    fits -= RARE_COST * np.isin(kind.parts, kind.rare)
    if kind.along and is_one_kind:
        behind = appearance.distances[fits[:, 0].argmax()]
        behind = behind - behind.min()
        along = np.array([kind.along[word] for word in kind.parts])
        fits -= ALONG_WEIGHT * (np.abs(behind[:, None] / max(behind.max(), 1e-6) - along) - 0.1).clip(0)
    return fits + SIDE_WEIGHT * np.outer(appearance.sides, [kind.side(word) for word in kind.parts])


def _look_words(
    studied: Studied, appearance: Appearance, part: int, named: tuple[Domain, str] | None, encode: Encode
) -> list[str]:
    """A pattern or shape for each of a part's looks, then any colour that the pixels bear out. None repeats."""
    kind, word = named or (Domain("thing"), "surface")
    patterns, shown = () if word in kind.bare else kind.patterns, studied.shown[:, part]
    options = [*patterns, *kind.shapes.get(word, ())]
    if len(options) < 2:
        return [""] * shown.shape[1]
    means = unit_rows(shown.T @ studied.parts[:, part])
    texts = encode([f"a {kind.name} with a {option} {word}." for option in options])
    scores = unit_rows(means - means.mean(axis=0)) @ unit_rows(texts - texts.mean(axis=0)).T
    scores -= [LEAST_PATTERN_SCORE if option in patterns else LEAST_SHAPE_SCORE for option in options]

    roughness = appearance.roughness[part][:, None]
    is_smooth, is_marked = (np.isin(options, some) for some in (SMOOTH_WORDS, MARKING_WORDS))
    scores[(is_smooth & (roughness > 1)) | (is_marked & (roughness < ROUGH))] = -1
    scores[np.isin(options, SMOOTH_WORDS[:2]) & (roughness < SMOOTH)] = 0.01  # The pixels alone show this.
    scores[np.count_nonzero(shown, axis=0) < LEAST_PICTURES] = -1

    found = [""] * len(scores)
    for look in np.argsort(-scores.max(axis=1), kind="stable"):
        adjective = options[scores[look].argmax()] if scores[look].max() > 0 else ""
        colour = _colour_words(appearance.colours[part, look]) if adjective in ("", *patterns) else ""
        phrase = f"{adjective} {colour}".strip() if adjective or " " in colour else ""
        found[look] = "" if phrase in found else phrase
    return found


def _colour_words(shares: Array) -> str:
    """The colour, or the two colours, that nearly all of a look's pictures have."""
    first, second = np.argsort(-shares, kind="stable")[:2]
    if shares[second] >= EACH_OF_TWO:
        return " and ".join(COLOURS[colour] for colour in sorted((first, second)))
    return COLOURS[first] if shares[first] >= ONE_COLOUR else ""
