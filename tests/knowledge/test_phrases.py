import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.attributes.names import AttributeNames
from vgse.knowledge.matching import attribute_groups, described_shares, match_description
from vgse.knowledge.phrases import read_phrases

PARTS = ["beak", "crown", "face", "nape", "breast", "belly", "wing", "wing", "wing tip", "legs", ""]
TRAITS = [
    "black",
    "grey",
    "white",
    "buff",
    "brown",
    "red",
    "orange",
    "yellow",
    "blue",
    "barred",
    "hooked",
    "small thin",
    "",
]
PART_OF, TRAIT_OF = np.divmod(np.arange(len(PARTS) * len(TRAITS)), len(TRAITS))
LABELS = [f"{TRAITS[trait]} {PARTS[part]}" for part, trait in zip(PART_OF, TRAIT_OF, strict=True)]
NAMES, IS_COLOUR = AttributeNames(PARTS, PARTS, [TRAITS[trait] for trait in TRAIT_OF], LABELS), TRAIT_OF < 9


def match(text):
    return match_description(text, NAMES, PART_OF, IS_COLOUR)


def switched(text, side="on"):
    return {LABELS[attribute] for found in match(text) for attribute in getattr(found, side)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Black and yellow crown, white belly.", "black crown, yellow crown, white belly"),
        ("Its breast is bright yellow and its bill is gray", "yellow breast, grey beak"),
        ("Beak: black, white; legs: red", "black beak, white beak, red legs"),
        ("a black cap and a tan chest", "black crown, buff breast"),
        ("black, red and white face", "black face, red face, white face"),
        ("black crown, nape and beak, white belly", "black crown, black nape, black beak, white belly"),
        ("crown, nape and face black", "black crown, black nape, black face"),
        ("A red-breasted, yellow-bellied bird", "red breast, yellow belly"),
        ("bluish-grey leg", "blue legs, grey legs"),
        ("chestnut crown", "brown crown, orange crown"),
        ("cream underparts", "buff breast, buff belly"),
        ("red head", "red crown, red face, red nape"),
        ("black wingtips", "black wing tip"),
        ("black wing tips", "black wing tip"),
        ("blue wings", "blue wing, blue wing tip"),
        ("breast buff with brown streaks", "buff breast, brown breast, barred breast"),
        ("hooked yellow bill", "hooked beak, yellow beak"),
        ("red eyes and a black beak", "black beak"),
        ("red supercilium and a black beak", "black beak"),
        ("black beak and red supercilium", "black beak"),
        ("the supercilium is red", ""),
        ("lives in marshes, and sings at dawn", ""),
        ("", ""),
    ],
)
def test_phrases_switch_on_what_they_say(text, expected):
    assert switched(text) == set(filter(None, expected.split(", ")))
    assert not switched(text, "off")


@pytest.mark.parametrize(
    "text",
    [
        "white belly, no red on the crown",
        "white belly and no red on the crown",
        "White belly without a red crown",
        "The belly is white but the crown isn't red",
        "white belly; lacks the red cap",
    ],
)
def test_a_denial_switches_off(text):
    assert (switched(text), switched(text, "off")) == ({"white belly"}, {"red crown"})


@pytest.mark.parametrize(
    "text", ["A small yellow bird with a black cap", "yellow, black crown", "Black crown. Yellow."]
)
def test_a_colour_without_a_part_is_that_of_the_other_parts(text):
    assert switched(text) == {f"yellow {part}" for part in PARTS if part != "crown"} | {"black crown"}


def test_each_phrase_is_listed_in_its_own_words():
    found = match("Red beak, a cheerful song and more; Grey wings.")
    assert [(one.phrase, len(one.on)) for one in found] == [
        ("Red beak", 1),
        ("a cheerful song and more", 0),
        ("Grey wings", 3),
    ]


def test_shares_divide_a_part_and_leave_the_rest_unsaid():
    shares = described_shares(match("black and white crown, no red on the beak"), attribute_groups(PART_OF, IS_COLOUR))
    said = {LABELS[attribute]: shares[attribute] for attribute in np.flatnonzero(~np.isnan(shares))}
    assert said == {f"{colour} crown": 0.5 * (colour in ("black", "white")) for colour in TRAITS[:9]} | {"red beak": 0}


@given(
    st.dictionaries(st.sampled_from(PARTS[:6]), st.sets(st.sampled_from(TRAITS[:9]), min_size=1, max_size=3)),
    st.sampled_from(["{colours} {part}", "the {part} is {colours}", "{part}: {colours}"]),
    st.sampled_from([", ", "; ", ". ", " and ", "\n"]),
)
def test_a_written_table_reads_back(table, form, stop):
    text = stop.join(form.format(part=part, colours=" and ".join(sorted(own))) for part, own in table.items())
    assert switched(text) == {f"{colour} {part}" for part, own in table.items() for colour in own}


def test_a_part_that_the_run_lacks_is_read_as_the_nearest_that_it_has():
    phrases = read_phrases("red cap, red throat, red tail", ["face", "neck", "tail tip", "legs"], ["red"])
    assert [set(phrase.parts) for phrase in phrases] == [{"face"}, {"neck"}, {"tail tip"}]
