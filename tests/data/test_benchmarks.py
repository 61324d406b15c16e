import shutil

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from vgse.data.dataset import index_dataset
from vgse.data.names import name_key
from vgse.errors import InputError


def labelled(dataset):
    return [(item.path, dataset.classes[item.label]) for item in dataset.images]


def save_image_list(folder, files, labels):
    savemat(folder / "res101.mat", {"image_files": np.array(files, object)[:, None], "labels": np.c_[labels]})


def test_cub_with_its_own_split(touch, write):
    root = touch("CUB_200_2011/images/001.Ani/b.jpg", "CUB_200_2011/image_class_labels.txt")
    write("CUB_200_2011/images.txt", "1 001.Ani/b.jpg\n2 001.Ani/a.jpg\n3 002.Crow/c.jpg\n")
    write("CUB_200_2011/train_test_split.txt", "1 0\n2 1\n3 1\n")
    dataset = index_dataset(root, unseen=["crow"])
    assert (dataset.root, dataset.classes) == (root / "CUB_200_2011" / "images", ["001.Ani", "002.Crow"])
    assert [(item.path, item.split) for item in dataset.images] == [
        ("001.Ani/b.jpg", "test"),
        ("001.Ani/a.jpg", "train"),
        ("002.Crow/c.jpg", "test"),
    ]


def test_awa_keeps_its_class_order(touch, write):
    root = touch("JPEGImages/bat/1.jpg", "JPEGImages/killer+whale/1.jpg", "licenses/bat/1.txt")
    write("classes.txt", "     1\tkiller+whale\n     2\tbat\n")
    assert index_dataset(root).classes == ["killer+whale", "bat"]


def test_sun_classes_span_two_folders(touch):
    root = touch("images/a/abbey/1.jpg", "images/a/apse/indoor/2.jpg", "images/z/zoo/3.jpg")
    assert labelled(index_dataset(root)) == [
        ("a/abbey/1.jpg", "abbey"),
        ("a/apse/indoor/2.jpg", "apse_indoor"),
        ("z/zoo/3.jpg", "zoo"),
    ]


def test_flowers_names_match_the_real_folders(touch, real_data):
    """Each real image's number says which class it is in, and the first twenty labels are the unseen list."""
    root = touch("jpg/image_00001.jpg")
    savemat(root / "imagelabels.mat", {"labels": np.r_[77, 1:103].astype(np.uint8)})
    dataset = index_dataset(root)
    keys = [name_key(name) for name in dataset.classes]
    assert keys[:20] == [name_key(name) for name in (real_data / "flowers102" / "unseen.txt").read_text().split()]
    assert set(keys) == {name_key(path.name) for path in (real_data / "flowers102" / "images").iterdir()}
    assert (
        real_data / "flowers102" / "images" / labelled(dataset)[0][1].replace(" ", "_") / "image_00001.jpg"
    ).exists()


@pytest.fixture
def joined(touch):
    """A split whose class order and image order are both unlike the folders'."""
    files = ["002.Crow/b.jpg", "002.Crow/a.jpg", "003.Emu/a.jpg", "001.Ani/a.jpg", "004.Jay/a.jpg"]
    root = touch(*(f"data/{file}" for file in files), "data/002.Crow/extra.jpg")
    save_image_list(root, [f"/authors/machine//images/{file}" for file in files], [1, 1, 2, 4, 3])
    indices = {"trainval_loc": [5, 3, 2], "test_seen_loc": [1], "test_unseen_loc": [4], "train_loc": [1, 2, 3]}
    names = np.array(["crow", "emu", "jay", "ani"], object)
    savemat(root / "att_splits.mat", {"att": np.eye(4), "allclasses_names": names, "val_loc": [5], **indices})
    return root, files


def test_a_split_is_joined_by_name(joined):
    root, files = joined
    dataset = index_dataset(root / "data", splits=root)
    assert dataset.classes == ["002.Crow", "003.Emu", "004.Jay", "001.Ani"]
    assert (dataset.seen, dataset.validation_classes) == ([True, True, True, False], [2])
    assert labelled(dataset) == [(file, file.split("/")[0]) for file in files]
    assert [item.split for item in dataset.images] == ["test", "train", "train", "test", "train"]
    assert index_dataset(root / "data", splits=root, unseen=["ani"]) == dataset


def test_a_split_that_does_not_fit_is_refused(joined):
    root, files = joined
    with pytest.raises(InputError, match="disagrees"):
        index_dataset(root / "data", splits=root, unseen=["emu"])
    save_image_list(root, files, [2, 2, 3, 1, 4])  # The folders' own numbers, which are not the split's.
    with pytest.raises(InputError, match=r"class 1 \(crow\) has images in"):
        index_dataset(root / "data", splits=root)
    (root / "res101.mat").unlink()
    with pytest.raises(InputError, match=r"res101\.mat: no such file"):
        index_dataset(root / "data", splits=root)


@pytest.mark.parametrize(("name", "unseen", "validation"), [("CUB", 50, 50), ("AWA2", 10, 13), ("SUN", 72, 65)])
def test_real_splits_on_a_small_tree(real_data, touch, tmp_path, name, unseen, validation):
    shutil.copy(real_data / "xlsa17" / name / "att_splits.mat", tmp_path)
    raw = loadmat(tmp_path / "att_splits.mat", squeeze_me=True)
    names = [str(name) for name in raw["allclasses_names"]]
    labels = np.zeros(sum(len(raw[key]) for key in ("trainval_loc", "test_seen_loc", "test_unseen_loc")), int)
    pools = np.split(np.arange(len(names)), [unseen, unseen + validation])
    labels[raw["test_seen_loc"] - 1] = pools[2][0]
    for key, pool in zip(("test_unseen_loc", "val_loc", "train_loc"), pools, strict=True):
        labels[raw[key] - 1] = np.resize(pool, len(raw[key]))
    files = [f"{names[label]}/{i}.jpg" for i, label in enumerate(labels)]
    touch(*(f"data/{files[i]}" for i in np.unique(labels, return_index=True)[1]))
    save_image_list(tmp_path, files, labels + 1)

    dataset = index_dataset(tmp_path / "data", splits=tmp_path)
    assert dataset.classes == names
    assert (dataset.seen.count(False), dataset.validation_classes) == (unseen, pools[1].tolist())
    assert [item.path for item in dataset.images] == files
    assert [i + 1 for i, item in enumerate(dataset.images) if item.split == "train"] == sorted(raw["trainval_loc"])


def test_all_of_sun_needs_no_feature_file(real_data, touch):
    splits = real_data / "xlsa17" / "SUN"
    names = loadmat(splits / "att_splits.mat", squeeze_me=True)["allclasses_names"]
    root = touch(*(f"{name[0]}/{name.replace('_indoor', '/indoor')}/{i}.jpg" for name in names for i in range(20)))
    dataset = index_dataset(root, splits=splits)
    unseen = [name for name, seen in zip(dataset.classes, dataset.seen, strict=True) if not seen]
    assert (unseen[:3], len(unseen), len(dataset.validation_classes)) == (["airlock", "alley", "archive"], 72, 65)
