"""Picking a few words out of a word2vec, GloVe or fastText file.

gensim's loaders build the whole matrix, 3.6 GB for GoogleNews. These pass over the file once and keep what is asked.
"""

import bz2
import gzip
import struct
import zlib
from collections.abc import Iterator, Set
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from vgse.arrays import Array
from vgse.data.tables.sheets import TABLE_SUFFIXES
from vgse.errors import InputError

_SUFFIXES = (".bin", ".vec", ".w2v", ".word2vec", ".gz", ".bz2", ".kv", ".model")
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_BOM = b"\xef\xbb\xbf"
_CHUNK = 1 << 22
_MAX_DIMENSIONS = 100_000


def is_vector_file(path: Path) -> bool:
    """By its suffix or, for a name like `glove.6B.50d.txt`, by its first line."""
    if path.suffix.lower() in (*_SUFFIXES, *TABLE_SUFFIXES):
        return path.suffix.lower() in _SUFFIXES
    with path.open("rb") as file:
        line = file.readline(_CHUNK).removeprefix(_BOM)
    return line.startswith(_FASTTEXT_MAGIC) or (b"\t" not in line and _numbers(line.split()[1:]) is not None)


def read_vectors(path: Path, words: Set[str], phrases: Set[str]) -> dict[str, Array]:
    """The non-zero vectors of these lower-case words and phrases, however the file capitalises them.

    A fastText model also builds `words` that it has never seen from their letters.
    """
    wanted = _Wanted(words | phrases)
    try:
        with _open(path) as file:
            is_fasttext = file.read(4) == _FASTTEXT_MAGIC
            file.seek(0)
            entries = list(_fasttext(file, wanted, words) if is_fasttext else _word2vec(file, wanted))
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as word vectors: {error}.") from error
    vectors: dict[str, Array] = {}
    for word, vector in sorted(entries, key=lambda entry: entry[0] != entry[0].lower()):  # Then commonest first.
        if vector.any() and np.isfinite(vector).all():
            vectors.setdefault(word.lower().removeprefix("/c/en/"), vector)
    return vectors


class _Wanted:
    """Tests a file's words without decoding each of its millions."""

    def __init__(self, words: Set[str]) -> None:
        cased = (form for word in words for form in (word, word.title(), word.upper(), f"/c/en/{word}"))  # ConceptNet
        self._lowered = {form.encode().lower() for form in cased}  # `bytes.lower` knows only ASCII.

    def __contains__(self, word: bytes) -> bool:
        return word.lower() in self._lowered


def _open(path: Path) -> BinaryIO:
    with path.open("rb") as file:
        start = file.read(3)
    opener = gzip.open if start.startswith(b"\x1f\x8b") else bz2.open if start == b"BZh" else open
    return cast(BinaryIO, opener(path, "rb"))


def _numbers(fields: list[bytes]) -> Array | None:
    try:
        return np.array([float(field) for field in fields], np.float32) if fields else None
    except ValueError:
        return None


def _word2vec(file: BinaryIO, wanted: _Wanted) -> Iterator[tuple[str, Array]]:
    """word2vec's two forms, which start with their shape, and GloVe's text, which does not."""
    first = file.readline(_CHUNK).removeprefix(_BOM)
    fields = first.split()
    if first.startswith(b"\x80"):
        raise ValueError("it is a pickle, which could run code. Convert it with gensim's save_word2vec_format")
    if len(fields) != 2 or not all(field.isdigit() for field in fields):
        if _numbers(fields[1:]) is None:
            raise ValueError("it is not in word2vec, GloVe or fastText format")
        yield from _text(chain([first], file), len(fields) - 1, wanted, first_line=1)
        return

    count, dimensions = map(int, fields)
    _check_dimensions(dimensions)
    start = file.tell()
    sample = file.readline(_CHUNK).split()[1:]
    file.seek(start)
    if len(sample) == dimensions and _numbers(sample) is not None:
        yield from _text(file, dimensions, wanted, first_line=2)
    else:
        for _, word, payload in _records(file, count, b" ", 4 * dimensions, wanted):
            yield word, np.frombuffer(payload, "<f4").copy()


def _text(lines: Iterator[bytes], dimensions: int, wanted: _Wanted, first_line: int) -> Iterator[tuple[str, Array]]:
    for number, line in enumerate(lines, first_line):
        word, *rest = line.split(None, 1) or [b""]
        if word in wanted:
            fields = rest[0].split() if rest else []
            if len(fields) > dimensions and _numbers(fields[:1]) is None:
                continue  # GloVe has a few words with spaces in them, such as "at name@domain.com".
            if len(fields) != dimensions or (vector := _numbers(fields)) is None:
                raise ValueError(f"line {number} is not a word and {dimensions} numbers")
            yield word.decode(), vector


def _records(file: BinaryIO, count: int, end: bytes, size: int, wanted: _Wanted) -> Iterator[tuple[int, str, bytes]]:
    """The wanted ones of `count` records, each a word, `end`, and `size` bytes. Leaves the file just past the last."""
    chunk, start = b"", 0
    for index in range(count):
        while (stop := chunk.find(end, start)) < 0 or stop + 1 + size > len(chunk):
            more = file.read(_CHUNK)
            if not more or len(chunk) - start > _CHUNK:
                raise EOFError(f"it is cut short or damaged after {index:,} of its {count:,} words")
            chunk, start = chunk[start:] + more, 0
        word = chunk[start:stop].lstrip(b"\n")
        start = stop + 1 + size
        if word in wanted:
            yield index, word.decode(), chunk[stop + 1 : start]
    file.seek(file.tell() - (len(chunk) - start))


def _fasttext(file: BinaryIO, wanted: _Wanted, words: Set[str]) -> Iterator[tuple[str, Array]]:
    """A fastText model. A word's vector is the mean of its own row and the rows of its letter n-grams."""
    from gensim.models.fasttext import ft_ngram_hashes

    buckets, shortest, longest, entries, n_words, n_labels, pruned = struct.unpack("<40x3i12x3i8xq", file.read(92))
    if n_labels or pruned > 0:
        raise ValueError("it is a fastText classifier")
    rows = {word: [index] for index, word, _ in _records(file, entries, b"\0", 9, wanted)}
    rows |= {word: [] for word in words - {word.lower() for word in rows}}
    quantised, _, dimensions = struct.unpack("<?2q", file.read(17))
    if quantised:
        raise ValueError("it is a quantised fastText model")
    _check_dimensions(dimensions)
    for word in rows if buckets and longest else ():
        rows[word] += [n_words + bucket for bucket in ft_ngram_hashes(word, shortest, longest, buckets)]

    start, matrix = file.tell(), {}
    for row in sorted(set(chain(*rows.values()))):  # In order, because a compressed file only seeks forward cheaply.
        file.seek(start + 4 * dimensions * row)
        if len(payload := file.read(4 * dimensions)) < 4 * dimensions:
            raise EOFError("it is cut short")
        matrix[row] = np.frombuffer(payload, "<f4")
    yield from ((word, np.mean([matrix[row] for row in own], axis=0)) for word, own in rows.items() if own)


def _check_dimensions(dimensions: int) -> None:
    if not 0 < dimensions <= _MAX_DIMENSIONS:
        raise ValueError(f"it claims {dimensions:,} dimensions, and the limit is {_MAX_DIMENSIONS:,}")
