import hashlib
import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.data import names
from vgse.data.dataset import index_dataset, index_labelled
from vgse.data.split import choose_test
from vgse.errors import InputError


def pictures(prefix="", **counts):
    return [f"{prefix}{name}/{i}.jpg" for name, count in counts.items() for i in range(count)]


def sides(dataset):
    return Counter((dataset.classes[item.label], item.split) for item in dataset.images)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_test_images_are_the_fifth_with_the_lowest_hash(touch, seed):
    root = touch(*pictures(rose=20, lily=200, iris=1, tulip=3))
    dataset = index_dataset(root, unseen=["Tulip", "zebra"], split_seed=seed)
    assert dataset.classes == ["iris", "lily", "rose", "tulip", "zebra"]
    assert dataset.seen == [True, True, True, False, False]

    def lowest(count, paths):
        return sorted(paths, key=lambda path: hashlib.sha256(f"{seed}:{path}".encode()).hexdigest())[:count]

    expected = {*lowest(4, pictures(rose=20)), *lowest(40, pictures(lily=200)), *pictures(tulip=3)}
    assert {item.path for item in dataset.images if item.split == "test"} == expected
    assert all(item.path.startswith(dataset.classes[item.label]) for item in dataset.images)


def test_unseen_images_and_the_location_do_not_move_the_split(touch):
    root = touch(*pictures("a/", rose=9, lily=9, tulip=5), *pictures("b/wrapper/", rose=9, lily=9), "b/preview.png")
    with_images, without = (index_dataset(root / folder, unseen=["tulip"]) for folder in "ab")
    assert without.root == root / "b" / "wrapper"
    assert without.images == with_images.images[:18]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abcdefgh")), min_size=1), st.floats(0, 1), st.booleans())
def test_every_class_keeps_a_training_image(rows, fraction, prefer):
    labels, groups = zip(*rows, strict=True)
    test = choose_test(labels, groups, fraction, 0, preferred=set("abc") if prefer else ())
    assert {label for label, group in rows if group not in test} == set(labels)


def test_litter_strays_and_empty_folders_are_not_classes(touch, caplog):
    root = touch(*pictures(rose=2, lily=2), "cover.jpg", "notes/a.txt", ".git/x.png", "__MACOSX/rose/._0.jpg")
    dataset = index_dataset(root)
    assert (dataset.classes, len(dataset.images)) == (["lily", "rose"], 4)
    assert "1 images" in caplog.text
    assert "notes" in caplog.text


def test_a_flat_folder_has_no_classes(touch):
    root = touch("1.jpg", "2.jpg")
    assert index_dataset(root).images == [("1.jpg", -1, "train", ""), ("2.jpg", -1, "train", "")]
    with pytest.raises(InputError, match="no class folders"):
        index_dataset(root, unseen=["rose"])


@pytest.mark.parametrize(
    ("listed", "message"),
    [("marigld", "Did you mean 'marigold'"), ("rose, zebra", "several classes"), ("rose lily", "several classes")],
)
def test_a_slip_in_the_unseen_list_is_refused(touch, write, listed, message):
    root = touch(*pictures(marigold=2, rose=2, lily=2))
    with pytest.raises(InputError, match=rf"unseen\.txt.*{message}"):
        index_dataset(root, unseen=write("unseen.txt", listed))


def test_a_near_name_can_be_meant(touch, write):
    root = touch(*pictures(cat=2, dog=2))
    (root / "Bat").mkdir()
    dataset = index_dataset(root, unseen=write("unseen.txt", "bat\nrat (new)\n"))
    assert list(zip(dataset.classes, dataset.seen, strict=True)) == [
        ("Bat", False),
        ("cat", True),
        ("dog", True),
        ("rat", False),
    ]
    assert dataset.sources == [root / "unseen.txt"]


def test_train_and_test_folders(touch):
    root = touch(*pictures("Train/", sea_horse=5, emu=5), *pictures("val/", emu=1), *pictures("test/", emu=2, yak=3))
    touch("test/Sea Horse/0.jpg")
    dataset = index_dataset(root)
    assert (dataset.classes, dataset.seen) == (["emu", "sea_horse", "yak"], [True, True, False])
    assert sides(dataset) == {
        ("emu", "train"): 6,
        ("emu", "test"): 2,
        ("sea_horse", "train"): 5,
        ("sea_horse", "test"): 1,
        ("yak", "test"): 3,
    }
    assert sides(index_dataset(root, unseen=["yak", "emu"]))["emu", "test"] == 8
    with pytest.raises(InputError, match="'yak' has no training image"):
        index_dataset(root, unseen=["emu"])
    shutil.rmtree(root / "test")
    assert sides(index_dataset(root))["emu", "test"] == 1


def test_train_can_be_a_class(touch):
    root = touch(*pictures(car=2), *pictures("train/", steam=2))
    assert index_dataset(root).classes == ["car", "train"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["Rose/1.jpg", "rose/1.jpg"], "spell one class"),
        (["train/1.rose/1.jpg", "test/2.rose/1.jpg"], "differ only in their numbering"),
        (["train/rose/1.jpg", "test/roes/1.jpg"], "Did you mean 'rose'"),
        (["rose/1.jpg", os.fsdecode(b"caf\xe9/1.jpg")], "not UTF-8"),
        (["notes.txt"], "holds no images"),
    ],
)
def test_bad_folders(touch, files, message):
    with pytest.raises(InputError, match=message):
        index_dataset(touch(*files))


def test_the_limit_on_classes(touch, monkeypatch):
    monkeypatch.setattr(names, "MAX_CLASSES", 2)
    with pytest.raises(InputError, match="3 classes; the limit is 2"):
        index_dataset(touch(*pictures(rose=1, lily=1, iris=1)))


def test_a_table_gives_what_its_folder_gives(touch, write):
    paths = pictures(NA=10, rose=10)
    root = touch(*paths)
    spellings = [lambda path: path, lambda path: ".\\" + path.replace("/", "\\"), lambda path: str(root / path)]
    rows = [f"{path.split('/')[0]};{spellings[i % 3](path)}\n" for i, path in enumerate(reversed(paths))]
    table = index_dataset(write("t.csv", "Label;File name\n" + "".join(rows) + "ROSE;rose/0.jpg\n"))
    assert (table.root, table.classes, table.images) == (root, ["NA", "rose"], index_dataset(root).images)


def test_a_split_column_is_obeyed(touch, write):
    touch("0.jpg")
    text = "path,class,split,group\n0.jpg,a,Train,\n1.jpg,a,val,\n2.jpg,a,TEST,g\n3.jpg,a,,g\n4.jpg,b,train,\n"
    assert [item.split for item in index_dataset(write("t.csv", text)).images] == [
        "train",
        "train",
        "test",
        "test",
        "train",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_span_classes_never_straddle(touch, write, seed):
    touch("0.jpg")
    rows = [f"{i}.jpg,{'abc'[i % 3]},site{i // 15}\n" for i in range(300)]
    rows += [f"u{i}.jpg,zebra,site{i}\n" for i in (3, 11)]
    dataset = index_dataset(write("t.csv", "path,class,group\n" + "".join(rows)), unseen=["zebra"], split_seed=seed)
    assert len({(item.group, item.split) for item in dataset.images}) == 20
    assert [sides(dataset)[name, "test"] for name in dataset.classes] == [20, 20, 20, 2]


def test_unseen_images_of_training_groups_are_left_out(touch, write, caplog):
    touch("a0.jpg")
    rows = [f"{name}{site}.jpg,{name},{site}\n" for name in "abz" for site in range(4)]
    dataset = index_dataset(write("t.csv", "path,class,group\n" + "".join(rows)), unseen=["z"])
    assert len({(item.group, item.split) for item in dataset.images}) == 4
    assert sides(dataset)["z", "test"] == sides(dataset)["a", "train"] == 2
    assert "left out 2 images" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,class,split,group\n0.jpg,a,train,g\n1.jpg,a,test,g\n", "group 'g' has both"),
        ("path,class,split\n0.jpg,a,tset\n", "line 2: the split is 'tset'"),
        ("path,class\n0.jpg,a\n0.jpg,b\n", "line 3: 0.jpg is also on line 2"),
        ("path,class\n0.jpg,\n", "line 2: the class is missing"),
        ("path,class\nelsewhere/0.jpg,a\n", "none of its images exist"),
        ("photo,kind\n0.jpg,a\n", "needs a header"),
    ],
)
def test_bad_tables(touch, write, text, message):
    touch("0.jpg")
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        index_dataset(write("t.csv", text))


def test_another_labelled_set_takes_the_labels_of_the_model(touch):
    root = touch(*pictures("two/", Sea_Horse=1, ant=1), *pictures("one/", yak=2))
    dataset = index_labelled(root / "two", ["yak", "sea horse"])
    assert (dataset.classes, dataset.seen) == (["yak", "sea horse", "ant"], [True, True, False])
    assert dataset.images == [("Sea_Horse/0.jpg", 1, "test", ""), ("ant/0.jpg", 2, "test", "")]
    assert [item.label for item in index_labelled(root / "one", ["yak"]).images] == [0, 0]


def test_a_plain_folder_imports_nothing_heavy(touch, write):
    root = touch(*pictures(rose=2, lily=2))
    code = (
        "import sys; from pathlib import Path; from vgse.data.dataset import index_dataset;"
        "index_dataset(Path(sys.argv[1]), unseen=Path(sys.argv[2]));"
        "print(*{'numpy', 'pandas', 'scipy', 'PIL'}.intersection(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code, root, write("unseen.txt", "lily")]) == b""
