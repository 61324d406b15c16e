import gzip
import tracemalloc
from urllib.error import URLError

import numpy as np
import pytest
from gensim import downloader
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model

from vgse.errors import InputError
from vgse.knowledge import vector_files
from vgse.knowledge.word_vectors import is_word_vectors, word_vectors

WORDS = ["Rose", "rose", "killer", "whale", "Sea_Horse", "sea", "horse", "Éclair", "colt", "of", "McIntosh", "void"]
VECTORS = dict(zip(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32), strict=True))
VECTORS["void"] *= 0
EXPECTED = {
    "ROSE": VECTORS["rose"],
    "001.Killer+Whale": (VECTORS["killer"] + VECTORS["whale"]) / 2,
    "sea horse": VECTORS["Sea_Horse"],
    "e\u0301clair": VECTORS["Éclair"],
    "colt's foot": VECTORS["colt"],
    "McIntosh": VECTORS["McIntosh"],
}


def save(path, **options):
    vectors = KeyedVectors(5)
    vectors.add_vectors(WORDS, list(VECTORS.values()))
    vectors.save_word2vec_format(str(path), **options)
    return str(path)


def assert_expected(found):
    assert list(found) == list(EXPECTED)
    np.testing.assert_allclose(list(found.values()), list(EXPECTED.values()), rtol=1e-6)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("w.bin", {"binary": True}),
        ("w.bin.gz", {"binary": True}),
        ("misnamed.txt", {"binary": True}),
        ("w.vec", {}),
        ("w.txt.bz2", {}),
        ("glove.6B.5d.txt", {"write_header": False}),
    ],
)
def test_every_format_gives_the_planted_vectors(tmp_path, file, options):
    source = save(tmp_path / file, **options)
    assert is_word_vectors(source)
    assert_expected(word_vectors(source, [*EXPECTED, "gerenuk", "void", "bishop of llandaff"]))


def test_glove_words_with_spaces_and_windows_line_ends(tmp_path):
    (tmp_path / "g.txt").write_bytes(b"\xef\xbb\xbfthe 1 2\r\nrose hip 3 4\r\n\r\nrose 5 6 \r\n")
    assert word_vectors(str(tmp_path / "g.txt"), ["rose"])["rose"].tolist() == [5, 6]


@pytest.mark.parametrize("compress", [False, True])
def test_a_fasttext_model_agrees_with_gensim_on_known_and_new_words(tmp_path, compress):
    model = FastText([["rose", "killer", "whale", "café"]] * 9, vector_size=6, min_count=1, bucket=200, workers=1)
    path = tmp_path / "f.bin"
    save_facebook_model(model, str(path))
    truth = load_facebook_vectors(str(path))
    if compress:
        path.write_bytes(gzip.compress(path.read_bytes()))
    found = word_vectors(str(path), ["Café", "gerenuk", "killer whale"])
    expected = [truth["café"], truth["gerenuk"], (truth["killer"] + truth["whale"]) / 2]
    np.testing.assert_allclose(list(found.values()), expected, atol=1e-6)


def test_a_large_file_is_not_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_files, "_CHUNK", 50_000)
    with (tmp_path / "w.bin").open("wb") as file:
        file.write(b"10000 300\n")
        file.writelines(b"w%d %s\n" % (i, np.full(300, i, "<f4").tobytes()) for i in range(10_000))
    tracemalloc.start()
    found = word_vectors(str(tmp_path / "w.bin"), [f"w{i}" for i in range(1, 10_000, 101)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [vector[-1] for vector in found.values()] == list(range(1, 10_000, 101))
    assert peak < 1_200_000  # A tenth of the file.


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x80\x04\x95 a gensim model", "pickle"),
        (b"3 2\nrose " + bytes(8), "cut short"),
        (b"the 1 2\nrose 1\n", "line 2"),
        (b"1 999999999\n", "limit"),
        (gzip.compress(b"the 1 2\n" * 99)[:-9], "ended before"),
        (b"<html>Not found</html>", "not in word2vec"),
        (b"", "not in word2vec"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "w.bin").write_bytes(content)
    with pytest.raises(InputError, match=rf"w\.bin: .*{message}"):
        word_vectors(str(tmp_path / "w.bin"), ["rose"])


def test_tables_and_encoders_are_not_word_vectors(tmp_path):
    tables = {"t.csv": "rose 1 2", "tabs.txt": "rose\t1\t2", "commas.txt": "rose, 1, 2", "words.txt": "sea horse"}
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    assert not any(
        is_word_vectors(source) for source in ["text", "text:a/b", *(str(tmp_path / name) for name in tables)]
    )


def test_a_gensim_data_name_uses_the_network_only_if_it_must(tmp_path, monkeypatch):
    calls = []

    def offline(name, return_path):
        calls.append((name, return_path))
        raise URLError("no network")

    name = "word2vec-google-news-300"
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(downloader, "load", offline)
    assert is_word_vectors(name)
    with pytest.raises(InputError, match=f"as {tmp_path / name / name}.gz"):
        word_vectors(name, ["rose"])
    (tmp_path / name).mkdir()
    save(tmp_path / name / f"{name}.gz", binary=True)
    assert_expected(word_vectors(name, list(EXPECTED)))
    assert calls == [(name, True)]


def test_real_vectors_agree_with_gensim(real_data):
    path = str(real_data / "words" / "english-300.bin")
    names = [folder.name for folder in (real_data / "caltech101" / "images").iterdir()]
    found, truth = word_vectors(path, names), KeyedVectors.load_word2vec_format(path, binary=True)
    assert set(names) - set(found) == {"gerenuk"}
    np.testing.assert_allclose(found["grand_piano"], (truth["grand"] + truth["piano"]) / 2)
