"""The Python API."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.io import loadmat

import vgse
from vgse.data.demo import demo_classes
from vgse.regions.colours import COLOURS
from vgse.store.reader import open_run


@pytest.fixture(scope="module")
def run(finished):
    return vgse.load(finished.out)


def test_the_demo_recognises_new_combinations(demo_run):
    assert demo_run.metrics["zsl_top1"] > 90
    assert demo_run.metrics["harmonic"] > 90


def test_the_demo_finds_each_planted_colour_on_one_part_and_no_colour_that_is_not_there(demo_run):
    run, birds = open_run(demo_run.path), demo_classes()
    model, images = run.part_model, run.images("test")
    strengths, part_of = run.profiles(images["key"].tolist())[:, model.is_colour], model.part_of[model.is_colour]
    colours = np.array(COLOURS)[model.trait_of[model.is_colour]]
    planted = pd.DataFrame([birds[run.names[label]] for label in images["label"]])
    for part in ("crown", "breast", "wing", "tail"):
        is_right = ((strengths > 0.25) == (planted[[part]].to_numpy() == colours)).mean(axis=0) > 0.9
        exact = [one for one in set(part_of) if is_right[part_of == one].all()]
        assert set(planted[part]) in [set(colours[part_of == one]) for one in exact]
    for colour, strongest in zip(colours, strengths.argmax(axis=0), strict=True):
        assert colour in {*planted.iloc[strongest], "grey", "black"}  # The face, beak and legs are alike on all.


def test_every_kind_of_image_gives_one_answer_from_any_thread(run, finished):
    path = finished.images / "green_striped_star" / "00.jpg"
    kinds = [
        path,
        str(path),
        path.read_bytes(),
        Image.open(path),
        np.array(Image.open(path)),
        np.array([Image.open(path)]),
    ]
    with ThreadPoolExecutor(4) as pool:
        first, *others = (table.drop(columns="path") for table in pool.map(run.predict, kinds))
    assert first.columns.tolist() == ["rank", "class", "probability", "seen", "accepted"]
    assert first["class"][0] == "green_striped_star"
    assert first["probability"].is_monotonic_decreasing
    assert all(first.equals(other) for other in others)


def test_predictions_are_those_that_were_scored(run, finished):
    split = pd.read_parquet(finished.out / "segment" / "images.parquet")
    answers = run.predict([finished.images / path for path in split["path"][split["split"] == "test"]], top=1)
    truth = answers["path"].str.split("/").str[-2]
    accuracy = 100 * (answers["class"] == truth).groupby(truth).mean()
    assert run.metrics["seen"] == pytest.approx(accuracy[run.seen].mean())
    assert run.metrics["unseen"] == pytest.approx(accuracy[~run.seen].mean())


def test_a_seen_class_is_the_mean_of_its_training_images_attributes(run, finished):
    split = pd.read_parquet(finished.out / "segment" / "images.parquet")
    paths = [path for path in split["path"][split["split"] == "train"] if path.startswith("red_plain_circle")]
    files = [finished.images / path for path in paths]
    attributes = run.attributes(files)
    np.testing.assert_allclose(run.profiles.loc["red_plain_circle"], attributes.mean(), atol=1e-5)
    np.testing.assert_allclose(run.regions(files)[0].assignments.mean(axis=0), attributes.iloc[0], atol=1e-6)
    stored = pd.read_csv(finished.out / "embed" / "image_attributes.csv", index_col="path")
    np.testing.assert_allclose(stored.loc[paths], attributes, atol=1e-5)


def test_with_the_papers_embedding_an_unseen_profile_is_its_mix_of_seen_ones(project):
    settings = {"embed.relation": "smo", "embed.smo_floor": 0, "embed.power": 1, "embed.rescale": False}
    run = project.run(settings=settings, until="embed")
    np.testing.assert_allclose(run.relations @ run.profiles[run.seen], run.profiles[~run.seen], atol=1e-5)


def test_a_picture_of_none_of_the_classes_is_declined(run, finished):
    noise = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)
    assert run.predict([noise, finished.images / "red_plain_circle" / "00.jpg"], top=1)["accepted"].tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize("images", [[], "missing.jpg", b"not a picture", np.zeros((8, 8, 3)), 7])
def test_bad_images_are_input_errors(run, images):
    with pytest.raises(vgse.InputError):
        run.predict(images)


def test_a_misspelt_candidate_is_an_error(run, finished):
    with pytest.raises(vgse.InputError, match="Did you mean 'red_plain_circle'"):
        run.predict(finished.images, classes=["red_plane_circle"])


def test_adding_a_class_redoes_no_slow_step_and_lasts(project, drawings):
    run = vgse.load(project.out)
    assert project.rebuilt_by(lambda: run.add("green_striped_triangle")).isdisjoint(
        {"cluster", "relations", "validation"}
    )
    candidates = run.seen.index[~run.seen]
    assert (
        run.predict(drawings / "green_striped_triangle", 1, candidates)["class"] == "green_striped_triangle"
    ).mean() > 0.5
    assert run.seen.index.is_monotonic_increasing
    assert project.rebuilt_by(project.run) == set()


def test_a_class_from_examples_alone(project, drawings):
    run, files = vgse.load(project.out), sorted((drawings / "yellow_dotted_star").iterdir())
    with pytest.raises(vgse.InputError, match="nothing is known"):
        run.add("sheriff")
    run.add("sheriff", examples=[*files[:3], Image.open(files[3])])
    assert (run.predict(files[4:], top=1)["class"] == "sheriff").mean() > 0.7
    assert run.metrics["departures"] == ["few-shot"]


def test_a_class_from_a_description(project, drawings):
    names = [folder.name for folder in project.images.iterdir()]
    project.table.write_text(
        "class,description\n" + "".join(f"{name},A {name.replace('_', ' ')} shape\n" for name in names)
    )
    run = project.run()
    run.add("lime", description="A green circle, plain all over")
    assert run.relations.loc["lime"].idxmax() == "green_plain_circle"


def test_another_set_is_scored_without_copies_and_without_changing_the_run(run, drawings, tmp_path):
    for name in ("red_plain_circle", "blue_plain_circle", "yellow_plain_star"):
        shutil.copytree(drawings / name, tmp_path / name.upper())
    for file in sorted((tmp_path / "YELLOW_PLAIN_STAR").iterdir())[:5]:
        Image.fromarray(np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)).save(file)
    before, metrics = run.metrics, run.evaluate(tmp_path)
    assert metrics["test_images"] == 2 * 16 - 5
    assert metrics["ausuc"] > 90
    accepted = run.predict(tmp_path / "YELLOW_PLAIN_STAR", top=1)["accepted"]
    assert metrics["foreign_declined"] == pytest.approx(100 * (~accepted).mean())
    assert 100 * 5 / 16 <= metrics["foreign_declined"] < 100
    assert run.metrics == before


def test_exports_hold_the_runs_embeddings(run, tmp_path):
    run.export(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as export:
        assert export["names"].tolist() == run.class_embeddings.index.tolist()
        np.testing.assert_allclose(export["embeddings"], run.class_embeddings, atol=1e-6)
        assert export["knowledge"].shape == (9, 10)
    run.export(tmp_path / "xlsa", "xlsa17")
    splits, data = loadmat(tmp_path / "xlsa" / "att_splits.mat"), loadmat(tmp_path / "xlsa" / "res101.mat")
    np.testing.assert_allclose(splits["att"].T, run.class_embeddings, atol=1e-6)
    unseen = np.unique(data["labels"].ravel()[splits["test_unseen_loc"].ravel() - 1]) - 1
    assert unseen.tolist() == np.flatnonzero(~run.seen).tolist()


def test_a_flat_folder_with_the_users_own_network(finished, tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 24, 16, 16), torch.nn.BatchNorm2d(24), torch.nn.ReLU())
    folder = finished.images / "red_plain_circle"
    run = finished.run(folder, out=tmp_path / "flat", unseen=None, backbone=network, until="report")
    assert network.training
    assert (run.path / "report" / "index.html").exists()
    stored = pd.read_csv(run.path / "embed" / "image_attributes.csv", index_col="path")
    np.testing.assert_allclose(vgse.load(run.path, backbone=network).attributes(folder), stored, atol=1e-3)
    with pytest.raises(vgse.InputError, match="same module"):
        vgse.load(run.path).attributes(folder)
    with pytest.raises(vgse.InputError, match="no classes"):
        run.predict(folder)


def test_compare_on_a_run_leaves_it_alone(project):
    def compare():
        table = vgse.compare(
            project.out, models="eszsl,prototype", embeddings=["discovered", "knowledge"], class_splits=1
        )
        assert table["error"].isna().all()
        assert (table["zsl_top1"] > 50).all()

    assert project.rebuilt_by(compare) == set()
