"""Which column or folder level is taken for the class, the split and the group."""

import pytest

from vgse.data.dataset import index_dataset, index_labelled
from vgse.errors import InputError

NAMES = ["emu", "ketch", "lotus"]
EVERY_FOURTH = {f"{i:02}.jpg" for i in range(0, 60, 4)}


@pytest.fixture
def table(touch, write):
    """Writes a table of 60 images. Each further column is a function of the row's number."""
    touch("00.jpg")

    def make(**columns):
        rows = [",".join([f"{i:02}.jpg", *(str(cell(i)) for cell in columns.values())]) for i in range(60)]
        return write("t.csv", "\n".join([",".join(["path", *columns]), *rows]))

    return make


def species(i):
    return NAMES[i % 3]


def held_out(dataset):
    return {image.path for image in dataset.images if image.split == "test"}


@pytest.mark.parametrize(
    "columns",
    [
        {"is_train": lambda i: int(i % 4 > 0)},
        {"is_training_image": lambda i: "x" if i % 4 else ""},
        {"isTest": lambda i: i % 4 == 0},
        {"is_valid": lambda i: i % 4 == 0},
        {"is_val": lambda i: int(i % 4 == 1), "is_test": lambda i: int(i % 4 == 0)},
        {"Usage": lambda i: "Training" if i % 4 else "PublicTest"},
    ],
)
def test_a_split_column_under_any_title(table, columns):
    assert held_out(index_dataset(table(label=species, **columns))) == EVERY_FOURTH


@pytest.mark.parametrize(
    ("title", "options"), [("patient_id", {}), ("VideoID", {}), ("paciente", {"group_column": "Paciente"})]
)
def test_a_group_stays_on_one_side(table, title, options):
    path = table(label=species, lesion=lambda i: i // 3, **{title: lambda i: i // 6})
    dataset = index_dataset(path, **options)
    assert len({(int(image.path[:2]) // 6, image.split) for image in dataset.images}) == 10
    assert len(held_out(dataset)) == 12
    assert f"group from '{title}'" in dataset.understood[0]


def test_harmless_columns_change_nothing_and_are_shown(table):
    plain = index_dataset(table(species=species))
    extra = {
        "width": lambda i: 640,
        "notes": lambda i: "blurred" * (i % 2),
        "image_id": str,
        "taxon_id": lambda i: i % 3,
    }
    dataset = index_dataset(table(label=lambda i: i % 3, species=species, **extra), unseen=["okapi"])
    assert dataset.images == plain.images
    assert dataset.understood == [
        "Columns: path from 'path', class from 'species'",
        "Ignored columns: 'label', 'width', 'notes', 'image_id', 'taxon_id'",
        "Seen classes (3): 'emu', 'ketch', 'lotus'",
        "Unseen classes without images (1): 'okapi'",
        "Split (seeded): 48 training and 12 test images",
    ]


@pytest.mark.parametrize(
    ("columns", "message", "answer"),
    [
        ({"label": species, "camera": lambda i: i // 6}, "--group-column 'camera'", {"group_column": "none"}),
        ({"label": species, "hive_id": lambda i: i // 6}, "--group-column 'hive_id'", {"group_column": "hive_id"}),
        ({"label": species, "Tier": lambda i: f"M-{i // 6}"}, "--group-column 'Tier'", {"group_column": "Tier"}),
        ({"label": species, "paciente": lambda i: i % 12}, "--group-column 'paciente'", {"group_column": "none"}),
        ({"label": lambda i: i % 3, "breed": species}, "'label', 'breed' could be", {"class_column": "breed"}),
        ({"category": lambda i: "ab"[i % 3 > 0], "species": species}, "could be the", {"class_column": "species"}),
        ({"class": lambda i: "abcd"[i % 4], "kind": species}, "in the column 'kind'", {"class_column": "kind"}),
        ({"art": species}, "--class-column with one of 'art'", {"class_column": "art"}),
        ({"label": species, "set": lambda i: i % 2}, "--split-column none", {"split_column": "none"}),
        (
            {"label": species, "split": lambda i: "train", "is_test": lambda i: i % 2},
            "line 3: .* disagree",
            {"split_column": "is_test"},
        ),
    ],
)
def test_a_doubtful_column_is_asked_about(table, columns, message, answer):
    with pytest.raises(InputError, match=message):
        index_dataset(table(**columns), unseen=["emu"])
    dataset = index_dataset(table(**columns), unseen=["emu"], **answer)
    assert (dataset.classes, dataset.seen) == (NAMES, [False, True, True])


def test_a_named_column_must_exist(table, tmp_path):
    with pytest.raises(InputError, match="no column 'site' for --group-column"):
        index_dataset(table(label=species), group_column="site")
    with pytest.raises(InputError, match="is a folder, so it has no column 'site'"):
        index_dataset(tmp_path, group_column="site")


def test_a_set_to_score_needs_only_its_class_column(table):
    dataset = index_labelled(table(art=species, camera=lambda i: i // 6), ["lotus"], class_column="art")
    assert (dataset.classes, len(held_out(dataset))) == (["lotus", "emu", "ketch"], 60)


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("seg_train/{}", "seg_test/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("Training Set/{}", "holdout/{}"),
        ("train2017/images/{}", "val2017/images/{}"),
        ("birds-train/{}", "my_test_photos/{}"),
        ("{}/train", "{}/test"),
    ],
)
@pytest.mark.parametrize("as_table", [False, True])
def test_split_folders(touch, write, train, test, as_table):
    files = {f"{side.format(name)}/{i}.jpg": name for side in (train, test) for name in NAMES for i in range(2)}
    root = touch(*files)
    if as_table:
        root = write("t.csv", "".join(f"{path},{name}\n" for path, name in files.items()))
    dataset = index_dataset(root)
    assert dataset.classes == NAMES
    assert held_out(dataset) == {f"{test.format(name)}/{i}.jpg" for name in NAMES for i in range(2)}


def test_unlabelled_images_beside_split_folders_are_no_class(touch):
    root = touch(*(f"seg_{side}/{name}/1.jpg" for side in ("train", "test") for name in NAMES), "seg_pred/1.jpg")
    assert index_dataset(root).classes == NAMES


def test_classes_that_sound_like_sides_stay_classes(touch):
    names = ["car", "freight_train", "lamp", "test_tube"]
    assert index_dataset(touch(*(f"{name}/{year}/1.jpg" for name in names for year in (2023, 2024)))).classes == names


@pytest.mark.parametrize("outer", [["north", "south"], ["day1", "day2", "day3", "day4"], ["extra", "train"]])
def test_outer_folders_that_hold_the_same_folders_are_asked_about(touch, outer):
    root = touch(*(f"{top}/{name}/1.jpg" for top in outer for name in NAMES))
    with pytest.raises(InputError, match="Which are the classes"):
        index_dataset(root)
    assert [index_dataset(root, class_column=level).classes for level in "12"] == [outer, NAMES]


def test_an_unseen_class_in_an_inner_folder_is_not_trained_on(touch):
    with pytest.raises(InputError, match="'emu' is no class, but it is an inner folder"):
        index_dataset(touch("birds/emu/1.jpg", "boats/ketch/1.jpg"), unseen=["emu"])
