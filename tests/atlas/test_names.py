from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from skimage.draw import polygon2mask

import vgse
from vgse.atlas import naming, ranking
from vgse.atlas.layout import lay_out
from vgse.atlas.naming import Appearance, Name
from vgse.atlas.part_sample import SWATCHES
from vgse.atlas.photos import Photo
from vgse.atlas.tables import labelled
from vgse.atlas.vocabulary import BUILT_IN, Vocabulary
from vgse.encoders.pretrained import model_folder
from vgse.regions.colours import COLOURS
from vgse.regions.watershed import segment


@pytest.mark.parametrize("name", COLOURS)
def test_each_swatch_has_its_own_colour(name):
    photo = Photo(Image.new("RGB", (4, 4), SWATCHES[name]), np.zeros((4, 4), np.uint8))
    assert naming.borne_out(photo.colours(0)) == [name]


def test_every_name_differs_and_the_users_keep_their_form():
    labels = labelled({0: "beak", 1: "beak", 2: "wing", 3: "beak"}, {3: "wing"}, 5)
    assert labels == [("beak", "model"), ("beak 2", "model"), ("wing 2", "model"), ("wing", "user"), ("a4", "")]


@pytest.mark.parametrize(
    ("appearance", "more_scores", "vocabulary", "expected"),
    [
        (Appearance(["green", "blue"]), {}, BUILT_IN, Name("blue striped fur")),
        (Appearance([]), {"dotted": 0.1}, BUILT_IN, Name("fur")),
        (Appearance(["grey"], is_flat=True), {"grey": -1}, BUILT_IN, Name("plain fur")),
        (Appearance(["blue"], is_flat=True, is_backdrop=True), {}, BUILT_IN, Name("blue sky", is_scenery=True)),
        (Appearance(["blue"], is_flat=True, is_backdrop=True), {}, Vocabulary(["tusk", "fur"]), Name("fur")),
    ],
)
def test_a_name_is_held_to_the_pixels(appearance, more_scores, vocabulary, expected):
    scores = defaultdict(float, fur=0.1, sky=0.05, striped=0.1, red=0.2, blue=0.1, **more_scores)
    assert naming.choose_name(scores, vocabulary, appearance) == expected


def test_siglip_names_drawings_from_ones_own_vocabulary(drawings):
    try:
        model_folder(naming.MODEL, download=False)
    except vgse.InputError:
        pytest.skip("SigLIP is not in the cache")
    folders = {"red stars": "red_plain_star", "blue circles": "blue_plain_circle", "triangles": "green_dotted_triangle"}
    pictures = [Image.open(drawings / name / "00.jpg") for name in folders.values()]
    names = naming.name_attributes(pictures, [Appearance([])] * 3, Vocabulary(sorted(folders)))
    assert [name.text for name in names] == list(folders)


def test_outlines_enclose_their_regions(drawings):
    picture = Image.open(drawings / "red_striped_star" / "00.jpg")
    photo = Photo(picture, segment(picture, 3, 1.3))
    for region in range(9):
        rings = [polygon2mask(photo.mask.shape, 72 * ring[:, ::-1] - 0.5) for ring in photo.outline(region)]
        drawn, true = np.logical_xor.reduce(rings), photo.mask == region
        assert (drawn & true).sum() / (drawn | true).sum() > 0.85
    assert Photo(picture.filter(ImageFilter.GaussianBlur(12)), photo.mask).detail(4) < photo.detail(4) / 3


def test_background_is_marked_and_listed_last():
    # Attribute 0 holds the middle, 1 the top row, 2 the bottom row, 3 and 4 the sides, and 5 nothing.
    grid, winners = (
        np.arange(9).reshape(1, 3, 3).repeat(4, axis=1).repeat(4, axis=2),
        np.array([1, 1, 1, 3, 0, 4, 2, 2, 2]),
    )
    walled_in = np.pad(grid[:, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1)))
    assert ranking.outwardness(winners, ranking.border_shares(walled_in, 9), 6)[3] == 0.5
    outward = ranking.outwardness(winners, ranking.border_shares(grid, 9), 6)
    np.testing.assert_array_equal(outward, [0, 1, 1, 1, 1, np.nan])
    _, is_backdrop = ranking.flat_ones(np.array([0.1, 0.1, 9, 9, 9, np.nan]), outward)
    spread, is_scenery = np.array([0.9, 0, 0, 0.9, 0.1, np.nan]), np.array([1, 0, 1, 0, 0, 0], bool)
    reasons = ranking.background_reasons(is_backdrop, outward, spread, is_scenery)
    assert reasons == ["", "plain or blurred", "scenery", "around the objects", "", "no patches"]
    table = pd.DataFrame({"coherence": [0.2, 0.9, 0.9, 0.9, 0.1, np.nan], "stability": 0.5, "background": reasons})
    assert ranking.listing_order(table, outward)[:2].tolist() == [0, 4]


def test_the_map_keeps_planted_groups_together():
    groups = np.repeat(np.arange(4), 40)
    places = lay_out(np.eye(16)[groups] + 0.05 * np.random.default_rng(0).normal(size=(160, 16)))
    distances = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(160)
    assert (groups[distances.argmin(axis=1)] == groups).all()


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_the_map_takes_few_and_equal_points(count):
    places = lay_out(np.ones((count, 3)))
    assert places.shape == (count, 2)
    assert ((places >= 0) & (places <= 1)).all()
