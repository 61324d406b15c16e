"""Reading a description as phrases, each of which gives some parts some traits: "black and yellow crown"."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from vgse.knowledge.synonyms import FILLERS, MARKINGS, NEGATIONS, PART_SYNONYMS, TRAIT_SYNONYMS, WHOLE_OBJECT

_CLAUSE = re.compile(r"[^,;.!?()\n]+[,;.!?()\n]*")
_BEFORE_CONJUNCTION = re.compile(r"(?=\b(?:with|without|but|while|whereas|except)\b|\band not?\b)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+(?:['\u2019]t)?")
TRAIT, PART, OTHER = "trait", "part", "other"


@dataclass(frozen=True)
class Phrase:
    """Some of a description's `text`, with the known words that it uses, directly or by a synonym.

    A phrase that `is_whole` names no part, and speaks of the whole object. One that `is_negated` denies its traits.
    """

    text: str
    traits: frozenset[str] = frozenset()
    parts: frozenset[str] = frozenset()
    is_whole: bool = False
    is_negated: bool = False


@dataclass(frozen=True)
class _Word:
    """A word or compound, the known words that it stands for, and its place in the description."""

    text: str
    kind: str
    meanings: frozenset[str]
    start: int
    end: int


Lexicon = dict[tuple[str, ...], tuple[str, frozenset[str]]]


def read_phrases(description: str, part_words: Collection[str], trait_words: Collection[str]) -> list[Phrase]:
    """The description's phrases, in order, in terms of the words that a run has for its parts and their traits."""
    lexicon = _entries(TRAIT, trait_words, TRAIT_SYNONYMS) | _entries(PART, part_words, PART_SYNONYMS)
    phrases: list[Phrase] = []
    for clause in _clauses(description, lexicon):
        for words in _pairs(clause):
            phrase = _phrase(description, words)
            if phrases and PART not in _kinds(words) and any(_stem(word.text) in _MARKINGS for word in words):
                phrase = replace(phrase, parts=phrases[-1].parts, is_whole=phrases[-1].is_whole)  # "with white bars"
            phrases.append(phrase)
    return phrases


def _stem(word: str) -> str:
    """What the forms of a word share: "stripes" and "striped", "belly" and "bellied", "red" and "reddish"."""
    bare = re.sub(r"(?<=...)(ish|ed|es|(?<!s)s)$", "", word)
    return re.sub(r"(?<=.)(.)\1$", r"\1", re.sub(r"(?<=...)[eiy]$", "", bare))


def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, _WORD.findall(text.lower())))


_MARKINGS, _WHOLE_OBJECT = set(map(_stem, MARKINGS)), set(map(_stem, WHOLE_OBJECT))


def _entries(kind: str, known: Collection[str], synonyms: dict[str, list[str]]) -> Lexicon:
    """The known words that each word stands for, by its stems. A synonym counts only if the word itself is not known.

    A compound also answers to each of its words, so that "wing" takes in "wing tip".
    """
    own: dict[tuple[str, ...], set[str]] = {}
    for word in filter(_stems, known):
        pieces = [(stem,) for stem in _stems(word) if stem not in {*_WHOLE_OBJECT, *_MARKINGS, *_stems("like shaped")}]
        for key in [_stems(word), *pieces]:
            own.setdefault(key, set()).add(word)
    near = {_stems(word): [_stems(other) for other in others] for word, others in synonyms.items()}
    borrowed = own
    for _ in range(2):  # "cap" stands for "crown", and that for "face" in a run that has no crown.
        found = {key: {word for other in others for word in borrowed.get(other, ())} for key, others in near.items()}
        borrowed = found | {key: words for key, words in borrowed.items() if words}
    return {key: (kind, frozenset(meanings)) for key, meanings in borrowed.items()}


def _words(description: str, start: int, end: int, lexicon: Lexicon) -> Iterator[_Word]:
    """The words between `start` and `end`. The longest known compound wins."""
    found = list(_WORD.finditer(description, start, end))
    stems = [_stem(match[0].lower()) for match in found]
    while found:
        length = next((count for count in (3, 2) if count <= len(stems) and tuple(stems[:count]) in lexicon), 1)
        kind, meanings = lexicon.get(tuple(stems[:length]), (OTHER, frozenset()))
        first, last = found[0].start(), found[length - 1].end()
        yield _Word(description[first:last].lower(), kind, meanings, first, last)
        del found[:length], stems[:length]


def _kinds(words: Sequence[_Word]) -> list[str]:
    """The order in which traits and parts come. A run of either counts once."""
    return [kind for kind, _ in groupby(word.kind for word in words if word.kind != OTHER)]


def _clauses(description: str, lexicon: Lexicon) -> list[list[_Word]]:
    """The words between stops and conjunctions. A comma within a list of traits or of parts ends no clause."""
    clauses: list[list[_Word]] = []
    for match in _CLAUSE.finditer(description):
        start = match.start()
        for text in _BEFORE_CONJUNCTION.split(match[0]):
            if words := list(_words(description, start, start + len(text), lexicon)):
                is_after_comma = clauses and description[clauses[-1][-1].end : words[0].start].strip() == ","
                if is_after_comma and start == match.start() and _continues(clauses[-1], words):
                    clauses[-1] += words
                else:
                    clauses.append(words)
            start += len(text)
    return clauses


def _continues(before: list[_Word], after: list[_Word]) -> bool:
    """Whether a comma lies within a list, as in "black crown, nape and back" or "black, red and white wings"."""
    first, second = _kinds(before), _kinds(after)
    if not (first and second and first[-1] == second[0]) or any(word.text in NEGATIONS for word in after):
        return False
    if len(second) == 1:
        return _is_plain(after) and not _names_whole(after) and not _names_whole(before)
    has_and = "and" in (word.text for word in after)
    return len(first) == 1 and _is_plain(before) and not _names_whole(before) and (first == [PART] or has_and)


def _is_plain(words: Sequence[_Word]) -> bool:
    """Whether no word could be a part that is not known."""
    return all(word.kind != OTHER or word.text in FILLERS or word.text in NEGATIONS for word in words)


def _names_whole(words: Sequence[_Word]) -> bool:
    return any(word.kind == OTHER and _stem(word.text) in _WHOLE_OBJECT for word in words)


def _pairs(clause: list[_Word]) -> Iterator[list[_Word]]:
    """The clause, cut after each pair of traits and parts, in either order, and after traits of something unknown."""
    words: list[_Word] = []
    for place, word in enumerate(clause):
        kinds, coming = _kinds(words), _kinds(clause[place:])[:1]
        is_next_pair = len(kinds) == 2 and coming == kinds[:1] and _kinds(clause[place:]) != [PART]
        is_of_unknown = kinds == [TRAIT] and word.text in ("and", "has") and not _is_plain(words[-1:])
        if is_next_pair or is_of_unknown:
            yield words
            words = []
        words.append(word)
    yield words


def _phrase(description: str, words: list[_Word]) -> Phrase:
    has_part = PART in _kinds(words)
    telling = [word for word in words if has_part or word.text not in FILLERS]  # "A small bird" has no small beak.

    def meanings(kind: str) -> frozenset[str]:
        return frozenset(meaning for word in telling if word.kind == kind for meaning in word.meanings)

    shown = words[1:] if len(words) > 1 and words[0].text in ("and", "with", "but", "while", "whereas") else words
    return Phrase(
        description[shown[0].start : shown[-1].end],
        meanings(TRAIT),
        meanings(PART),
        is_whole=not has_part and (_is_plain(words) or _names_whole(words)),
        is_negated=any(word.text in NEGATIONS or word.text.endswith(("'t", "\u2019t")) for word in words),
    )
