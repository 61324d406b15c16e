"""Knowledge sources: from class names to one vector a class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from vgse.arrays import Array, first_equal_rows, unit_rows
from vgse.data.layouts.class_matrices import is_class_matrix, read_class_matrix
from vgse.data.names import name_key, name_words
from vgse.data.tables.classes import read_class_table
from vgse.encoders.text import DEFAULT_TEXT_MODEL, encode_texts
from vgse.errors import InputError
from vgse.knowledge.name_texts import name_texts
from vgse.knowledge.scaling import on_one_scale
from vgse.knowledge.word_vectors import is_word_vectors, word_vectors

# What a tokenizer makes of a script that it lacks: nothing, or one or more marks for an unknown word.
UNREADABLE = [" ".join("\U00013000" * count) for count in range(7)]
COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "violet", "pink", "white", "black", "brown", "grey"),
    *("gray", "golden", "gold", "cream", "lavender", "magenta", "crimson", "scarlet", "lilac", "silver"),
)


@dataclass(frozen=True)
class Classes:
    """The classes to look up, and the descriptions that the user gave for some of them.

    A text encoder is not given the `unknown` names, as it would only read noise into them.
    """

    names: Sequence[str]
    seen: Sequence[bool]
    descriptions: Mapping[str, str]
    unknown: Collection[str] = ()


@dataclass(frozen=True)
class Reading:
    """A source's unit vectors, with a zero row for each class that it does not cover.

    `anchors` is the same for the anchor names, or None if the source knows only the classes that it lists.
    """

    vectors: Array
    anchors: Array | None = None
    reads_descriptions: bool = False
    reads_names: bool = False
    meaningless: Sequence[str] = ()  # classes whose names tell this source nothing
    is_random: bool = False  # The vectors only tell the seen classes apart.


def text_model(source: str) -> str | None:
    """The encoder that `text` or `text:MODEL` names; None for any other source."""
    kind, _, model = source.partition(":")
    return (model or DEFAULT_TEXT_MODEL) if kind == "text" else None


def check_source(source: str) -> None:
    """Refuse a source that is no file and no known name, before any slow work starts."""
    if not (text_model(source) or Path(source).is_file() or is_word_vectors(source)):
        raise InputError(f"{source}: no such file. Knowledge is a table, word vectors, a gensim-data name or 'text'.")


def read_source(
    source: str, classes: Classes, anchors: Sequence[str], prompt: str, device: str, revision: str = ""
) -> Reading:
    """Look up the classes, and the anchors' names, in a text encoder, word vectors or a table.

    `revision` pins a text encoder's weights.
    """
    anchor_texts = [" ".join(name_words(name)) for name in anchors]
    if model := text_model(source):
        vectors = text_vectors(model, classes, prompt, device, revision)
        return Reading(
            vectors,
            encode_texts(model, [prompt.replace("{}", text) for text in anchor_texts], device, revision)
            if anchors
            else None,
            reads_descriptions=True,
            reads_names=True,
            meaningless=[name for name, row in zip(classes.names, vectors, strict=True) if not row.any()],
        )
    if is_word_vectors(source):
        texts = name_texts(classes.names, classes.seen)
        names, count = [*classes.names, *anchors], len(texts)
        found = word_vectors(source, names, [*texts, *anchor_texts])
        if not found and all(texts):
            raise InputError(f"{source}: has a vector for no class's name.")
        rows = _unit(_stack([found.get(name) for name in names]))
        meaningless = [name for name, text in zip(classes.names, texts, strict=True) if not text]
        return Reading(rows[:count], rows[count:] if anchors else None, reads_names=True, meaningless=meaningless)

    values = _table_rows(Path(source), classes)
    if all(value is None for value in values):
        raise InputError(f"{source}: covers none of the classes. Its names must match theirs.")
    if not any(isinstance(value, str) for value in values):
        table = _stack(values)
        listed = table.any(axis=1)
        table[listed] = on_one_scale(table[listed], np.array(classes.seen)[listed])
        return Reading(_unit(table))
    texts = [
        classes.descriptions.get(name) or str(value or "") for name, value in zip(classes.names, values, strict=True)
    ]
    return Reading(_tfidf(texts, classes.seen), reads_descriptions=True)


def class_descriptions(sources: Sequence[str], classes: Classes) -> dict[str, str]:
    """The description of each class that has one, under its name in `classes`.

    The one given with the class wins. Otherwise those of the tables among `sources` are joined, in their order.
    """
    tables = [Path(source) for source in sources if not (text_model(source) or is_word_vectors(source))]
    found = zip(classes.names, *(_table_rows(table, classes) for table in tables), strict=True)
    listed = {name: " ".join(value for value in values if isinstance(value, str)) for name, *values in found}
    return {name: text for name in classes.names if (text := classes.descriptions.get(name) or listed[name])}


def text_vectors(model: str, classes: Classes, prompt: str, device: str, revision: str = "") -> Array:
    """Each class's unit vector: the mean of those of its name and its description, or zeros if it has neither.

    A name without meaning, or in a script that the model cannot read, does not count.
    """
    pairs = zip(classes.names, name_texts(classes.names, classes.seen), strict=True)
    names = ["" if name in classes.unknown else text for name, text in pairs]
    probes = [] if all(name.isascii() for name in names) else UNREADABLE
    described = [row for row, name in enumerate(classes.names) if name in classes.descriptions]
    texts = [prompt.replace("{}", name) for name in [*probes, *names]]
    texts += [classes.descriptions[classes.names[row]] for row in described]
    encoded, extra = np.split(encode_texts(model, texts, device, revision), [len(probes) + len(names)])
    vectors = encoded[len(probes) :]
    vectors[(first_equal_rows(encoded) < len(probes))[len(probes) :] | [not name for name in names]] = 0
    vectors[described] = unit_rows(vectors[described] + extra)
    return vectors


def _table_rows(path: Path, classes: Classes) -> list[Array | str | None]:
    """Each class's numbers or description in a table, or None where it is not listed."""
    names, seen = classes.names, list(compress(classes.names, classes.seen))
    table = read_class_matrix(path) if is_class_matrix(path) else read_class_table(path, names, seen)
    by_key = {name_key(name): value for name, value in table.items()}
    return [by_key.get(name_key(name)) for name in names]


def _stack(rows: Sequence[object]) -> Array:
    """The arrays among `rows` as one float64 table, with zeros for the rest."""
    width = next((len(row) for row in rows if isinstance(row, np.ndarray)), 1)
    return np.array([row if isinstance(row, np.ndarray) else np.zeros(width) for row in rows], np.float64)


def _unit(table: Array) -> Array:
    return unit_rows(table).astype(np.float32)


def _tfidf(texts: list[str], seen: Sequence[bool]) -> Array:
    """The texts' TF-IDF vectors, over the words of the seen classes alone: no other word can relate a class to them.

    Colour words count double. They are common, so TF-IDF plays them down, yet they say most about a picture.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english", max_features=20_000, dtype=np.float32)
    try:
        vectorizer.fit([text for text, is_seen in zip(texts, seen, strict=True) if is_seen and text])
    except ValueError:  # No seen class is described, so no class is covered.
        return np.zeros((len(texts), 1), np.float32)
    emphasis = np.where(np.isin(vectorizer.get_feature_names_out(), COLOURS), 2, 1).astype(np.float32)
    return unit_rows(vectorizer.transform(texts).toarray() * emphasis)
