"""The configurations that users run, from pictures to atlas, with tiny stand-ins for their encoders."""

import shutil
import string

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image

import vgse
from vgse.api.problems import run_problems
from vgse.arrays import unit_rows
from vgse.encoders.hub import Unavailable
from vgse.encoders.pretrained import model_folder
from vgse.store.reader import open_run

RECIPES = ["default", "resnet", "image-text", "siglip", "paper"]


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """The folder of a SigLIP with random weights, which reads letter by letter."""
    folder = tmp_path_factory.mktemp("siglip")
    pieces = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]
    small = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = small | {"vocab_size": len(words), "max_position_embeddings": 64, "pad_token_id": 0}
    torch.manual_seed(0)
    config = transformers.SiglipConfig(text_config=text, vision_config=small | {"image_size": 48, "patch_size": 8})
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 48, "width": 48}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def run_recipe(finished, finished_parts, tiny_siglip, tmp_path_factory):
    """Runs a recipe on a project. Only the encoders, the knowledge and the sizes differ from what is shipped."""
    words, vectors = pd.read_csv(finished.table, index_col=0).columns, tmp_path_factory.mktemp("words") / "words.txt"
    rows = (" ".join([word, *map(str, row)]) for word, row in zip(words, np.eye(len(words)), strict=True))
    vectors.write_text("\n".join([f"{len(words)} {len(words)}", *rows, ""]))
    stand_ins = {
        "default": ([], "text", finished_parts.settings | {"extract.image_text": tiny_siglip, "report.names": True}),
        "resnet": (["resnet"], f"text:{tiny_siglip}", {}),
        "image-text": (["resnet"], "text", {"extract.image_text": tiny_siglip}),
        "siglip": (["siglip"], f"text:{tiny_siglip}", {"extract.backbone": tiny_siglip}),
        "paper": (["paper"], vectors, {"extract.size": 64}),
    }

    def run(project, recipe, settings=None, **options):
        config, knowledge, own = stand_ins[recipe]
        return project.run(settings=own | (settings or {}), **{"config": config, "knowledge": knowledge, **options})

    return run


@pytest.fixture(scope="module", params=RECIPES)
def recipe(request):
    return request.param


@pytest.fixture(scope="module")
def made(recipe, finished, run_recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp(recipe) / "run"
    return run_recipe(finished, recipe, {"report.points": 100}, out=out, reuse=finished.out, until="report")


def spoil(paths):
    rng = np.random.default_rng(0)
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8)).save(path)


def test_a_recipe_predicts_and_explains_what_it_scored(recipe, made, finished, tmp_path):
    stored = open_run(made.path)
    assert stored.spec.has_parts == (recipe == "default")
    assert bool(stored.knowledge.anchors) == (recipe != "paper")
    assert bool(stored.knowledge.anchors_from_text) == (recipe in ("default", "image-text", "siglip"))
    assert made.metrics["departures"] == ([] if recipe == "paper" else ["web-pretrained"])
    assert (made.path / "report" / "index.html").exists()

    test = stored.images("test")
    files = [finished.images / path for path in test["path"]]
    answers, logits = made.predict(files, top=1), stored.scorer.logits(stored.image_features(test["key"].tolist()))
    assert answers["class"].tolist() == [stored.names[label] for label in logits.argmax(axis=1)]
    explained = made.explain(files[0], tmp_path / "why")
    assert explained["probability"].unique() == pytest.approx([answers["probability"][0]], rel=1e-4)


def test_in_a_recipe_the_test_side_changes_nothing_learned(recipe, made, project, run_recipe):
    test = open_run(made.path).images("test")
    spoil(project.images / path for path in test["path"])
    spoiled = run_recipe(project, recipe, out=project.home / "spoiled", reuse=made.path)
    assert project.learned(spoiled.path) == project.learned(made.path)
    assert spoiled.metrics["validation"] == made.metrics["validation"]
    assert spoiled.metrics["calibration_error"] != made.metrics["calibration_error"]


@pytest.mark.parametrize("name", ["default", "resnet", "image-text"])
def test_a_folds_anchors_owe_nothing_to_its_held_out_images(name, project, run_recipe, monkeypatch):
    monkeypatch.setattr("vgse.embeddings.relations.ANCHOR_WEIGHTS", (1.0,))  # Choosing is what those images are for.

    def first_fold():
        run_recipe(project, name, {"embed.relation": "wavg"}, until="embed", discard=True)
        (problem,) = run_problems(project.out)
        inputs, fold, view = problem.inputs, problem.inputs.folds[0], problem.inputs.fold_views[0]
        (scores,) = inputs.direction_scores(view, fold.fit)
        held_out = np.array(problem.names)[inputs.seen][fold.held_out]
        return held_out, [view.classes, scores.weights, scores.bias], inputs.view.classes

    held_out, before, whole_before = first_fold()
    spoil(path for name in held_out for path in (project.images / name).iterdir())
    _, after, whole_after = first_fold()
    for first, second in zip(before, after, strict=True):
        np.testing.assert_allclose(first, second, atol=1e-4)
    assert not np.allclose(whole_before[:, :10], whole_after[:, :10], atol=1e-2)


def test_the_image_text_embedding_comes_first_and_is_stored_once(project, run_recipe, tiny_siglip):
    def stored_embeddings():
        return sorted(project.out.glob("shards/image-text-*/*/*"))

    path = "red_plain_circle/00.jpg"
    key = open_run(project.out).all_images.set_index("path")["key"][path]
    (own,) = open_run(project.out).image_features([key])
    project.run(settings={"extract.image_text": tiny_siglip})
    assert stored_embeddings() == []  # No source is `text`.

    run_recipe(project, "image-text", until="extract")
    files, (joined,) = stored_embeddings(), open_run(project.out).image_features([key])
    assert ([file.name for file in files], project.stored_pictures()) == (["image.npy", "keys.npy"], 54)
    pixels = transformers.SiglipImageProcessor.from_pretrained(tiny_siglip)(
        Image.open(project.images / path), return_tensors="pt"
    )
    with torch.no_grad():
        expected = transformers.SiglipModel.from_pretrained(tiny_siglip).get_image_features(**pixels).pooler_output
    assert joined[:24] @ unit_rows(expected[0].numpy()) == pytest.approx(1, abs=0.02)
    np.testing.assert_array_equal(joined[24:], own)

    run_recipe(project, "image-text", {"segment.compactness": 2}, until="extract")
    assert stored_embeddings() == files


def test_a_run_refuses_other_weights_than_it_was_made_with(finished, tmp_path, monkeypatch):
    run, name = shutil.copytree(finished.out, tmp_path / "run"), "timm/resnet18.a1_in1k"
    by_hand = shutil.copytree(model_folder(name), tmp_path / "cache" / "models" / name)
    (by_hand / "model.safetensors").write_bytes((by_hand / "model.safetensors").read_bytes()[:-4] + b"\0\0\0\1")

    def offline(*_, **__):
        raise Unavailable("no network")

    monkeypatch.setenv("VGSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("vgse.encoders.pretrained.snapshot", offline)
    with pytest.raises(vgse.InputError, match="the weights that this run was made with"):
        vgse.load(run).predict(finished.images / "red_plain_circle")
