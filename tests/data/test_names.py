import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.data.names import name_key, name_words, near_miss


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("001.Black_footed_Albatross", "black footed albatross"),
        ("killer+whale", "killer whale"),
        ("KillerWhale", "killer whale"),
        ("USBStick", "usb stick"),
        ("St. Bernard", "st bernard"),
        ("colt\u2019s foot", "colt's foot"),
        ("3.5_inch_disk", "3.5 inch disk"),
        ("apse/indoor", "apse indoor"),
        ("C++", "c++"),
        ("007", "007"),
        ("猫", "猫"),
    ],
)
def test_words(name, words):
    assert name_words(name) == words.split()


@given(
    words=st.lists(st.text("abcdéñüßж", min_size=1, max_size=6), min_size=1, max_size=4),
    separator=st.sampled_from([" ", "  ", "_", "-", "+", "\u00a0", "\u2013", " - ", ""]),
    case=st.sampled_from([str.upper, str.title, str.lower]),
    form=st.sampled_from(["NFC", "NFD"]),
    prefix=st.sampled_from(["", " ", "001.", "12. ", "\ufeff"]),
)
def test_spellings_of_one_name_share_a_key(words, separator, case, form, prefix):
    spelled = unicodedata.normalize(form, prefix + case(separator.join(words)))
    assert name_key(spelled) == name_key(" ".join(words))


def test_different_names_keep_different_keys():
    names = ["1", "01", "-1", "1.5", "1_5", "15", "1e5", "NA", "nan", "None", "null", "A", "A+", "A-", "C", "C++", "C#"]
    names += ["10_dollar", "20_dollar", "3.5 inch", "5.5 inch", "...", "_", "año", "ano", "A+ blood", "A- blood"]
    assert len({name_key(name) for name in names}) == len(names)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("sunflwoer", "sunflower"),
        ("sunflowers", "sunflower"),
        ("daisies", "daisy"),
        ("rsoe", "rose"),
        ("cafe", "café"),
        ("7", "007"),
        ("lily water", "water_lily"),
        ("dandelion", "common_dandelion"),
        ("123_rose", "rose"),
        ("class", "class_10"),
        ("tiger_lily", None),
        ("english_marigold", None),
        ("class_11", None),
        ("zebra", None),
    ],
)
def test_near_misses(typed, meant):
    known = ["sunflower", "daisy", "rose", "café", "007", "water_lily", "common_dandelion", "marigold", "class_10"]
    assert near_miss(typed, known) == meant


@pytest.mark.parametrize("folder", ["flowers102", "caltech101"])
def test_real_unseen_classes_are_not_taken_for_typos(real_data, folder):
    unseen = (real_data / folder / "unseen.txt").read_text().split()
    seen = {path.name for path in (real_data / folder / "images").iterdir()} - set(unseen)
    assert [name for name in unseen if near_miss(name, seen)] == []
