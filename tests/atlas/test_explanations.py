import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vgse
from vgse.atlas.explanations import explain_one
from vgse.atlas.occlusion import Occlusion, blurred, log_odds, named_regions
from vgse.store.encoders import RunEncoders
from vgse.store.reader import open_run

GRID = np.arange(9, dtype=np.uint8).reshape(3, 3).repeat(24, axis=0).repeat(24, axis=1)


@given(st.integers(0, 8))
def test_the_region_that_decides_is_the_one_named(region):
    pixels = np.full((144, 144, 3), 128, np.uint8)
    pixels[GRID.repeat(2, axis=0).repeat(2, axis=1) == region] = (255, 0, 0)
    occlusion = Occlusion(pixels, GRID, lambda views: views.mean(axis=(1, 2)))
    assert named_regions(occlusion.support(0)) == [region]
    assert named_regions(occlusion.support(1)) == []


@given(st.lists(st.floats(-8, 8), min_size=2, max_size=6))
def test_log_odds_are_those_of_the_probability(logits):
    chance = np.exp(logits[0]) / np.exp(logits).sum()
    assert log_odds(np.array([logits]), 0)[0] == pytest.approx(np.log(chance / (1 - chance)), abs=1e-6)


def test_blurring_the_named_regions_costs_more_than_blurring_others(demo_run, drawings):
    run, rng, falls = open_run(demo_run.path), np.random.default_rng(0), []
    for path in run.images("test")["path"].sample(16, random_state=0):
        found = explain_one(run, RunEncoders(run.spec, "cpu"), drawings / path, np.arange(36))
        named = named_regions(found.support)
        others = rng.permutation(np.setdiff1d(range(9), named))[: len(named)]
        falls.append(found.occlusion.falls(found.choice, [named, others], blurred))
    of_named, of_others = np.transpose(falls)
    assert of_named.mean() > of_others.mean()
    assert np.mean(of_named > of_others) > 0.6


def test_explanations_are_of_what_predict_says(demo_run, drawings, tmp_path):
    images = [drawings / name / "00.jpg" for name in ("red_plain_star", "blue_dotted_circle")]
    classes = ["red_plain_circle", "blue_dotted_circle", "green_plain_star"]
    table = demo_run.explain(images, tmp_path / "why", classes)
    first, predicted = table.groupby("path", sort=False).first(), demo_run.predict(images, 1, classes)
    assert first["class"].tolist() == predicted["class"].tolist()
    np.testing.assert_allclose(first["probability"], predicted["probability"], rtol=1e-4)
    for row, regions in zip(first.itertuples(), demo_run.regions(images), strict=True):
        assert row.attribute == f"a{regions.assignments[row.region].argmax()}"
        with Image.open(tmp_path / "why" / row.picture) as picture:
            assert picture.format == "PNG"
    assert first["picture"].nunique() == 2
    assert len(pd.read_csv(tmp_path / "why" / "explanations.csv")) == len(table)


def test_only_our_own_files_are_overwritten(awkward_run, drawings, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(drawings / "red_plain_star" / "00.jpg", tmp_path / "in")
    (tmp_path / "in" / "broken.jpg").write_text("no image")
    for _ in range(2):
        awkward_run.explain(tmp_path / "in", tmp_path / "why")
    (tmp_path / "why" / "00.explained.png").write_text("mine")
    with pytest.raises(vgse.InputError, match=r"00\.explained\.png: exists"):
        awkward_run.explain(tmp_path / "in", tmp_path / "why")
    assert (tmp_path / "why" / "00.explained.png").read_text() == "mine"
    with pytest.raises(vgse.InputError, match=r"broken\.jpg"):
        awkward_run.explain(tmp_path / "in" / "broken.jpg", tmp_path / "other")
    assert not (tmp_path / "other").exists()
