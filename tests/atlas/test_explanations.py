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
from vgse.pipeline import runner
from vgse.store.encoders import RunEncoders
from vgse.store.reader import open_run

COLUMNS = ["path", "picture", "class", "probability", "region", "support", "attribute", "name"]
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


def test_blurring_the_named_regions_costs_more_than_blurring_others(awkward_run):
    run, rng, falls = open_run(awkward_run.path), np.random.default_rng(0), []
    for path in run.images("test")["path"].sample(16, random_state=0):
        found = explain_one(run, RunEncoders(run.spec, "cpu"), run.image_path(path, "test"), np.arange(4))
        named = named_regions(found.support)
        others = rng.permutation(np.setdiff1d(range(9), named))[: len(named)]
        falls.append(found.occlusion.falls(found.choice, [named, others], blurred))
    of_named, of_others = np.transpose(falls)
    assert of_named.mean() > of_others.mean()
    assert np.mean(of_named > of_others) > 0.6


def some_images(run, count):
    stored = open_run(run.path)
    return [stored.image_path(path, "test") for path in stored.images("test")["path"].sample(count, random_state=0)]


def test_explanations_are_of_what_predict_says(either_run, tmp_path):
    images, classes = some_images(either_run, 2), either_run.seen.index[1:].tolist()
    table = either_run.explain(images, tmp_path / "why", classes)
    assert table.columns[:8].tolist() == COLUMNS
    first, predicted = table.groupby("path", sort=False).first(), either_run.predict(images, 1, classes)
    assert first["class"].tolist() == predicted["class"].tolist()
    np.testing.assert_allclose(first["probability"], predicted["probability"], rtol=1e-4)
    for row, regions in zip(first.itertuples(), either_run.regions(images), strict=True):
        assert regions.assignments[row.region, int(row.attribute[1:])] > 0.1
        with Image.open(tmp_path / "why" / row.picture) as picture:
            assert picture.format == "PNG"
    assert first["picture"].nunique() == 2
    assert len(pd.read_csv(tmp_path / "why" / "explanations.csv")) == len(table)


def test_a_match_is_described_by_strong_and_rare_attributes_of_different_parts(demo_run, tmp_path):
    images = some_images(demo_run, 4)
    table, strengths, profiles = demo_run.explain(images, tmp_path), demo_run.attributes(images), demo_run.profiles
    assert table["path"].nunique() == 4
    for regions, (path, rows) in zip(demo_run.regions(images), table.groupby("path", sort=False), strict=True):
        ids, name = rows["attribute"], rows["class"].iloc[0]
        assert rows["part"].is_unique
        assert rows["name"].tolist() == demo_run.attribute_table["name"][ids].tolist()
        np.testing.assert_allclose(rows["strength"], strengths.loc[path, ids], atol=1e-4)
        assert (profiles.loc[name, ids] > profiles.drop(name)[ids].mean()).all()
        np.testing.assert_allclose(regions.assignments[rows["region"].to_numpy(int)].sum(axis=1), 1, atol=1e-4)


def test_the_attribute_classifier_is_explained_by_its_exact_sum(demo_run, tmp_path):
    shutil.copytree(demo_run.path, tmp_path / "run")
    runner.resume(tmp_path / "run", "train", runner.Options(flags={"train.model": "attributes"}))
    run, stored, images = vgse.load(tmp_path / "run"), open_run(tmp_path / "run"), some_images(demo_run, 3)
    run.explain(images, tmp_path / "why")
    table = pd.read_csv(tmp_path / "why" / "explanations.csv")
    pictures = RunEncoders(stored.spec, "cpu").look_at(images)
    logits = stored.scorer.logits(np.stack([stored.classifier_row(picture) for _, picture in pictures]))
    np.testing.assert_allclose(table.groupby("path", sort=False)["support"].sum(), logits.max(axis=1), atol=1e-3)
    assert (table["attribute"] == "bias").sum() == 3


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
