"""Knowledge sources: from class names to one vector a class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.data.names import name_key, name_words
from vgse.data.tables.classes import read_class_table
from vgse.encoders.text import DEFAULT_TEXT_MODEL, encode_texts
from vgse.errors import InputError
from vgse.knowledge.word_vectors import is_word_vectors, word_vectors

COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "violet", "pink", "white", "black", "brown", "grey"),
    *("gray", "golden", "gold", "cream", "lavender", "magenta", "crimson", "scarlet", "lilac", "silver"),
)


@dataclass(frozen=True)
class Classes:
    """The classes to look up, and the descriptions that the user gave for some of them."""

    names: Sequence[str]
    seen: Sequence[bool]
    descriptions: Mapping[str, str]


@dataclass(frozen=True)
class Reading:
    """A source's unit vectors, with a zero row for each class that it does not cover.

    `anchors` is the same for the anchor names, or None if the source knows only the classes that it lists.
    """

    vectors: Array
    anchors: Array | None = None
    reads_descriptions: bool = False


def text_model(source: str) -> str | None:
    """The encoder that `text` or `text:MODEL` names; None for any other source."""
    kind, _, model = source.partition(":")
    return (model or DEFAULT_TEXT_MODEL) if kind == "text" else None


def check_source(source: str) -> None:
    if not (text_model(source) or Path(source).is_file() or is_word_vectors(source)):
        raise InputError(f"{source}: no such file. Knowledge is a table, word vectors, a gensim-data name or 'text'.")


def read_source(source: str, classes: Classes, anchors: Sequence[str], prompt: str, device: str) -> Reading:
    if model := text_model(source):
        anchor_vectors = encode_texts(model, _prompts(prompt, anchors), device) if anchors else None
        return Reading(text_vectors(model, classes, prompt, device), anchor_vectors, reads_descriptions=True)
    if is_word_vectors(source):
        found = word_vectors(source, [*classes.names, *anchors])
        rows = _stack(source, [found.get(name) for name in [*classes.names, *anchors]])
        return Reading(rows[: len(classes.names)], rows[len(classes.names) :] if anchors else None)

    table = {name_key(name): value for name, value in read_class_table(Path(source)).items()}
    values = [table.get(name_key(name)) for name in classes.names]
    if not isinstance(next(iter(table.values()), None), str):
        return Reading(_stack(source, values))
    texts = [
        classes.descriptions.get(name) or str(value or "") for name, value in zip(classes.names, values, strict=True)
    ]
    return Reading(_tfidf(source, texts, classes.seen), reads_descriptions=True)


def text_vectors(model: str, classes: Classes, prompt: str, device: str) -> Array:
    """Each name's vector, averaged with that of its description if it has one."""
    described = [row for row, name in enumerate(classes.names) if name in classes.descriptions]
    texts = _prompts(prompt, classes.names) + [classes.descriptions[classes.names[row]] for row in described]
    vectors, extra = np.split(encode_texts(model, texts, device), [len(classes.names)])
    vectors[described] = unit_rows(vectors[described] + extra)
    return vectors


def _prompts(prompt: str, names: Sequence[str]) -> list[str]:
    return [prompt.replace("{}", " ".join(name_words(name))) for name in names]


def _stack(source: str, rows: Sequence[object]) -> Array:
    found = {position: row for position, row in enumerate(rows) if isinstance(row, np.ndarray)}
    if not found:
        raise InputError(f"{source}: covers none of the classes. Its names must match theirs.")
    vectors = np.zeros((len(rows), len(next(iter(found.values())))), np.float32)
    vectors[list(found)] = unit_rows(np.array(list(found.values()), np.float64))
    return vectors


def _tfidf(source: str, texts: list[str], seen: Sequence[bool]) -> Array:
    """Words are counted among the seen classes alone: no other word can relate a class to them.

    Colour words count double. They are common, so TF-IDF plays them down, yet they say most about a picture.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english", max_features=20_000, dtype=np.float32)
    try:
        vectorizer.fit([text for text, is_seen in zip(texts, seen, strict=True) if is_seen and text])
    except ValueError:
        raise InputError(f"{source}: describes none of the seen classes. Its names must match theirs.") from None
    emphasis = np.where(np.isin(vectorizer.get_feature_names_out(), COLOURS), 2, 1).astype(np.float32)
    return unit_rows(vectorizer.transform(texts).toarray() * emphasis)
