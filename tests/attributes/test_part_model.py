"""Planted objects: four parts in a column, each with a colour and a look that depend on the class."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from vgse.arrays import unit_rows
from vgse.attributes import losses, naming
from vgse.attributes.appearance import Appearance
from vgse.attributes.names import compose_names, numbered
from vgse.attributes.objects import fit_finder
from vgse.attributes.part_discovery import discover_parts
from vgse.attributes.parts import Objects
from vgse.regions.colours import COLOURS
from vgse.regions.patches import Patches
from vgse.settings import Cluster

PAINTS = [COLOURS.index(name) for name in ("red", "yellow", "blue")]
OPTIONS = Cluster(attributes=22, parts=4, steps=60, dimensions=8)
PART_WORDS, LOOK_WORDS = ["crown", "breast", "belly", "legs"], ["plain", "spotted"]


class Planted:
    def __init__(self, count=240, width=160):
        rng = np.random.default_rng(0)
        self.labels = np.arange(count) % 12
        self.paints, self.looks = (rng.permuted(np.arange(48).reshape(4, 12) % n, axis=1).T for n in (3, 2))
        layout = np.full((8, 8), -1)
        layout[:, 2:5] = np.arange(8)[:, None] // 2
        self.parts = np.stack([np.roll(layout, rng.integers(-2, 3), axis=1).ravel() for _ in range(count)])
        is_on, of_class = self.parts >= 0, self.labels[:, None]
        look = self.looks[of_class, self.parts]
        features = 2 * rng.normal(size=(5, width))[self.parts] + 0.7 * rng.normal(size=(count, 64, width))
        own = rng.normal(size=width) + 0.5 * rng.normal(size=(4, 2, width))[self.parts, look]
        features += is_on[..., None] * own
        paint = np.where(is_on, np.array(PAINTS)[self.paints[of_class, self.parts]], COLOURS.index("green"))
        places = (np.indices((8, 8)).reshape(2, -1).T[:, ::-1] + 0.5) / 8
        self.images = features.mean(axis=1).astype(np.float32)
        self.patches = Patches(
            features.astype(np.float32),
            colours=255 * np.eye(len(COLOURS), dtype=np.uint8)[paint],
            objectness=np.where(is_on, 1.2, -1.2) + rng.normal(size=is_on.shape),
            tones=np.dstack([20.0 * paint, 0 * paint, 0 * paint, 2 + 8 * look * is_on]),
            given=np.zeros(is_on.shape, np.int8),
            places=np.broadcast_to(places, (count, 64, 2)),
            box=np.tile([0, 0, 1, 1], (count, 1)),
            box_mask=np.broadcast_to(np.arange(64).reshape(8, 8), (count, 8, 8)),
        )


@pytest.fixture(scope="module")
def planted():
    return Planted()


@pytest.fixture(scope="module")
def model(planted):
    return discover_parts(planted.patches, planted.images, planted.labels, OPTIONS, seed=0)


def on_object(patches):
    return Objects.of(patches, fit_finder(patches)).sureness > 0


def test_the_finder_is_right_more_often_than_the_attention_that_taught_it(planted):
    truth = planted.parts >= 0
    assert ((planted.patches.objectness > 0) == truth).mean() < 0.9
    assert (on_object(planted.patches) == truth).mean() > 0.999


def test_where_attention_picks_out_nothing_the_whole_picture_counts(planted):
    assert on_object(replace(planted.patches, objectness=planted.patches.objectness / 4)).all()


def test_the_users_mask_overrules_attention(planted):
    wanted = planted.parts == 0
    assert (on_object(replace(planted.patches, given=np.where(wanted, 1, -1).astype(np.int8))) == wanted).all()


@pytest.mark.parametrize(("method", "labelled"), [("head", True), ("head", False), ("kmeans", True)])
def test_planted_parts_are_found_from_top_to_bottom(planted, method, labelled):
    options, labels = OPTIONS.model_copy(update={"method": method}), planted.labels if labelled else None
    found = discover_parts(planted.patches, planted.images, labels, options, seed=1).find(planted.patches)
    assert (found.winners == planted.parts).mean() > (0.99 if method == "head" else 0.7)


def test_each_part_has_its_planted_colours_and_looks_and_no_others(planted, model):
    strengths = model.profile(planted.patches)
    for part in range(4):
        colours, looks = (
            np.flatnonzero((model.part_of == part) & kind) for kind in (model.is_colour, ~model.is_colour)
        )
        assert model.trait_of[colours].tolist() == PAINTS
        np.testing.assert_allclose(strengths[:, colours], np.eye(3)[planted.paints[planted.labels, part]], atol=0.06)
        assert adjusted_rand_score(strengths[:, looks].argmax(axis=1), planted.looks[planted.labels, part]) > 0.95


def test_a_region_divides_among_its_own_parts_attributes_and_the_background_has_none(planted, model):
    rows, parts = model.assign(planted.patches[:20]), planted.parts[:20]
    np.testing.assert_allclose(rows.sum(axis=2), parts >= 0, atol=1e-5)
    assert not rows[parts[..., None] != model.part_of].any()


def test_the_retention_loss_is_a_ridge_regressions_error():
    rng = np.random.default_rng(0)
    strengths, features = rng.normal(size=(50, 6)), rng.normal(size=(50, 3))
    ridge = Ridge(losses.RETENTION_PENALTY * 50, fit_intercept=False).fit(strengths, features)
    expected = np.square(ridge.predict(strengths) - features).sum(axis=1).mean()
    assert losses.retention_loss(torch.tensor(strengths), torch.tensor(features)).item() == pytest.approx(expected)


def encode(texts):
    """A stand-in for SigLIP's text tower: the sum of a random vector for each word."""
    words = [text.replace("'s", "").rstrip(".").split() for text in texts]
    return unit_rows(
        np.array([sum(np.random.default_rng(list(w.encode())).normal(size=999) for w in t) for t in words])
    )


def named(planted, model, shows=PART_WORDS, kind="bird", own_words=(), smooth=False):
    patches = replace(planted.patches, tones=planted.patches.tones * [1, 1, 1, not smooth] + 1)
    found = model.find(patches)
    shown = naming.shown_looks(found, model.looks.shares(found.features))
    by_look = np.stack([encode([f"{look} {part} {part}" for part in shows]) for look in LOOK_WORDS])
    parts = by_look[planted.looks[planted.labels], np.arange(4)]
    studied = naming.Studied(encode([f"a photo of a {kind}."] * len(parts)), parts, shown)
    appearance = Appearance.of(patches, found, shown)
    return compose_names(model, *naming.choose_words(studied, appearance, encode, own_words), appearance.heights)


def test_parts_and_looks_are_named_from_their_domains_words(planted, model):
    names = named(planted, model)
    assert names.parts == PART_WORDS
    assert {"red crown", "yellow breast", "blue legs"} <= set(names.attributes)
    spotted = list(zip(names.trait_words, model.part_of, strict=True)).index(("spotted", 1))
    assert ((model.profile(planted.patches)[:, spotted] > 0.5) == planted.looks[planted.labels, 1]).all()
    assert named(planted, model, ["roof", "window", "door", "wheel"], "car").parts[::3] == ["roof", "wheel"]


def test_a_pattern_that_the_pixels_lack_is_not_named(planted, model):
    assert "spotted" not in named(planted, model, smooth=True).trait_words


def test_where_no_word_fits_the_part_keeps_its_number(planted, model):
    assert named(planted, model, kind="x-ray").attributes[2] == "part 1, blue"
    names = named(planted, model, ["tusk", "hoof", "udder", "fleece"], "sea creature", own_words=["hoof", "tusk"])
    assert names.parts == ["tusk", "hoof", "part 3", "part 4"]


def test_names_all_differ(model):
    names = compose_names(model, ["wing", "wing", "tail", "tail"], [["barred", "barred"]] * 4, [0.2, 0.5, 0.7, 0.7])
    assert names.parts == ["upper wing", "lower wing", "tail", "tail 2"]
    assert len(set(names.attributes)) == model.count
    assert numbered(["a", "a", "a 2"]) == ["a", "a 3", "a 2"]
