"""Runs with parts, from a tiny stand-in for DINOv2: odd sets, added classes, exports, and the user's boxes or masks."""

import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.io
import torch
from PIL import Image

import vgse
from vgse.arrays import unit_rows
from vgse.atlas.renames import clustering_id
from vgse.exports.from_run import export_run
from vgse.pipeline import runner
from vgse.pipeline.summary import status
from vgse.store.reader import open_run

BOXED, OTHER = "red_plain_circle/00.jpg", "red_plain_circle/01.jpg"
CORNER = f"path,left,top,right,bottom\n{BOXED},0,0,90,90\n"


def patches_of(project, path):
    run = open_run(project.out)
    return run.patches([run.all_images.set_index("path")["key"][path]])


def test_the_stand_in_has_objects_to_find(finished_parts):
    run = open_run(finished_parts.out)
    assert run.part_model.finder.weights.any()
    assert 0.1 < (run.part_model.find(run.patches(run.training.keys)).winners >= 0).mean() < 0.9


def test_new_pictures_get_the_attributes_that_were_stored(finished_parts):
    run, paths = vgse.load(finished_parts.out), [BOXED, "blue_plain_circle/03.jpg"]
    stored = pd.read_csv(run.path / "embed" / "image_attributes.csv", index_col="path")
    np.testing.assert_allclose(
        run.attributes([finished_parts.images / one for one in paths]), stored.loc[paths], atol=1e-4
    )


def test_classes_come_and_go_without_a_slow_step(parts_project, drawings):
    run, learned = vgse.load(parts_project.out), parts_project.learned()
    examples = sorted((drawings / "yellow_dotted_star").iterdir())

    def add():
        run.add("green_plain_star")
        run.add("sheriff", examples=examples[:4])

    assert parts_project.rebuilt_by(add).isdisjoint({"cluster", "name", "relations", "validation"})
    assert (run.predict(examples[4:], top=1)["class"] == "sheriff").mean() > 0.5
    for name in ("sheriff", "green_plain_star"):
        run.remove(name)
    assert parts_project.learned() == learned


def test_an_export_has_the_names_with_renames_that_no_atlas_has_seen(parts_project, tmp_path):
    stored = open_run(parts_project.out)
    (stored.path / "names.csv").write_text(f"attribute,name,clustering\na1,mine,{clustering_id(stored)}")
    vgse.load(stored.path).export(tmp_path / "e.npz")
    with np.load(tmp_path / "e.npz") as export:
        first, _, *rest = stored.model_names.attributes
        assert export["attribute_names"].tolist() == [first, "mine", *rest]
        assert len(export["attribute_ids"]) == export["profiles"].shape[1]


@pytest.mark.parametrize("fold_width", [5, 60])
def test_an_xlsa17_export_has_one_width_whatever_its_fold_found(finished_parts, tmp_path, fold_width):
    run = open_run(finished_parts.out)
    planted = np.zeros((7, fold_width), np.float32)
    planted[:, -5:] = unit_rows(np.random.default_rng(0).random((7, 5)))
    run.relations.embeddings[0] = planted
    export_run(run, tmp_path / "xlsa", None, run.model_names.attributes)
    whole, inner = (scipy.io.loadmat(tmp_path / "xlsa" / f"{name}_splits.mat")["att"] for name in ("att", "val"))
    assert inner.shape == whole.shape == (run.head.count, 9)
    np.testing.assert_allclose(inner[:, run.seen].T @ inner[:, run.seen], planted @ planted.T, atol=1e-5)


def test_one_picture_a_class(parts_project, finished_parts):
    for file in parts_project.images.glob("*/0[1-5].jpg"):
        file.unlink()
    run = parts_project.run(settings={"cluster.attributes": 400, "cluster.parts": 0}, until="report")
    fresh = [file for name in run.seen.index[run.seen] for file in (finished_parts.images / name).glob("0[1-5].jpg")]
    answers = run.predict(fresh, top=1)
    assert len(answers) == 35
    assert answers["seen"].mean() > 0.75


@pytest.mark.parametrize(("drawn", "blank"), [(6, 0), (1, 0), (0, 1), (0, 4), (3, 3)])
def test_flat_folders_however_small_or_blank(finished_parts, tmp_path, drawn, blank):
    (flat := tmp_path / "flat").mkdir()
    for file in sorted((finished_parts.images / "red_plain_circle").iterdir())[:drawn]:
        shutil.copy(file, flat)
    for number in range(blank):
        Image.new("RGB", (50 + number, 50), "white").save(flat / f"{number}.png")
    settings = {"cluster.attributes": 400, "cluster.parts": 0}
    run = finished_parts.run(flat, settings, out=tmp_path / "run", unseen=None, until="report")
    strengths = run.attributes(flat).to_numpy()
    assert len(strengths) == drawn + blank
    assert 0 <= strengths.min() < strengths.max() <= 1
    assert (run.path / "report" / "index.html").exists()


def test_blank_pictures_in_every_class(parts_project):
    for number, file in enumerate(parts_project.images.glob("*/*.jpg")):
        Image.new("RGB", (50 + number, 50), file.parent.name.partition("_")[0]).save(file)
    answers = parts_project.run().predict(parts_project.images / BOXED, top=9)
    assert answers["probability"].sum() == pytest.approx(1, abs=1e-4)


def test_the_users_own_network_describes_whole_pictures(finished_parts, tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 24, 16, 16), torch.nn.ReLU())
    run = finished_parts.run(out=tmp_path / "run", backbone=network)
    (regions,) = run.regions(finished_parts.images / BOXED)
    np.testing.assert_allclose(regions.assignments.sum(axis=1), np.ones(14 * 14), atol=1e-4)
    assert run.metrics["seen"] > 30


def test_a_stage_command_that_changes_the_mode_changes_the_regions_too(parts_project):
    runner.resume(parts_project.out, "segment", runner.Options(flags={"extract.mode": "crops"}))
    assert vgse.load(parts_project.out).settings["segment"]["grid"] == 3


def test_a_box_is_looked_into_and_other_pictures_are_as_before(parts_project, finished_parts, command):
    (boxes := parts_project.home / "boxes.csv").write_text(CORNER)
    command(*parts_project.arguments(), "--objects", boxes, "--until", "extract")
    found = patches_of(parts_project, BOXED)
    np.testing.assert_allclose(found.box[0], [0, 0, 0.5, 0.5], atol=0.02)
    is_outside = (found.places[0] * found.box[0, 2:] > 90 / 224).any(axis=1)
    assert ((found.given[0] == -1) == is_outside).mean() > 0.95
    np.testing.assert_array_equal(patches_of(parts_project, OTHER).regions, patches_of(finished_parts, OTHER).regions)


def test_features_follow_which_picture_has_which_box(parts_project):
    project, boxes = parts_project, parts_project.home / "boxes.csv"

    def extracts():
        return "extract" in project.rebuilt_by(lambda: project.run(objects=boxes, until="extract"))

    for folder in sorted(project.images.iterdir()):
        for file in folder.glob("0[2-5].jpg"):
            file.unlink()
    for text, expected in [(CORNER, True), (CORNER.replace(",", ";"), False), (CORNER.replace("90", "70"), True)]:
        boxes.write_text(text)
        assert extracts() == expected
    first, second = (project.images / path for path in (BOXED, OTHER))
    for source, target in [(first, project.home / "spare"), (second, first), (project.home / "spare", second)]:
        source.rename(target)
    assert extracts()
    assert [patches_of(project, path).given.any() for path in (BOXED, OTHER)] == [True, False]


def test_masks_of_test_images_change_nothing_learned_and_may_go(parts_project, drawings):
    project, masks = parts_project, parts_project.home / "masks"

    def draw(paths, margin):
        for path in paths:
            (masks / path).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.pad(np.ones((20, 20), bool), margin)).save((masks / path).with_suffix(".png"))

    table = open_run(project.out).all_images
    draw(table["path"], 8)
    project.run(objects=masks)
    learned, run = project.learned(), open_run(project.out)
    patches = run.patches(run.training.keys)
    np.testing.assert_array_equal(run.part_model.find(patches).winners >= 0, patches.given > 0)

    draw(table["path"][table["split"] == "test"], 2)
    assert "extract   stale" in status(project.out)
    run = project.run(objects=masks)
    assert {file for file, _ in project.learned().items() ^ learned.items() if "step.json" not in file} == set()

    shutil.rmtree(masks)
    run.add("sheriff", examples=drawings / "yellow_dotted_star" / "00.jpg")
    assert "stale" not in status(project.out)


def test_boxes_that_would_not_be_used_are_refused(project, parts_project):
    (boxes := project.home / "boxes.csv").write_text(CORNER)
    with pytest.raises(vgse.InputError, match="only for parts"):
        project.run(objects=boxes)
    with pytest.raises(vgse.InputError, match=r"boxs\.csv: no such table"):
        parts_project.run(objects="boxs.csv")


def test_names_that_failed_for_want_of_a_model_are_tried_again(parts_project, monkeypatch):
    def missing(*_):
        raise vgse.InputError("this model is not cached")

    def report():
        return parts_project.run(settings={"report.names": True}, until="report").attribute_table["name"]

    monkeypatch.setattr("vgse.pipeline.steps.name._study", missing)
    assert report().str.startswith("part ").all()
    monkeypatch.setattr("vgse.pipeline.steps.name._study", lambda job, images, shown: shown.shape[1:])
    monkeypatch.setattr("vgse.attributes.naming.choose_words", lambda n, *_: (["rim"] * n[0], [[""] * n[1]] * n[0]))
    assert report().str.contains("rim").all()
    assert parts_project.rebuilt_by(report) == set()
