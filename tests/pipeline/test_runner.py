"""Reruns redo just what is stale, and runs survive what happens to them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vgse
from vgse.pipeline import runner
from vgse.pipeline.summary import status
from vgse.store.folder import RunFolder
from vgse.store.migrations import FORMAT_VERSION

FROM_TRAIN = {"validation", "train", "evaluate"}
FROM_EMBED = {"relations", "embed", *FROM_TRAIN}


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, set()),
        ({"device": "cpu"}, set()),
        ({"train.model": "prototype"}, FROM_TRAIN),
        ({"train.model": "sdgzsl", "embed.relation": "smo"}, FROM_EMBED),
        ({"seed": 1}, {"cluster", *FROM_EMBED}),
        ({"segment.split_seed": 1}, {"segment", "cluster", *FROM_EMBED}),
    ],
)
def test_a_rerun_redoes_what_a_setting_touches_and_extracts_nothing(project, settings, steps):
    assert project.rebuilt_by(lambda: project.run(settings=settings)) == steps
    assert project.stored_pictures() == 54


def test_only_changed_images_are_extracted(project):
    folder = project.images / "red_plain_circle"
    Image.open(folder / "00.jpg").rotate(30).save(folder / "new.jpg")
    Image.open(folder / "01.jpg").rotate(30).save(folder / "01.jpg")
    (folder / "02.jpg").rename(folder / "renamed.jpg")
    (folder / "03.jpg").unlink()
    assert status(project.out).count("stale") == 6
    project.run()
    assert project.stored_pictures() == 56
    assert "stale" not in status(project.out)


def test_an_edited_table_is_noticed(project):
    project.table.write_text(project.table.read_text().replace("red_striped_star,1,", "red_striped_star,0,"))
    assert project.rebuilt_by(project.run) == {"knowledge", "embed", "train", "evaluate"}


def test_one_seed_gives_one_result_by_any_route(project, command):
    other = project.home / "other"
    project.run(out=other, until="segment")
    for stage in ("extract", "cluster"):
        runner.resume(other, stage, runner.Options())
    command("evaluate", other)
    assert project.learned(other) == project.learned()


def test_reuse_extracts_nothing(project, monkeypatch):
    monkeypatch.delattr("vgse.store.encoders.extract")
    assert project.learned(project.run(out=project.home / "other", reuse=project.out).path) == project.learned()


def test_a_moved_run_without_its_inputs_predicts_exports_and_trains(either_project, finished, tmp_path):
    project = either_project
    picture = finished.images / "blue_plain_circle" / "00.jpg"
    expected = vgse.load(project.out).predict(picture)
    moved = shutil.move(project.out, tmp_path / "moved")
    shutil.rmtree(project.home)
    assert "stale" not in status(moved)
    assert vgse.load(moved).predict(picture).equals(expected)
    assert "features of" in vgse.load(moved).export(tmp_path / "xlsa")
    runner.resume(moved, "train", runner.Options(flags={"train.model": "prototype"}))
    assert not vgse.load(moved).predict(picture).equals(expected)


DIE = """
import os, pathlib, sys
from vgse.cli import main
import vgse.pipeline.filling as filling
filling.SHARD_SIZE = 16
replace = pathlib.Path.replace
def dying(self, to):
    if "shards/features" in str(to) and any(to.parent.glob("[!.]*")):
        os._exit(9)
    return replace(self, to)
pathlib.Path.replace = dying
main()
"""


def test_a_run_killed_while_extracting_ends_like_an_uninterrupted_one(finished, tmp_path, command):
    out = tmp_path / "killed"
    command(*finished.arguments(out), code=9, python=("-c", DIE))
    (kept,) = out.glob("shards/features-*/[!.]*")
    finished.run(out=out)
    assert sorted(len(np.load(keys)) for keys in kept.parent.glob("*/keys.npy")) == [16, 38]
    assert finished.learned(out) == finished.learned()
    assert (out / "metrics.json").read_text() == (finished.out / "metrics.json").read_text()
    assert not list(out.rglob(".vgse-partial-*"))


def test_a_disk_that_fills_at_any_write_loses_nothing(finished, tmp_path, monkeypatch):
    failed = set()

    def filling(write):
        def wrapped(path, content, *rest, **options):
            name = (path.parent.name.rpartition("-")[2], path.name.rpartition("-")[2])
            if tmp_path in path.parents and name not in failed and name[1] != "step.json":
                failed.add(name)
                write(path, content[: len(content) // 2], *rest, **options)
                raise OSError(28, "No space left on device")
            return write(path, content, *rest, **options)

        return wrapped

    monkeypatch.setattr(Path, "write_bytes", filling(Path.write_bytes))
    monkeypatch.setattr(Path, "write_text", filling(Path.write_text))
    for _ in range(40):
        try:
            finished.run(out=tmp_path / "run", reuse=finished.out)
            break
        except OSError as error:
            assert error.errno == 28
    assert {"knowledge", "cluster", "relations", "embed", "validation", "train", "evaluate"} <= dict(failed).keys()
    assert finished.learned(tmp_path / "run") == finished.learned()


def test_a_second_writer_is_refused_and_a_reader_is_not(project, command):
    with RunFolder(project.out).locked():
        assert "another vgse process" in command("train", project.out, code=2).stderr
        assert vgse.load(project.out).metrics["seen"] > 50


def test_files_that_we_did_not_write_are_kept(project):
    with pytest.raises(vgse.InputError, match="not a vgse run"):
        project.run(out=project.images)
    note = project.out / "train" / "notes.txt"
    note.write_text("mine")
    project.run(settings={"train.model": "prototype"})
    assert note.read_text() == "mine"


def test_a_deleted_file_is_made_again(project):
    learned = project.learned()
    (project.out / "cluster" / "head.safetensors").unlink()
    assert project.rebuilt_by(project.run) == {"cluster"}
    assert project.learned() == learned


def test_a_stale_model_is_never_used_or_reported(project):
    run = project.run(settings={"cluster.attributes": 12}, until="cluster")
    assert not (project.out / "metrics.json").exists()
    assert run.attributes(project.images / "red_plain_circle").shape == (6, 12)
    with pytest.raises(vgse.InputError, match="vgse train"):
        run.predict(project.images)


def test_a_model_is_never_given_another_backbones_features(project):
    run = project.run(settings={"extract.size": 96}, until="segment")
    with pytest.raises(vgse.InputError, match="stale"):
        run.predict(project.images)
    assert not (project.out / "metrics.json").exists()
    assert project.rebuilt_by(project.run) == set()


def test_a_class_comes_and_goes_when_the_images_are_gone_broken_ones_too(project):
    (project.images / "red_striped_star" / "cut.jpg").write_bytes(b"no picture")
    run, learned = project.run(), project.learned()
    shutil.rmtree(project.images)
    run.add("green_plain_star")
    run.remove("Green Plain Star")
    assert project.learned() == learned


def test_a_run_from_a_newer_release_is_refused(project):
    (project.out / "manifest.json").write_text(json.dumps({"kind": "vgse-run", "format_version": FORMAT_VERSION + 1}))
    for action in (project.run, lambda: vgse.load(project.out), lambda: status(project.out)):
        with pytest.raises(vgse.InputError, match="newer release"):
            action()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster.atributes": 5}, "Did you mean 'cluster.attributes'"),
        ({"train.model": "gan"}, "train.model=gan"),
        ({"cluster.attributes": 4000}, "too few images"),
        ({"extract.backbone": "resnet5O"}, "no such pretrained model"),
        ({"extract.layer": "layer9"}, "no such layer"),
        ({"device": "cuda:99"}, "no such CUDA device"),
    ],
)
def test_bad_settings_leave_the_run_as_it_was(project, settings, message):
    with pytest.raises(vgse.InputError, match=message):
        project.run(settings=settings)
    assert "stale" not in status(project.out)
    assert project.rebuilt_by(project.run) == set()


def test_an_unseen_class_without_knowledge_stops_the_run_before_segmenting(project):
    lines = project.table.read_text().splitlines(keepends=True)
    project.table.write_text("".join(line for line in lines if not line.startswith("red_striped_star")))
    with pytest.raises(vgse.InputError, match="unseen class 'red_striped_star'"):
        project.run(out=project.home / "new")
    assert not (project.home / "new" / "shards").exists()


def test_a_seen_class_without_knowledge_is_kept_but_builds_no_other(project):
    lines = project.table.read_text().splitlines(keepends=True)
    project.table.write_text("".join(line for line in lines if not line.startswith("red_plain_circle")))
    run = project.run(settings={"embed.embedding": "joined"})
    assert (run.relations["red_plain_circle"] == 0).all()
    np.testing.assert_allclose(np.linalg.norm(run.class_embeddings, axis=1), 1, atol=1e-5)


def test_broken_images_are_skipped_counted_and_listed(project):
    (project.images / "red_plain_circle" / "cut.jpg").write_bytes(b"\xff\xd8\xff\xe0 no more")
    (project.images / "red_striped_star" / "empty.png").touch()
    project.run()
    assert "2 broken" in status(project.out)
    assert "red_plain_circle/cut.jpg" in (project.out / "segment" / "skipped.csv").read_text()


@pytest.mark.parametrize("sizes", [(6, 6, 6), (1, 1, 1), (1, 6, 2, 6)])
def test_small_and_lopsided_sets_work(project, sizes):
    seen = [folder for folder in sorted(project.images.iterdir()) if folder.name not in project.unseen.read_text()]
    for folder, size in zip(seen, [*sizes, 0, 0, 0, 0], strict=False):
        for file in sorted(folder.iterdir())[size:]:
            file.unlink()
    answers = project.run().predict(seen[0], top=20)
    assert answers["class"].nunique() == len(sizes) + 2
    np.testing.assert_allclose(answers.groupby("path")["probability"].sum(), 1, atol=1e-4)


def test_two_seen_classes_are_too_few(project):
    with pytest.raises(vgse.InputError, match="too few seen classes: 2"):
        project.run(unseen=[folder.name for folder in project.images.iterdir()][2:])


def test_an_edited_list_of_a_bare_matrixs_classes_is_noticed(project):
    table, matrix, listed = (
        pd.read_csv(project.table, index_col=0),
        project.home / "matrix.txt",
        project.home / "classes.txt",
    )
    np.savetxt(matrix, table, "%.1f")
    listed.write_text("\n".join(table.index))
    before = project.run(knowledge=matrix, until="embed").relations
    listed.write_text("\n".join(table.index[::-1]))
    assert "embed     stale" in status(project.out)
    assert not project.run(knowledge=matrix, until="embed").relations.equals(before)
