"""Class names: when two spellings are one name, and which words a name is made of."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rapidfuzz.distance import OSA, Indel

from vgse.errors import InputError

MAX_CLASSES = 50_000

_NUMBERING = re.compile(r"^(\d+)\.[ _]?(?=[^\W\d_])")  # 001.Black_footed_Albatross, but not 3.5_inch_disk
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]|\x1b\\[[\\d;]*m")  # With the colours of `ls`.
_TYPOGRAPHY = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | {"\u2018": "'", "\u2019": "'"})
# Signs and points separate words, but belong to the name at its ends (-1), at a word's end (A+ blood, C++)
# and inside a number (1.5).
_SEPARATOR = re.compile(
    r"[\s_/\\,;:()]+|(?<=[^\W_])(?!(?<=\d)\.\d|[-+]+[\s_/,)])[-+.]+(?=[^-+.])|(?<=[\s_])[-+]+(?=[\s_])"
)


def name_words(name: str) -> list[str]:
    """The lower-case words of a name: `001.Black_footed_Albatross`, `killer+whale` and `KillerWhale` all split."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", name)).translate(_TYPOGRAPHY).strip()
    parts = [part for part in _SEPARATOR.split(_NUMBERING.sub("", text)) if part]
    return [word.lower() for part in parts for word in _split_camel_case(part)] or [text]


@functools.lru_cache(maxsize=MAX_CLASSES)
def name_key(name: str) -> str:
    """What two spellings of one name share, whatever their case, separators, Unicode form and numbering.

    Names that look like numbers stay apart: `1`, `01`, `-1`, `1.5`, `1_5` and `15` have six keys.
    """
    spaced = " ".join(name_words(name)).casefold().replace("'", "") or name
    return unicodedata.normalize("NFKC", re.sub(r"(?<!\d) | (?!\d)", "", spaced))


def numbering(name: str) -> int | None:
    """The 1 of `001.Black_footed_Albatross`, which is no part of the name's key."""
    return int(match[1]) if (match := _NUMBERING.match(name)) else None


def some_names(names: Sequence[str], limit: int = 10) -> str:
    """The first names in quotes, for a message, and how many more there are."""
    return ", ".join(f"'{name}'" for name in names[:limit]) + f" and {len(names) - limit} more" * (len(names) > limit)


def check_class_count(path: Path, count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(f"{path}: {count:,} classes; the limit is {MAX_CLASSES:,}.")


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is probably a slip for: a typo, a plural, or its words reordered or cut short."""
    key, words = _loose_key(name), set(name_words(name))
    slips = []
    for other in known:
        other_key = _loose_key(other)
        if key == other_key:
            return other
        if re.sub(r"\d", "", key) == re.sub(r"\d", "", other_key):
            if not (re.search(r"\d", key) and re.search(r"\d", other_key)):  # class_10 is no slip for class_11.
                return other
        elif words <= set(name_words(other)) or _is_typo(key, other_key):
            slips.append((Indel.normalized_distance(key, other_key), other))
    return min(slips)[1] if slips else None


def _split_camel_case(word: str) -> list[str]:
    if word.islower() or word.isupper():
        return [word]
    starts = [
        i
        for i in range(1, len(word))
        if word[i].isupper() and (word[i - 1].islower() or (word[i - 1].isupper() and word[i + 1 : i + 2].islower()))
    ]
    return [word[start:end] for start, end in zip([0, *starts], [*starts, len(word)], strict=True)]


@functools.lru_cache(maxsize=MAX_CLASSES)
def _loose_key(name: str) -> str:
    """The key without accents, a plural ending, or the zeros that spreadsheets add to numbers and take away."""
    key = "".join(char for char in unicodedata.normalize("NFD", name_key(name)) if not unicodedata.combining(char))
    return re.sub(r"(?<![\d.])0+(?=\d)|\.0+$|(?<!s)s$", "", re.sub(r"ies$", "y", key))


def _is_typo(typed: str, meant: str) -> bool:
    """Whether one slip of the finger, or two in a longer name, turns `meant` into `typed`."""
    allowed = 1 if len(meant) < 7 else 2
    return min(len(typed), len(meant)) >= 3 and OSA.distance(typed, meant, score_cutoff=allowed) <= allowed
