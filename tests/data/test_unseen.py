import pytest

from vgse.data.dataset import index_dataset
from vgse.data.tables.lists import read_names
from vgse.errors import InputError


@pytest.fixture
def unseen(touch, write):
    """The unseen classes that a list gives, for a set that has images of four classes."""
    root = touch(*(f"images/{name}/1.jpg" for name in ["emu", "ketch", "lotus", "label"])) / "images"

    def read(file, text):
        dataset = index_dataset(root, unseen=write(file, text))
        return {name for name, seen in zip(dataset.classes, dataset.seen, strict=True) if not seen}

    return read


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("u.csv", "class,unseen\nemu,yes\nketch,yes\nlotus,no\n"),
        ("u.txt", "class,unseen\nemu,yes\nketch,yes\nlotus,no\n"),
        ("u.txt", "class\tis_unseen\nemu\t1\nketch\t1\nlotus\t0\n"),
        ("u.csv", "Held out?;Species\nx;emu\n;lotus\nx;ketch\n"),
        ("u.csv", "id,class,seen\n0,emu,FALSE\n1,lotus,TRUE\n2,ketch,FALSE\n"),
        ("u.csv", "class,status\nemu,unseen\nlotus,seen\nketch,Unseen\n"),
        ("u.csv", "emu,test\nlotus,train\nketch,test\n"),
        ("u.csv", "seen,unseen\nlotus,emu\nlabel,ketch\n"),
        ("u.csv", "class,notes\nemu,a bird\nketch,\n"),
        ("u.csv", "0,emu\n1,ketch\n"),
        ("u.json", '["emu", "ketch"]'),
        ("u.txt", '[\n  "emu",\n  "ketch"\n]'),
        ("u.json", '{"seen": ["lotus"], "unseen": ["emu", "ketch"]}'),
        ("u.yaml", "---\nunseen:\n  - emu\n  - ketch\n"),
        ("u.txt", "Held-out classes\n================\nemu\nketch\n"),
        ("u.txt", "emu\tketch\n"),
        ("u.txt", "\x1b[01;34memu\x1b[0m\nketch\n"),
    ],
)
def test_a_list_as_people_write_it(unseen, file, text):
    assert unseen(file, text) == {"emu", "ketch"}


def test_a_first_class_called_label_is_a_class(unseen):
    assert unseen("u.txt", "label\nemu\n") == {"label", "emu"}


def test_classes_without_images(unseen):
    assert unseen("u.txt", "okapi\nred panda\n") == {"okapi", "red panda"}
    assert unseen("u.txt", "okapi (new)\nemu\nllama\ntench, Tinca (new)") == {"okapi", "emu", "llama", "tench, Tinca"}


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("u.txt", "okapi, llama, panda\n", "line 1: .* several classes"),
        ("u.txt", "emu\nokapi; llama\n", "'okapi; llama' looks like several"),
        ("u.txt", '"okapi", "llama"\n', "several classes"),
        ("u.txt", "snow_leopard red_panda\n", "several classes"),
        ("u.txt", "emu and okapi\n", "Did you mean 'emu'"),
        ("u.txt", "emu (a bird)\n", "Did you mean 'emu'"),
        ("u.txt", "emu yes\nlotus no\n", "Did you mean 'emu'"),
        ("u.txt", "images/ketch\n", "Did you mean 'ketch'"),
        ("u.txt", "animal\nemu\n", "line 1: is 'animal' a header"),
        ("u.csv", "animal\nokapi\n", "line 1: is 'animal' a header"),
        ("u.csv", "label\nemu\n", "line 1: 'label' could be the header"),
        ("u.csv", "emu,ketch\nlotus,okapi\n", "line 1: 'emu' and 'ketch' share a line"),
        ("u.csv", "unseen\nyes\nno\n", "none headed 'class'"),
        ("u.csv", "class,done\nemu,yes\nlotus,no\n", "which rows 'done' picks"),
        ("u.csv", "class,seen,unseen\nemu,yes,yes\nlotus,no,no\n", "pick different classes"),
        ("u.txt", "unseen:\n- emu\nseen:\n- lotus\n", "line 3: 'seen:' starts a second list"),
        ("u.txt", "['emu', 'ketch']", "not valid JSON"),
        ("u.json", '{"emu": true, "lotus": false}', "expected a JSON list"),
    ],
)
def test_an_ambiguous_list_is_refused(unseen, file, text, message):
    with pytest.raises(InputError, match=rf"{file}.*{message}"):
        unseen(file, text)


def test_a_list_for_another_purpose_is_not_cut_down_to_the_unseen_classes(write):
    assert read_names(write("c.csv", "class,use\nemu,no\nlotus,yes\n")) == ["lotus"]
    assert read_names(write("c.csv", "class,flies,floats\nemu,0,1\nlotus,1,0\n")) == ["emu", "lotus"]
    with pytest.raises(InputError, match="which rows 'unseen' picks"):
        read_names(write("c.csv", "class,unseen\nemu,no\nlotus,yes\n"))
