"""A vector for each class name, from a word-vector file or a gensim-data model."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.data.layouts.class_matrices import is_class_matrix
from vgse.data.names import name_words
from vgse.errors import InputError
from vgse.knowledge.vector_files import is_vector_file, read_vectors

log = logging.getLogger(__name__)

_GENSIM_DATA_NAME = re.compile(r"(word2vec|glove|fasttext|conceptnet)(-[a-z0-9]+)+-\d+")
_FILLERS = {"a", "an", "and", "in", "of", "on", "or", "the", "to", "with"}


def is_word_vectors(source: str) -> bool:
    """Whether `source` is a word-vector file or a gensim-data name, rather than a table or something else."""
    path = Path(source)
    if not path.is_file():
        return bool(_GENSIM_DATA_NAME.fullmatch(source))
    return not is_class_matrix(path) and is_vector_file(path)


def word_vectors(source: str, names: Sequence[str], texts: Sequence[str] | None = None) -> dict[str, Array]:
    """The float32 vector of each name that `source` covers: the whole phrase's, or else the mean of its words'.

    Case is ignored, with a lower-case entry preferred to a capitalised one. No vector is zero.
    `texts` has the words to look up for each name. An empty one matches only a file made for these very classes.
    """
    words = dict(zip(names, map(name_words, names) if texts is None else map(str.split, texts), strict=True))
    phrases = {name: _phrases(name, words[name]) for name in names}
    single = {form for name in names for word in words[name] for form in _forms(word)}
    known = read_vectors(_locate(source), single, {"the", *(phrase for name in names for phrase in phrases[name])})
    is_language = "the" in known  # There, `12` is a number and not class 12.

    vectors = {}
    for name in names:
        if is_language and not words[name]:
            continue
        whole = [known[phrase] for phrase in phrases[name] if phrase in known]
        parts = [(word, form) for word in words[name] for form in [f for f in _forms(word) if f in known][:1]]
        if whole:
            vectors[name] = whole[0]
        elif {word for word, _ in parts if not word.isdecimal()} - _FILLERS:
            if len(parts) < len(words[name]):
                log.info("%s: '%s' is represented by only '%s'.", source, name, " ".join(form for _, form in parts))
            vectors[name] = np.mean([known[form] for _, form in parts], axis=0)
    return {name: vector for name, vector in vectors.items() if vector.any()}


def _phrases(name: str, words: list[str]) -> list[str]:
    """How vocabularies spell a whole name. The name as written finds `McIntosh`, and our own word2vec export."""
    return ["_".join(words), "-".join(words), re.sub(r"\s", "_", name.strip().lower())]


def _forms(word: str) -> list[str]:
    return [word, word.removesuffix("'s"), word.replace("'", "")]


def _locate(source: str) -> Path:
    if Path(source).is_file():
        return Path(source)
    if not _GENSIM_DATA_NAME.fullmatch(source):
        raise InputError(f"{source}: no such file, and not a gensim-data name such as word2vec-google-news-300.")
    # Looked for here first, because gensim asks GitHub for its catalogue even when it has the model.
    cached = Path(os.environ.get("GENSIM_DATA_DIR", Path.home() / "gensim-data")) / source / f"{source}.gz"
    return cached if cached.is_file() else _download(source, cached)


def _download(name: str, destination: Path) -> Path:
    from gensim import downloader

    downloader.logger.disabled = True  # Offline, it logs a traceback before it raises.
    try:
        with redirect_stdout(sys.stderr):
            return Path(downloader.load(name, return_path=True))  # Without `return_path`, it runs downloaded code.
    except Exception as error:  # gensim raises a bare Exception for a failed download.
        raise InputError(
            f"{name}: could not be downloaded ({error}).\n"
            f"Save {downloader.DOWNLOAD_BASE_URL}/{name}/{name}.gz as {destination}"
        ) from error
    finally:
        downloader.logger.disabled = False
