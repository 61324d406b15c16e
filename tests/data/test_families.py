import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from vgse.data.families import family_names, split_by_family
from vgse.data.split import choose_test

LABELS = np.arange(60) % 3
IMAGES = pd.DataFrame({"path": [f"{number}.jpg" for number in range(60)], "label": LABELS, "group": ""})


def test_without_copies_the_split_is_the_seeded_one():
    images = IMAGES.assign(family=family_names(IMAGES, np.arange(60)))
    sides = split_by_family(images, np.ones(3, bool), 0.2, seed=4)
    assert set(images["family"]) == {""}
    assert set(images["path"][sides == "test"]) == choose_test(LABELS.tolist(), images["path"].tolist(), 0.2, 4)


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(0, 90)), min_size=60, max_size=60))
def test_neither_copies_nor_groups_cross_the_split(draws):
    copies, groups = np.transpose(draws)
    images = IMAGES.assign(group=[str(group) if group < 20 else "" for group in groups])
    sides = pd.Series(split_by_family(images.assign(family=family_names(images, copies)), np.ones(3, bool), 0.2, 0))
    assert sides.groupby(copies).nunique().max() == 1
    assert (sides[groups < 20].groupby(groups[groups < 20]).nunique() == 1).all()
    assert set(LABELS[sides == "train"]) == {0, 1, 2}
