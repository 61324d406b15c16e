"""Nothing that a run holds is lost unasked: not to a failure, a kill, a forgotten option or a second process."""

import shutil
from pathlib import Path

import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

import vgse
from vgse.pipeline import plan
from vgse.pipeline.summary import status
from vgse.store.folder import RunFolder
from vgse.store.reader import UndeclaredReadError, open_run

RETRAINED = {"cluster.attributes": 12, "train.model": "prototype"}


def state(path):
    """What a reader gets from a run, across all of its steps."""
    run = open_run(path)
    arrays = run.head.centres, run.classes.embeddings, run.scorer.linear.bias
    return run.settings, run.names, run.metrics, [array.tobytes() for array in arrays]


def test_a_refused_rerun_leaves_the_model(either_project, tmp_path):
    project = either_project
    before = state(project.out)
    (project.images / "green_plain_star").mkdir()
    (project.images / "green_plain_star" / "empty.jpg").touch()
    with pytest.raises(vgse.InputError, match="no training image of 'green_plain_star'"):
        project.run()
    assert state(project.out) == before
    assert (project.out / "metrics.json").exists()
    assert "9 classes" in vgse.load(project.out).export(tmp_path / "kept.npz")


def test_a_failed_rerun_leaves_the_model_and_its_finished_steps_are_not_redone(project, monkeypatch):
    before = state(project.out)
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr("vgse.pipeline.steps.evaluate.build")
        project.run(settings=RETRAINED)
    assert state(project.out) == before
    for step in ("cluster", "relations", "embed", "validation", "train"):
        monkeypatch.delattr(f"vgse.pipeline.steps.{step}.build")
    assert project.run(settings=RETRAINED).profiles.shape == (9, 12)


def test_a_rerun_killed_at_any_moment_leaves_the_old_run_or_the_new_one(project, tmp_path, monkeypatch):
    before, moments, move = state(project.out), [], Path.replace

    def copying(source, target):
        """What a kill just now would leave."""
        moments.append(tmp_path / str(len(moments)))
        shutil.copytree(project.out, moments[-1], ignore=shutil.ignore_patterns("shards"))
        return move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        project.run(settings=RETRAINED)
    after = state(project.out)
    is_new = [[before, after].index(state(moment)) for moment in moments]
    assert is_new == sorted(is_new)
    assert min(is_new.count(0), is_new.count(1)) > 10

    halfway = moments[is_new.index(1) + 8]
    with RunFolder(halfway).locked():
        assert project.learned(halfway) == project.learned()
    assert not (halfway / ".draft").exists()


def test_a_loaded_run_stays_as_it_was_while_another_is_trained(project, tmp_path):
    loaded, metrics, profiles = vgse.load(project.out), project.run().metrics, project.run().profiles
    project.run(settings=RETRAINED | {"segment.split_seed": 1})
    assert (loaded.metrics, loaded.settings["cluster"]["attributes"]) == (metrics, 10)
    assert loaded.profiles.equals(profiles)
    assert "embeddings of 10 dimensions" in loaded.export(tmp_path / "xlsa")


def test_a_switch_in_the_middle_of_loading_gives_the_new_run_whole(project, monkeypatch):
    read, pending = RunFolder._read, [RETRAINED]

    def overtaken(folder, name, *rest):
        if name == "embed/classes.safetensors" and pending:
            project.run(settings=pending.pop())
        return read(folder, name, *rest)

    monkeypatch.setattr(RunFolder, "_read", overtaken)
    during = state(project.out)
    assert (during, pending) == (state(project.out), [])


def test_a_step_reads_only_what_it_declares(project, monkeypatch):
    def peeking(look):
        monkeypatch.setattr("vgse.pipeline.steps.cluster.build", lambda job: look(job.run))
        project.run(settings=RETRAINED)

    for look in (lambda run: run.images("test"), lambda run: run.all_images, lambda run: run.knowledge):
        with pytest.raises(UndeclaredReadError):
            peeking(look)
    with pytest.raises(AttributeError, match="train"):
        peeking(lambda run: run.settings.train)

    order = [step.name for step in plan.STEPS]
    assert all(need.split(".")[0] in order[:place] for place, step in enumerate(plan.STEPS) for need in step.reads)


def test_forgetting_the_unseen_classes_is_refused_until_it_is_meant(project):
    before = state(project.out)
    with pytest.raises(vgse.InputError, match=r"(?s)'blue_plain_circle'.*--unseen \S+unseen.txt.*--discard"):
        project.run(unseen=None)
    assert state(project.out) == before
    assert project.run(unseen=None, discard=True, until="segment").seen.all()


def test_added_classes_follow_a_renamed_and_grown_folder_but_no_other_data(project, drawings):
    vgse.load(project.out).add("green_plain_star")
    moved = project.images.rename(project.home / "photos")
    shutil.copytree(drawings / "yellow_plain_star", moved / "yellow_plain_star")
    assert {"green_plain_star", "yellow_plain_star"} <= set(project.run(moved, until="segment").seen.index)

    other = {"data": drawings / "yellow_dotted_star", "unseen": None, "until": "segment"}
    with pytest.raises(vgse.InputError, match=r"(?s)lose its added classes: 'green_plain_star'.*--discard"):
        project.run(**other)
    assert project.run(**other, discard=True).seen.empty


def test_adding_a_name_again_keeps_its_examples(project, drawings):
    run, files = vgse.load(project.out), sorted((drawings / "yellow_dotted_star").iterdir())
    for examples, count in [(files[:2], 2), (None, 2), (files[1:3], 3)]:
        run.add("yellow_dotted_star", examples=examples)
        assert len(open_run(project.out).images("example")) == count


def test_a_name_near_another_is_refused_unless_marked_new(project, drawings):
    run, picture = vgse.load(project.out), drawings / "yellow_dotted_star" / "00.jpg"
    run.add("Cardinal", examples=picture)
    for typed, meant in [("Cardinall", "Cardinal"), ("red_plain_circel", "red_plain_circle")]:
        with pytest.raises(vgse.InputError, match=rf"close to its class '{meant}'.*'{typed} \(new\)'"):
            run.add(typed, examples=picture)
    run.add("Cardinall (new)", examples=picture)
    assert {"Cardinal", "Cardinall"} <= set(run.seen.index)


@pytest.mark.parametrize("deleted", ["shards", "shards/features-*/*"])
def test_extract_makes_deleted_shards_again_and_nothing_else(either_project, tmp_path, deleted):
    project = either_project
    shutil.rmtree(next(project.out.glob(deleted)))
    assert len(vgse.load(project.out).predict(project.images / "red_plain_circle", top=1)) == 6
    assert "extract   stale" in status(project.out)
    with pytest.raises(vgse.InputError, match="vgse extract"):
        vgse.load(project.out).export(tmp_path / "xlsa")
    assert project.rebuilt_by(lambda: project.run(until="extract")) == {"extract"}
    assert "features of" in vgse.load(project.out).export(tmp_path / "xlsa")
    assert "stale" not in status(project.out)


def test_each_picture_is_decoded_once(finished, tmp_path, monkeypatch):
    opened, open_file = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *given, **more: opened.append(1) or open_file(*given, **more))
    finished.run(out=tmp_path / "run", until="extract")
    assert len(opened) == 54


def test_a_broken_picture_leaves_numpy_its_threads(finished, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(b"no picture")
    run = vgse.load(finished.out)
    with threadpool_limits(2, "blas"):
        with pytest.raises(vgse.InputError, match=r"cut\.jpg") as _error:  # Kept, as a notebook keeps its last error.
            run.predict(tmp_path / "cut.jpg")
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}
