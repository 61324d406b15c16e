import base64
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.draw import polygon2mask

import vgse
from vgse.atlas import odd_patch
from vgse.atlas.part_photos import NO_PART, main_pieces, part_map, part_photo
from vgse.atlas.photos import Photo
from vgse.atlas.telling import best_of_each_part, distinction
from vgse.pipeline.steps.cluster import fit_head
from vgse.regions.colours import COLOURS, colour_numbers
from vgse.store.reader import open_run

REGIONS = np.arange(144, dtype=np.uint8).reshape(12, 12).repeat(6, axis=0).repeat(6, axis=1)


def test_a_part_is_the_union_of_its_regions_without_specks_and_holes():
    clean = np.full((12, 12), -1)
    clean[2:7, 2:10], clean[7:10, 2:10], clean[3, 8] = 0, 1, 2
    noisy = clean.copy()
    noisy[4, 4], noisy[8, 5], noisy[11, 0] = -1, 0, 1
    found = part_map(REGIONS, noisy.ravel(), np.zeros((72, 72, 3)))
    np.testing.assert_array_equal(found[3::6, 3::6], np.where(clean < 0, NO_PART, clean))


def test_background_that_the_outer_regions_took_in_is_left_out():
    parts, tones, is_object = np.full((12, 12), -1), np.full((72, 72, 3), 80.0), np.zeros((72, 72), bool)
    parts[2:10, 2:10], is_object[16:56, 16:56] = 0, True
    tones[is_object], tones[30:40, 30:40] = 20, 80
    assert np.mean((part_map(REGIONS, parts.ravel(), tones) == 0) != is_object) < 0.005


def test_an_outline_keeps_both_of_a_pair_and_a_large_hole():
    parts = np.full((12, 12), -1)
    parts[1:8, 1:8], parts[2:7, 2:7], parts[9:11, 1:3], parts[9:11, 5:7] = 0, 1, 2, 2
    photo = Photo(Image.new("RGB", (72, 72)), parts.ravel()[REGIONS])
    assert [len(photo.outline(part)) for part in range(3)] == [2, 1, 2]
    weights = np.ones((72, 72)) + (np.arange(72) > 24)
    kept = main_pieces(np.where(photo.mask < 0, NO_PART, photo.mask), weights)
    assert (kept[60, 12], kept[60, 36]) == (NO_PART, 2)
    x, y = (72 * photo.middle(0)).astype(int)
    assert photo.mask[y, x] == 0


def test_a_small_object_is_read_at_its_own_resolution():
    pixels = np.zeros((1600, 2000, 3), np.uint8)
    pixels[400:800, 1000:1400] = 255
    photo = part_photo(pixels, 320, np.array([0.5, 0.25, 0.7, 0.5]), REGIONS, np.zeros(144, int))
    assert photo.picture.size == (400, 400)
    assert photo.colours(0)[COLOURS.index("white")] > 0.98


@given(st.integers(0, 1000))
def test_a_planted_field_mark_tells_more_than_what_every_class_has(seed):
    profiles = 0.05 * np.random.default_rng(seed).random((8, 6))
    profiles[:, 0], profiles[3, 2], profiles[3, 3], profiles[3, 5] = 0.9, 0.7, 0.6, 0.4
    model = SimpleNamespace(part_of=np.arange(6) // 2, trait_of=np.arange(6), is_colour=np.ones(6, bool))
    assert best_of_each_part((profiles * distinction(profiles))[3], model, 2, np.arange(6)) == [2, 5]


def test_the_table_is_arranged_by_part_with_colours_first(demo_run):
    table, run = demo_run.attribute_table, open_run(demo_run.path)
    assert sorted(table.index) == sorted(demo_run.profiles.columns)
    assert table["name"].is_unique
    assert set(table["named_by"]) == {"model"}
    order = [(run.model_names.parts.index(row.part), row.kind) for row in table.itertuples()]
    assert order == sorted(order)
    assert table["share"][table["kind"] == "look"].sum() == pytest.approx(1)


def test_the_pixels_in_a_colours_outlines_have_that_colour(demo_run, report):
    data, names, shares = report(demo_run), open_run(demo_run.path).model_names, []
    for attribute, word in zip(data["attributes"], names.trait_words, strict=True):
        for patch in attribute["typical"] if attribute["kind"] == "colour" else []:
            photo = data["photos"][str(patch["photo"])]
            pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(photo["webp"]))))
            scale = np.array(pixels.shape[:2]) / data["steps"]
            rings = [np.reshape(ring, (-1, 2))[:, ::-1] * scale for ring in photo["outlines"][str(patch["region"])]]
            inside = np.logical_xor.reduce([polygon2mask(pixels.shape[:2], ring - 0.5) for ring in rings])
            shares.append(np.mean(colour_numbers(pixels[inside]) == COLOURS.index(word)))
    assert len(shares) > 60
    assert min(shares) > 0.2
    assert np.median(shares) > 0.6


def test_a_class_is_told_by_the_colours_that_were_planted_in_it(demo_run, report):
    data, words = report(demo_run), open_run(demo_run.path).model_names.trait_words
    planted = pd.read_csv(demo_run.path / "demo" / "attributes.csv", index_col=0)
    hits = [
        any(name.startswith(words[item["attributes"][0][0]]) for name in planted.columns[planted.loc[item["name"]] > 0])
        for item in data["classes"]
        if item["seen"]
    ]
    assert np.mean(hits) >= 0.9


def test_stability_is_against_one_other_seed(flat_parts_run):
    run = open_run(flat_parts_run.path)
    patches, other = run.patches(run.training.keys), fit_head(run, np.arange(36), 1, "cpu")

    def regions_of(model):
        found = model.find(patches)
        looks = len(COLOURS) + model.looks.shares(found.features).argmax(axis=2)
        return [
            (found.winners == part) & ((patches.colours.argmax(axis=2) == trait) | (looks[:, [part]] == trait))
            for part, trait in zip(model.part_of, model.trait_of, strict=True)
        ]

    theirs = regions_of(other)
    expected = [max((one & two).sum() / max((one | two).sum(), 1) for two in theirs) for one in regions_of(run.head)]
    np.testing.assert_allclose(
        flat_parts_run.attribute_table["stability"][[f"a{n}" for n in range(len(expected))]], expected, atol=1e-3
    )


def test_a_rename_goes_over_the_models_name(flat_parts_run, report):
    renames = flat_parts_run.path / "names.csv"
    renames.write_text(renames.read_text().replace("a3,,", "a3,rosy tip,"))
    names = [(one["name"], one["named_by"]) for one in report(flat_parts_run)["attributes"]]
    assert names[2:4] == [(open_run(flat_parts_run.path).model_names.attributes[2], "model"), ("rosy tip", "user")]


def test_plots_of_parts(flat_parts_run, flat_images):
    own, given = flat_parts_run.plot_parts(), flat_parts_run.plot_parts(sorted(flat_images.iterdir())[:2])
    assert [sum(bool(axes.patches) for axes in plot.axes) for plot in (own, given)] == [8, 2]
    assert {text.get_text() for text in own.legends[0].texts} <= set(flat_parts_run.attribute_table["part"])
    for plot in (given, flat_parts_run.plot_attributes(4), flat_parts_run.plot_patches("part")):
        assert plot._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(vgse.InputError, match=r"gone\.jpg"):
        flat_parts_run.plot_parts(flat_images / "gone.jpg")


def test_the_odd_patch_test_of_parts_stands_beside_kmeans(demo_run, monkeypatch):
    def middle_colours(judge, crops, device):
        middles = colour_numbers(crops[:, 34:50, 34:50]).reshape(len(crops), -1)
        return np.stack([np.bincount(row, minlength=len(COLOURS)) for row in middles]).astype(np.float32)

    monkeypatch.setattr(odd_patch, "judge_features", middle_colours)
    table = demo_run.odd_patch_test()
    assert (table.loc["odd patch, typical"] > 45).all()
    assert not table["attributes"].equals(table["k-means"])
