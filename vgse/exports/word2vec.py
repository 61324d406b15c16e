"""Word vectors with a class for each word: text, or binary for a `.bin` file."""

import re
from pathlib import Path

from gensim.models import KeyedVectors

from vgse.errors import InputError
from vgse.exports.types import ClassExport


def write(path: Path, classes: ClassExport) -> None:
    keys = [re.sub(r"\s", "_", name) for name in classes.names]
    if len(set(keys)) < len(keys):
        twice = next(key for key in keys if keys.count(key) > 1)
        raise InputError(f"Two classes would both have the word2vec key '{twice}'. Choose another format.")
    vectors = KeyedVectors(classes.embeddings.shape[1])
    vectors.add_vectors(keys, classes.arrays()["embeddings"])
    for rank, key in enumerate(keys):
        vectors.set_vecattr(key, "count", len(keys) - rank)  # gensim writes the commonest word first.
    vectors.save_word2vec_format(str(path), binary=".bin" in path.name.lower()[-7:])
