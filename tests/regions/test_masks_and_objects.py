import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from skimage.filters import threshold_otsu

from vgse.encoders.extraction import Cutter, process
from vgse.encoders.spec import BackboneInfo
from vgse.regions import masks, objects
from vgse.regions.colours import COLOURS, colour_numbers
from vgse.regions.watershed import segment

CSS_NAMES = {"brown": "saddlebrown", "buff": "burlywood", "orange": "darkorange", "olive": "#5a5a1e", "pink": "hotpink"}


@pytest.mark.parametrize("name", COLOURS)
def test_a_plain_example_of_each_colour_gets_its_name(name):
    assert COLOURS[colour_numbers(np.array(ImageColor.getrgb(CSS_NAMES.get(name, name)), np.uint8))] == name


@given(st.integers(0, 999), st.integers(2, 15))
def test_region_statistics_are_those_of_their_pixels(seed, grid):
    rng = np.random.default_rng(seed)
    mask = segment(Image.fromarray(rng.integers(0, 256, (12, 12, 3), np.uint8)), grid, 0.6)
    values, region = rng.random((*mask.shape, 2)), rng.integers(grid**2)
    assert np.unique(mask).tolist() == list(range(grid**2))
    np.testing.assert_allclose(masks.region_means(mask, values)[region], values[mask == region].mean(axis=0), rtol=1e-5)
    place = (np.argwhere(mask == region).mean(axis=0)[::-1] + 0.5) / len(mask)
    np.testing.assert_allclose(masks.region_places(mask)[region], place, rtol=1e-5)


@given(st.floats(0, 0.6), st.floats(0, 0.6), st.floats(0.25, 0.4), st.floats(0.25, 0.4))
def test_a_box_s_mask_lies_in_its_place_in_the_whole_picture(left, top, width, height):
    box = np.array([left, top, left + width, top + height])
    whole = masks.in_whole_picture(np.arange(4).reshape(2, 2).repeat(50, axis=0).repeat(50, axis=1), box)
    np.testing.assert_allclose(masks.bounding_box(whole < 4), box, atol=0.005)
    np.testing.assert_allclose(masks.bounding_box(whole == 1)[:2], [left + width / 2, top], atol=0.005)


@given(st.integers(0, 999))
def test_attention_on_one_spot_spreads_to_the_cells_that_look_like_it(seed):
    rng, is_object = np.random.default_rng(seed), np.zeros((16, 16), bool)
    is_object[3:9, 5:12] = True
    cells = np.where(is_object[..., None], *rng.normal(size=(2, 32))) + 0.1 * rng.normal(size=(16, 16, 32))
    attention = np.zeros((16, 16))
    attention[3:5, 5:12] = 8
    assert ((objects.objectness(cells, attention) > 0) == is_object).all()


@given(st.integers(0, 999))
def test_the_cut_is_otsus(seed):
    rng = np.random.default_rng(seed)
    attention = np.r_[rng.integers(0, 40, 50), rng.integers(30, 99, 14)]
    is_on = objects.objectness(np.eye(64).reshape(8, 8, 64) * 9, attention).ravel() > 0
    assert (is_on != (attention > threshold_otsu(attention))).sum() <= 1


@given(st.floats(0, 0.8), st.floats(0, 0.8), st.floats(0.01, 0.2), st.integers(100, 900), st.integers(100, 900))
def test_a_second_look_holds_the_object_and_stays_in_the_picture(left, top, side, width, height):
    box = np.array([left, top, left + side, top + side])
    look = objects.second_look(box, (width, height))
    assert (look[:2] >= 0).all() and (look[2:] <= 1).all()
    assert (look[:2] <= box[:2] + 1e-9).all() and (look[2:] >= box[2:] - 1e-9).all()


class RedSeeker:
    """A backbone whose features are each cell's colour, and whose attention goes to red."""

    info = BackboneInfo(224, 2, 3, False, False, [])

    def __init__(self):
        self.looks = 0

    def __call__(self, pixels):
        self.looks += len(pixels)
        cells = pixels.reshape(-1, 16, 14, 16, 14, 3).mean(axis=(2, 4)) / 255
        return cells.mean(axis=(1, 2)), cells, 5 * (cells[..., 0] - cells[..., 1])


def described(box, **options):
    pixels = np.random.default_rng(0).integers(0, 60, (400, 600, 3), np.uint8) + np.array([0, 150, 0], np.uint8)
    if box:
        pixels[box[1] : box[3], box[0] : box[2]] = pixels[box[1] : box[3], box[0] : box[2], [1, 0, 2]]
    backbone = RedSeeker()
    (picture,) = process([pixels], Cutter(14, 0.6, "object", 224, **options), backbone)
    return picture.details, backbone.looks


def test_a_small_object_off_centre_gets_a_second_look_and_fine_regions():
    details, looks = described((420, 40, 520, 120))
    is_red = np.r_[details["colours"].argmax(axis=1) == COLOURS.index("red"), False]
    whole = masks.in_whole_picture(details["box_mask"], details["box"])
    assert looks == 2
    assert is_red.sum() > 30  # One look would give it 7 regions.
    np.testing.assert_allclose(masks.bounding_box(is_red[whole]) * [600, 400, 600, 400], [420, 40, 520, 120], atol=6)
    assert ((details["objectness"] > 0) == is_red[:-1]).mean() > 0.95


@pytest.mark.parametrize(
    ("box", "options"), [((60, 40, 540, 360), {}), (None, {}), ((420, 40, 520, 120), {"finds_objects": False})]
)
def test_a_large_object_a_texture_and_a_scene_get_one_look(box, options):
    details, looks = described(box, **options)
    assert (looks, details["box"].tolist()) == (1, [0, 0, 1, 1])
