"""The two rules: test data decides nothing, and a held-out class is unseen all the way."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import vgse
from vgse.api.problems import run_problems
from vgse.evaluation.labels import METRIC_LABELS
from vgse.store.reader import open_run


def split_of(project):
    return pd.read_parquet(project.out / "segment" / "images.parquet")


def fill_with_noise(paths):
    rng = np.random.default_rng(0)
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8)).save(path)


def test_noise_and_shuffled_labels_on_the_test_side_change_nothing_learned(either_project):
    project = either_project
    before, table = project.run().metrics, split_of(project)
    table["class"] = table["path"].str.split("/").str[0]
    listing, is_test = project.images / "list.csv", table["split"] == "test"
    fill_with_noise(project.images / path for path in table["path"][is_test])
    table.loc[is_test, "class"] = np.random.default_rng(0).permutation(table["class"][is_test].to_numpy())
    table[["path", "class", "split"]].to_csv(listing, index=False)

    spoiled = project.run(listing, out=project.home / "spoiled")

    assert len(project.learned()) >= 10
    assert project.learned(spoiled.path) == project.learned()
    assert spoiled.metrics["validation"] == before["validation"]
    assert spoiled.metrics["seen"] < before["seen"]


def test_a_fold_knows_nothing_of_its_held_out_classes_images(either_project):
    project = either_project
    fixed = {"embed.relation": "wavg"}  # Choosing among relations is what the held-out images are for.
    project.run(settings=fixed, until="embed")
    (problem,) = run_problems(project.out)
    before, heads = problem.inputs, load_file(project.out / "cluster" / "fold_heads.safetensors")
    held_out = [problem.names[label] for label in np.flatnonzero(before.seen)[before.folds[0].held_out]]
    fill_with_noise(path for name in held_out for path in (project.images / name).iterdir())
    project.run(settings=fixed, until="embed")
    after = run_problems(project.out)[0].inputs

    heads_after = load_file(project.out / "cluster" / "fold_heads.safetensors")
    changed = {key.partition("/")[0] for key in heads if not np.array_equal(heads[key], heads_after[key])}
    assert changed == {"1"}
    np.testing.assert_allclose(after.fold_views[0].classes, before.fold_views[0].classes, atol=1e-5)
    assert not np.allclose(*(one.view.classes[one.seen, :10] for one in (after, before)), atol=1e-2)


def test_a_resized_copy_of_a_training_image_is_dropped_from_the_test_side(project):
    table = split_of(project)
    original = table["path"][table["split"] == "train"].iloc[0]
    Image.open(project.images / original).resize((180, 180)).save(project.images / "red_striped_star" / "copy.png")
    count = project.run().metrics["test_images"]

    assert count == (table["split"] == "test").sum()
    assert pd.read_csv(project.out / "segment" / "skipped.csv").to_numpy().tolist() == [
        ["red_striped_star/copy.png", f"a copy of the training image {original}"]
    ]


def mirror_each(folder):
    for file in list(folder.glob("*/*.jpg")):
        ImageOps.mirror(Image.open(file)).save(file.with_stem(f"{file.stem}-mirrored"))


def test_mirrored_copies_stay_together_in_the_split_and_in_the_folds(either_project):
    project = either_project
    mirror_each(project.images)
    project.run(until="cluster")
    run = open_run(project.out)
    table = run.all_images.assign(original=run.all_images["path"].str.replace("-mirrored", ""))
    assert set(table["skipped"]) == {""}
    assert table.groupby("original")["split"].nunique().max() == 1
    assert run.images("test")["label"].value_counts()[np.flatnonzero(run.seen)].tolist() == [2] * 7
    originals = table["original"][table["split"] == "train"].to_numpy()
    assert [set(originals[fold.fit]) & set(originals[fold.check]) for fold in run.folds] == [set(), set()]


def test_a_given_split_stands_and_loses_its_test_copies(project):
    mirror_each(project.images)
    paths = sorted(file.relative_to(project.images) for file in project.images.glob("*/*.jpg"))
    sides = ["test" if path.stem in ("00", "01", "01-mirrored") else "train" for path in paths]
    table = pd.DataFrame({"path": paths, "class": [path.parent for path in paths], "split": sides})
    table.to_csv(project.images / "list.csv", index=False)
    project.run(project.images / "list.csv", until="segment")
    table = split_of(project).query("path.str.startswith('red_plain_circle') and split == 'test'")
    assert dict(zip(table["path"].str[17:-4], table["skipped"], strict=True)) == {
        "00": "copy",
        "01": "",
        "01-mirrored": "",
    }


def test_unseen_classes_need_no_images(project):
    kept = shutil.move(project.images / "blue_plain_circle", project.home / "kept")
    shutil.rmtree(project.images / "red_striped_star")
    project.unseen.write_text("blue_plain_circle (new)\nred_striped_star (new)")
    learned, run = project.learned(), project.run()

    assert project.learned() == learned
    assert [run.metrics[key] for key in ("zsl_top1", "unseen", "harmonic", "ausuc")] == [None] * 4
    assert None not in [run.metrics["seen"], *run.metrics["validation"].values()]
    answers = run.predict(kept, top=1, classes=["blue_plain_circle", "red_striped_star"])
    assert (answers["class"] == "blue_plain_circle").all()


def test_unlabelled_images_are_learned_from_and_reported(project):
    assert project.run().metrics["departures"] == []
    pool = project.images / "blue_plain_circle"
    assert project.rebuilt_by(lambda: project.run(unlabelled=pool)).isdisjoint({"cluster", "relations"})
    run = project.run(unlabelled=pool)
    assert run.metrics["departures"] == ["transductive"]
    assert run.metrics["zsl_top1"] > 80


def test_compare_gives_the_runs_own_figures_with_examples_and_unlabelled_images(either_project):
    project = either_project
    run = project.run(unlabelled=project.images / "blue_plain_circle")
    run.add("extra", examples=sorted((project.images / "red_striped_star").iterdir())[:2])
    row, metrics = vgse.compare(project.out, models="vsd-gzsl").iloc[0], run.metrics

    assert row[list(METRIC_LABELS)].tolist() == pytest.approx([metrics[key] for key in METRIC_LABELS], abs=0.01)
    assert row.validation_harmonic == pytest.approx(metrics["validation"]["harmonic"])
    assert row.departures.removeprefix("web-pretrained, ") == "transductive, few-shot"

    (problem,) = run_problems(project.out, class_split=1)
    assert problem.inputs.example_labels.tolist() == [problem.names.index("extra")] * 2
