import errno
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from gensim.models import KeyedVectors
from safetensors import safe_open

from vgse.data.tables.classes import read_class_table
from vgse.errors import InputError
from vgse.exports.formats import export
from vgse.exports.types import ClassExport, ImageExport
from vgse.knowledge.word_vectors import word_vectors

NAMES = ["sea horse", "=1+1", "NA", "007", "café,\tcrème", "猫", "zebra"]
RNG = np.random.default_rng(0)
ATTRIBUTES = ["red crown", "part 7, blue", "翼"]
CLASSES = ClassExport(
    NAMES, np.arange(7) < 6, RNG.normal(size=(7, 4)), RNG.random((7, 3)), RNG.normal(size=(7, 2)), ATTRIBUTES
)
UNIT = CLASSES.embeddings / np.sqrt((CLASSES.embeddings**2).sum(axis=1))[:, None]
LABELS = np.arange(140) % 7
IMAGES = ImageExport(
    RNG.random((140, 5)), LABELS, [f"{i}.jpg" for i in range(140)], (np.arange(140) < 28) | (LABELS == 6)
)
TARGETS = ["e.npz", "e.csv", "e.txt", "e.safetensors", "xlsa"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path_factory.mktemp("cache")))


def written(path, format=None, classes=CLASSES, images=IMAGES):
    export(path, format, classes, lambda: images)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def indices(path):
    return {key[:-4]: set(value.ravel() - 1) for key, value in scipy.io.loadmat(path).items() if key.endswith("_loc")}


def test_npz(tmp_path):
    with np.load(written(tmp_path / "new" / "no-suffix", "npz"), allow_pickle=False) as file:
        assert (file["names"].tolist(), file["seen"].tolist()) == (NAMES, CLASSES.seen.tolist())
        assert (file["embeddings"].dtype, file["seen"].dtype) == (np.float32, bool)
        for key, truth in {"embeddings": UNIT, "profiles": CLASSES.profiles, "knowledge": CLASSES.knowledge}.items():
            np.testing.assert_allclose(file[key], truth, rtol=1e-6)
    with np.load(written(tmp_path / "e.npz", classes=replace(CLASSES, knowledge=None))) as file:
        assert "knowledge" not in file


def test_the_attributes_have_ids_and_names(tmp_path):
    mat = scipy.io.loadmat(written(tmp_path / "xlsa") / "att_splits.mat", squeeze_me=True)
    np.testing.assert_allclose(mat["profiles"].T, CLASSES.profiles, rtol=1e-6)
    with np.load(written(tmp_path / "e.npz")) as npz, safe_open(written(tmp_path / "e.safetensors"), "np") as tensors:
        for key, truth in {"attribute_ids": ["a0", "a1", "a2"], "attribute_names": ATTRIBUTES}.items():
            assert npz[key].tolist() == json.loads(tensors.metadata()[key]) == mat[key].tolist() == truth


def test_csv(tmp_path):
    frame = pd.read_csv(written(tmp_path / "e.CSV"), keep_default_na=False)
    assert list(frame.columns) == ["class", "e0", "e1", "e2", "e3"]
    assert frame["class"][1] == "'=1+1"
    np.testing.assert_allclose(frame.iloc[:, 1:], UNIT, rtol=1e-6)
    assert list(read_class_table(tmp_path / "e.CSV")) == NAMES


@pytest.mark.parametrize("file", ["e.txt", "e.bin"])
def test_word2vec(tmp_path, file):
    path = str(written(tmp_path / file))
    vectors = KeyedVectors.load_word2vec_format(path, binary=file == "e.bin")
    assert vectors.index_to_key == ["sea_horse", "=1+1", "NA", "007", "café,_crème", "猫", "zebra"]
    np.testing.assert_allclose(vectors.vectors, UNIT, rtol=1e-6)
    np.testing.assert_allclose(list(word_vectors(path, NAMES).values()), UNIT, rtol=1e-6)


def test_safetensors(tmp_path):
    with safe_open(written(tmp_path / "e.safetensors"), "np") as file:
        assert json.loads(file.metadata()["names"]) == NAMES
        assert file.get_tensor("seen").tolist() == CLASSES.seen.tolist()
        np.testing.assert_allclose(file.get_tensor("embeddings"), UNIT, rtol=1e-6)


def test_xlsa17_has_the_real_files_keys_and_shapes(tmp_path, real_data):
    def form(path):
        content = scipy.io.loadmat(path)
        return {key: (value.shape[1] == 1, value.dtype == object) for key, value in content.items() if key[0] != "_"}

    ours = form(written(tmp_path / "x") / "att_splits.mat")
    assert ours.items() >= form(real_data / "xlsa17" / "CUB" / "att_splits.mat").items()


@pytest.mark.parametrize("validation", [(), (1, 5)])
def test_xlsa17(tmp_path, validation):
    predicted = CLASSES.embeddings[::-1]
    folder = written(
        tmp_path, "xlsa17", images=replace(IMAGES, validation_classes=validation, validation_embeddings=predicted)
    )
    features, splits = (scipy.io.loadmat(folder / name) for name in ("res101.mat", "att_splits.mat"))
    np.testing.assert_allclose(features["features"], IMAGES.features.T, rtol=1e-6)
    np.testing.assert_allclose(splits["att"], UNIT.T)
    assert features["labels"].tolist() == [[label + 1] for label in LABELS]
    assert [cell[0][0] for cell in features["image_files"]] == IMAGES.paths
    assert [cell[0][0] for cell in splits["allclasses_names"]] == NAMES

    outer, inner = indices(folder / "att_splits.mat"), indices(folder / "val_splits.mat")
    assert outer["trainval"] == {i for i in range(28, 140) if i % 7 != 6}
    assert outer["test_seen"] == {i for i in range(28) if i % 7 != 6}
    assert outer["test_unseen"] == set(range(6, 140, 7))
    assert {i % 7 for i in outer["val"]} == {1, 5}
    for split in (outer, inner):
        assert split["train"] | split["val"] == split["trainval"]
        assert split["val"]
        assert not {i % 7 for i in split["train"]} & {i % 7 for i in split["val"]}
    assert inner["test_unseen"] == outer["val"]
    assert (inner["trainval"] ^ inner["test_seen"], len(inner["test_seen"])) == (outer["train"], 4 * 3)
    np.testing.assert_allclose(scipy.io.loadmat(folder / "val_splits.mat")["att"], UNIT[::-1].T)


@pytest.mark.parametrize(("keep_order", "columns", "first_unseen"), [(False, 139, 5), (True, 140, 6)])
def test_unusable_images_are_in_no_split(tmp_path, keep_order, columns, first_unseen):
    folder = written(tmp_path / "x", images=replace(IMAGES, usable=np.arange(140) != 2, keep_order=keep_order))
    files, split = (
        scipy.io.loadmat(folder / "res101.mat", squeeze_me=True)["image_files"],
        indices(folder / "att_splits.mat"),
    )
    assert (len(files), min(split["test_unseen"])) == (columns, first_unseen)
    assert set(IMAGES.paths) - {files[i] for i in set().union(*split.values())} == {"2.jpg"}


@pytest.mark.parametrize("target", TARGETS)
def test_our_export_is_replaced_until_someone_edits_it(tmp_path, target):
    first = contents(written(tmp_path / target).parent)
    second = contents(written(tmp_path / target, classes=replace(CLASSES, embeddings=-CLASSES.embeddings)).parent)
    assert first.keys() == second.keys()
    assert first != second

    edited = max(second)
    edited.write_bytes(second[edited] + b"\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{edited.name}: exists"):
        written(tmp_path / target)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_export(tmp_path, monkeypatch):
    before, save = contents(written(tmp_path / "x")), scipy.io.savemat

    def fail_on_the_last(path, content):
        if path.name == "val_splits.mat":
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, content)

    monkeypatch.setattr(scipy.io, "savemat", fail_on_the_last)
    with pytest.raises(InputError, match="No space left"):
        written(tmp_path / "x", classes=replace(CLASSES, embeddings=-CLASSES.embeddings))
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("target", "format", "message"),
    [("e.xyz", None, "--format"), ("e", "npy", "Did you mean 'npz'"), ("", "csv", "written to a file")],
)
def test_bad_targets(tmp_path, target, format, message):
    with pytest.raises(InputError, match=message):
        written(tmp_path / target, format)
