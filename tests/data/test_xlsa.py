import h5py
import numpy as np
import pytest
from scipy.io import savemat

from vgse.data.layouts.matlab import read_mat
from vgse.data.layouts.xlsa import read_features, read_splits
from vgse.errors import InputError

ATT = np.arange(6.0).reshape(2, 3)
SPLITS = {"att": ATT, "trainval_loc": [[4], [1]], "test_seen_loc": [[2]], "test_unseen_loc": [[3], [65535]]}


def save_v73(path, arrays, names):
    """MATLAB's HDF5 layout: a header block, transposed arrays, and cells as references to UTF-16 text."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(key, data, kind):
            dataset = file.create_dataset(key, data=data)
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
            return dataset.ref

        for key, array in arrays.items():
            store(key, np.array(array, float).T, "double")
        texts = [store(f"#refs#/{name}", np.array([[ord(c)] for c in name], np.uint16), "char") for name in names]
        store("allclasses_names", np.array([texts], h5py.ref_dtype), "cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_both_versions_read_alike(tmp_path, version):
    names = ["killer+whale", "café", "x"]
    if version == "5":
        savemat(tmp_path / "att_splits.mat", {**SPLITS, "allclasses_names": np.array(names, object)[:, None]})
    else:
        save_v73(tmp_path / "att_splits.mat", SPLITS, names)
    splits = read_splits(tmp_path)
    assert splits.names == names
    assert splits.attributes.tolist() == ATT.T.tolist()
    assert [a.tolist() for a in (splits.trainval, splits.test_seen, splits.test_unseen)] == [[3, 0], [1], [2, 65534]]
    assert splits.trainval.dtype == np.int64
    assert len(splits.train) == len(splits.val) == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"att": None}, "has no 'att'"),
        ({"att": ATT * np.nan}, "finite numbers"),
        ({"trainval_loc": [0, 1]}, "count from 1"),
        ({"trainval_loc": [1, 2]}, "also test images"),
        ({"allclasses_names": ["a", "b"]}, "2 class names"),
    ],
)
def test_bad_splits(tmp_path, change, message):
    savemat(tmp_path / "s.mat", {key: value for key, value in (SPLITS | change).items() if value is not None})
    with pytest.raises(InputError, match=rf"s\.mat: .*{message}"):
        read_splits(tmp_path / "s.mat")


@pytest.mark.parametrize("text", ["", "version https://git-lfs.github.com/spec/v1\n" * 9])
def test_other_files_are_refused(write, text):
    with pytest.raises(InputError, match="not a readable MATLAB file"):
        read_mat(write("s.mat", text))


@pytest.mark.parametrize("stored", [ATT, ATT.T])
def test_features_have_a_row_an_image(tmp_path, stored):
    savemat(tmp_path / "res101.mat", {"features": stored, "labels": np.array([[1], [255], [2]], np.uint8)})
    features = read_features(tmp_path)
    assert features.features.tolist() == ATT.T.tolist()
    assert (features.labels.tolist(), features.image_files) == ([0, 254, 1], None)


@pytest.mark.parametrize(
    ("name", "shape", "train", "val"),
    [("AWA2", (50, 85), 16187, 7340), ("CUB", (200, 312), 4702, 2355), ("SUN", (717, 102), 9280, 1040)],
)
def test_real_splits_have_the_published_counts_and_no_test_image(real_data, name, shape, train, val):
    splits = read_splits(real_data / "xlsa17" / name)
    assert (splits.attributes.shape, len(splits.train), len(splits.val)) == (shape, train, val)
    assert sorted([*splits.train, *splits.val]) == sorted(splits.trainval)
