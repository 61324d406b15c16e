import numpy as np
import pandas as pd
import pytest

from vgse.data.copies import copy_families, signature
from vgse.data.dataset import index_dataset
from vgse.data.demo import demo_classes, draw_demo
from vgse.data.drawn_birds import PAINTS
from vgse.data.images import find_images, open_image
from vgse.regions.colours import COLOURS, colour_numbers


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return draw_demo(tmp_path_factory.mktemp("demo"))


def test_unseen_classes_are_new_combinations_of_seen_attributes(demo):
    dataset, table = index_dataset(demo.images, unseen=demo.unseen), pd.read_csv(demo.attributes, index_col=0)
    planted, seen = table.loc[dataset.classes], np.array(dataset.seen)
    assert table.loc["red-crowned white-breasted finch", ["red crown", "white breast", "short beak"]].all()
    assert not planted.duplicated().any()
    assert planted[seen].sum().min() >= 4
    assert np.linalg.matrix_rank(planted[seen]) == np.linalg.matrix_rank(planted) < seen.sum()


@pytest.mark.parametrize("colour", PAINTS)
def test_a_paint_keeps_its_name_in_light_and_shade(colour):
    shades = (np.array(PAINTS[colour]) * np.linspace(0.82, 1.1, 8)[:, None]).clip(0, 255).astype(np.uint8)
    assert {COLOURS[number] for number in colour_numbers(shades)} == {colour}


def test_pictures_show_their_colours_and_none_is_a_copy(demo):
    paths, birds = find_images(demo.images), demo_classes()
    pictures = [open_image(path) for path in paths]
    for path, picture in list(zip(paths, pictures, strict=True))[::7]:
        counts = np.bincount(colour_numbers(np.asarray(picture)).ravel(), minlength=len(COLOURS))
        shown = {colour for colour, count in zip(COLOURS, counts, strict=True) if count > 300}
        planted = set(birds[path.parent.name][:4])
        assert planted <= shown
        assert shown & {"red", "orange", "yellow", "purple"} <= planted
    assert len(set(copy_families(np.array([signature(picture) for picture in pictures])))) == len(paths)


def test_a_rerun_draws_only_what_is_missing_and_draws_it_the_same(demo):
    kept, lost = find_images(demo.images)[100:102]
    content, written = lost.read_bytes(), kept.stat().st_mtime_ns
    lost.unlink()
    assert draw_demo(demo.images.parent) == demo
    assert (lost.read_bytes(), kept.stat().st_mtime_ns) == (content, written)
