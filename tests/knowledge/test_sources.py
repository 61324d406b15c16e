import re
import zlib

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from vgse.arrays import unit_rows
from vgse.errors import InputError
from vgse.knowledge import sources
from vgse.knowledge.coverage import checked_readings
from vgse.knowledge.name_texts import name_texts
from vgse.knowledge.scaling import on_one_scale
from vgse.knowledge.sources import Classes, class_descriptions, read_source
from vgse.knowledge.wordnet import imagenet_classes

ANIMALS = ["emu", "yak", "killer whale", "bee"]


def encode(model, texts, *_):
    """A stand-in encoder. Like many tokenizers, it drops punctuation and cannot read other scripts."""
    plain = [re.sub(r"[^\0-\x7f]+", "unk", re.sub(r"[!-/]", "", text)) for text in texts]
    return unit_rows(np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=8) for text in plain]))


@pytest.fixture(autouse=True)
def stand_in_encoder(monkeypatch):
    monkeypatch.setattr(sources, "encode_texts", encode)


def read(names, *knowledge, unseen=1, descriptions=None, with_examples=()):
    """Each source's vectors, for classes whose last `unseen` are unseen."""
    classes = Classes(names, [i < len(names) - unseen for i in range(len(names))], descriptions or {})
    knowledge = list(map(str, knowledge))
    readings = [read_source(source, classes, [], "{}", "cpu") for source in knowledge]
    return [reading.vectors for reading in checked_readings(knowledge, classes, readings, with_examples)]


def save(path, names, table):
    pd.DataFrame(table, pd.Index(names, name="class")).add_prefix("a").to_csv(path)
    return path


@pytest.mark.parametrize(
    "name",
    ["001", "class_07", "Class B", "c3", "A", "SKU-1042", "9f86d081884c7d65", "3f2b8c1e-9d4a-4f6b-abcd-0242ac120002"],
)
def test_an_unseen_name_without_meaning_is_refused(name):
    with pytest.raises(InputError, match=f"no meaning from the name of the unseen class '{name}'"):
        read([*ANIMALS, name], "text")


def test_names_with_meaning():
    texts = {"ox": "ox", "A+": "a plus", "A- blood": "a minus blood", "C#": "c sharp", "10_dollar": "10 dollar"}
    texts |= {f"Boeing 7{i}7": f"boeing 7{i}7" for i in (3, 4, 5)} | {"label": "label", "猫": "猫", "beef": "beef"}
    texts |= {"4x4 truck": "4x4 truck", "face 2": "face 2", "rose_01": "rose 01"}
    assert name_texts(list(texts), [True] * len(texts)) == list(texts.values())


def test_a_word_that_is_only_counted_off_has_no_meaning():
    assert name_texts(["bird_1", "bird_2", "bird_4", "cat", "bird_3"], [True] * 4 + [False]) == ["", "", "", "cat", ""]


def test_a_name_in_a_script_that_the_encoder_lacks_is_refused():
    with pytest.raises(InputError, match=r"no meaning .* 'ひまわり'"):
        read([*ANIMALS, "ひまわり"], "text")


def test_a_name_without_meaning_works_with_other_knowledge(tmp_path):
    names = [*ANIMALS, "007"]
    (described,) = read(names, "text", descriptions={"007": "a spy"})
    np.testing.assert_allclose(described, encode("", [*ANIMALS, "a spy"]))
    assert not read(names, "text", with_examples=["007"])[0][4].any()
    by_name, by_table = read(names, "text", save(tmp_path / "t.csv", names, np.eye(5)))
    assert (by_name[4].any(), by_table[4].tolist()) == (False, [0, 0, 0, 0, 1])


def test_numbered_classes_need_no_knowledge_unless_one_is_unseen():
    names = ["001", "002", "003"]
    assert len(np.unique(read(names, "text", unseen=0)[0], axis=0)) == 3
    with pytest.raises(InputError, match=r"(?s)covers only 0 .* '001' carry no meaning"):
        read([*names, "emu"], "text")


def test_word_vectors_know_a_number_only_if_made_for_these_classes(tmp_path):
    path = tmp_path / "w.vec"
    path.write_text("emu 1 0\nyak 0 1\nbee 1 1\n12 2 1\n")
    np.testing.assert_allclose(read(["emu", "yak", "bee", "12"], path)[0][3], np.array([2, 1]) / 5**0.5)
    path.write_text(path.read_text() + "the 3 1\n")
    with pytest.raises(InputError, match="no meaning"):
        read(["emu", "yak", "bee", "12"], path)


def test_two_names_that_read_alike_are_refused(tmp_path):
    signs = read([*ANIMALS, "A+", "A-"], "text")[0]
    assert signs[4] @ signs[5] < 0.99
    names = [*ANIMALS, "bee!"]
    with pytest.raises(InputError, match="cannot tell the unseen class 'bee!' from 'bee'"):
        read(names, "text")
    assert len(read(names, "text", save(tmp_path / "t.csv", names, np.eye(5)))) == 2


def test_wordnet_ids():
    names = ["n01443537", "n02085620-Chihuahua", "n99999999", "n02012849", "n03126707"]
    *plain, lifting = name_texts(names, [True] * 4 + [False])
    assert plain == ["goldfish", "chihuahua", "", "crane"]
    assert "lifts" in lifting
    assert imagenet_classes([*names[:3], "n00005787"], [["tench"]]) == names[:2]
    assert imagenet_classes(names, []) == []


@pytest.mark.parametrize("kind", ["flags", "percent", "embedding"])
def test_columns_in_one_unit_stay_as_they_are(tmp_path, kind):
    rng, names = np.random.default_rng(0), [f"c{i}" for i in range(20)]
    table = {
        "flags": rng.integers(0, 2, (20, 12)),
        "percent": rng.random((20, 80)) ** 3 * rng.uniform(2, 100, 80),
        "embedding": rng.normal(size=(20, 200)) * rng.lognormal(0, 0.4, 200),
    }[kind].astype(np.float32)
    expected = unit_rows(table.astype(np.float64)).astype(np.float32)
    np.testing.assert_array_equal(read(names, save(tmp_path / "t.csv", names, table))[0], expected)


@given(st.integers(0, 99), st.sampled_from([2, 5, 300]), st.sampled_from([30, 1e3, 1e9]), st.sampled_from([0, 2e3]))
def test_no_unit_gives_a_column_more_weight(seed, width, unit, offset):
    table, seen = np.random.default_rng(seed).random((14, width)), np.arange(14) < 12
    table[:, 0] = table[:, 0] * unit + offset
    scaled = on_one_scale(table, seen)
    np.testing.assert_allclose(scaled[seen].std(axis=0), scaled[seen, 0].std())
    np.testing.assert_array_equal(scaled[seen].argsort(axis=0), table[seen].argsort(axis=0))
    table[~seen] *= 1e6
    np.testing.assert_array_equal(on_one_scale(table, seen)[seen], scaled[seen])


def test_flags_relate_classes_beside_a_weight(tmp_path):
    table = [[1, 0, 0, 0.001], [0, 1, 0, 9e5], [0, 0, 1, 25], [0, 0, 1, 4e3], [0, 1, 0, 30]]
    names = ["moth", "ferry", "dog", "elephant", "canoe"]
    (vectors,) = read(names, save(tmp_path / "t.csv", names, table))
    assert names[(vectors[:4] @ vectors[4]).argmax()] == "ferry"


@pytest.mark.parametrize("layout", ["cub", "awa", "xlsa17"])
def test_benchmark_attributes_as_shipped(tmp_path, layout):
    table = np.random.default_rng(0).uniform(50, 100, (4, 6)).round(2)
    if layout == "xlsa17":
        path = tmp_path / "att_splits.mat"
        scipy.io.savemat(path, {"att": table.T, "allclasses_names": np.array(ANIMALS, object)[:, None]})
    else:
        path = tmp_path / ("attributes/continuous.txt" if layout == "cub" else "predicate-matrix.txt")
        path.parent.mkdir(exist_ok=True)
        np.savetxt(path, table, "%7.2f")
        with pytest.raises(InputError, match=r"Put a classes\.txt beside it"):
            read(ANIMALS, path)
        line = "{0} 00{0}.{1}\n" if layout == "cub" else "     {}\t{}\n"
        (tmp_path / "classes.txt").write_text("".join(map(line.format, range(1, 5), ANIMALS)))
    np.testing.assert_allclose(read(ANIMALS[::-1], path)[0], unit_rows(table)[::-1], rtol=1e-6)


def test_real_attributes_as_shipped_agree_with_the_table(real_data):
    birds = real_data / "birds100"
    names = list(pd.read_csv(birds / "attributes.csv")["class"])
    shipped = birds / "as-shipped/attributes/class_attribute_labels_continuous.txt"
    table, *others = read(names, birds / "attributes.csv", shipped, real_data / "xlsa17/CUB/att_splits.mat")
    np.testing.assert_allclose(others, [table, table], atol=1e-3)


def test_descriptions_of_only_the_unseen_classes(tmp_path):
    path = tmp_path / "d.csv"
    path.write_text("class,description\nBee,Small and striped\nokapi,Shy\n")
    classes = Classes(ANIMALS, [True] * 3 + [False], {"yak": "Shaggy"})
    assert class_descriptions(["text", str(path)], classes) == {"yak": "Shaggy", "bee": "Small and striped"}
    assert not read(ANIMALS, "text", path)[1].any()
    with pytest.raises(InputError, match="covers only 0 of the seen"):
        read(ANIMALS, path)
