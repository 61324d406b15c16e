"""Runs with parts whose unseen classes have only a description, and the classifier that reads only attributes."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import vgse
from vgse.arrays import softmax, unit_rows
from vgse.atlas.renames import renew_rename_file
from vgse.knowledge import prompts, sources
from vgse.pipeline.summary import metrics_table
from vgse.store.reader import open_run

COLOURS = {"class_01": "blue", "class_02": "red"}


@pytest.fixture(scope="module")
def described(finished_parts, tmp_path_factory):
    """The project with its unseen classes' names hidden, and a table that describes only them."""
    settings = finished_parts.settings | {"train.model": "prototype", "cluster.parts": 2}
    project = type(finished_parts)(tmp_path_factory.mktemp("described"), settings)
    shutil.copytree(finished_parts.images, project.images)
    for hidden, name in zip(COLOURS, finished_parts.unseen.read_text().split(), strict=True):
        (project.images / name).rename(project.images / hidden)
    project.unseen.write_text("\n".join(COLOURS))
    rows = [f"{name},Mostly {colour}; sings at dawn" for name, colour in COLOURS.items()]
    project.table.write_text("\n".join(["class,description", *rows]))
    project.run(reuse=finished_parts.out)
    return project


@pytest.fixture
def copied(described, tmp_path):
    project = type(described)(shutil.copytree(described.home, tmp_path / "project"), described.settings)
    project.run()
    return project


def test_a_class_is_known_by_its_description_alone(described):
    run = open_run(described.out)
    assert set(run.metrics["validation"].values()) == {None}
    for name, colour in COLOURS.items():
        label = run.names.index(name)
        matched, unmatched = run.description_matches[label]
        assert run.attribute_weights[label].argmax() in matched.on
        assert {run.model_names.trait_words[attribute] for attribute in matched.on} == {colour}
        assert (unmatched.phrase, unmatched.on) == ("sings at dawn", [])
    assert vgse.compare(described.out, models="prototype")["harmonic"][0] == pytest.approx(run.metrics["harmonic"])


def test_adding_a_described_class_retunes_nothing(copied, caplog):
    run = vgse.load(copied.out)
    with pytest.raises(vgse.InputError, match=r"'wug' matches no attribute.* such as .*blue"):
        run.add("wug", description="Sings at dawn")
    rebuilt = copied.rebuilt_by(lambda: run.add("wug", description="Ivory all over, with a red crown"))
    assert re.search(r"match no attribute: .*'a red crown'.* parts have no names", caplog.text)
    assert rebuilt.isdisjoint({"cluster", "relations", "validation"})
    stored = open_run(copied.out)
    assert stored.model_names.trait_words[stored.attribute_weights[-1].argmax()] == "white"


def test_the_attribute_classifier_is_the_sum_that_it_shows(copied):
    made = copied.run(settings={"train.model": "attributes", "train.per_class": 3})
    run, picture = open_run(copied.out), next((copied.images / "class_01").iterdir())
    weights = run.attribute_weights
    assert weights.min() == 0
    assert np.count_nonzero(weights, axis=1).max() == 3
    logits = weights @ np.sqrt(made.attributes(picture).to_numpy()[0]) + run.scorer.linear.bias
    chances = made.predict(picture, top=len(logits)).set_index("class")["probability"]
    np.testing.assert_allclose(chances[run.names], softmax(logits), atol=1e-4)

    controls = made.metrics["controls"]
    assert list(controls) == list(made.evaluate(copied.images)["controls"])
    assert controls["attributes"]["zsl_top1"] > 90
    assert "random directions" in metrics_table(made.metrics)


def test_the_attribute_classifier_needs_a_run_with_parts(project):
    with pytest.raises(vgse.InputError, match=r"need extract\.mode=object"):
        project.run(settings={"train.model": "attributes"})
    with pytest.raises(vgse.InputError, match="is trained in a run"):
        vgse.compare(project.out, models="attributes")


def test_a_rename_reaches_the_table_of_images_and_retrains_nothing(copied):
    renew_rename_file(open_run(copied.out))
    assert not copied.rebuilt_by(copied.run)
    (copied.out / "names.csv").write_text((copied.out / "names.csv").read_text().replace("a1,,", "a1,ruby bib,"))
    assert copied.rebuilt_by(copied.run) == {"embed"}
    headings = pd.read_csv(copied.out / "embed" / "image_attributes.csv").columns
    assert list(headings[1:3]) == [f"a0 {open_run(copied.out).model_names.attributes[0]}", "a1 ruby bib"]


def test_a_made_up_name_is_told_from_a_known_one(monkeypatch):
    known = ["emu", "yak", "bee", "okapi"]

    def encode(model, texts, *_):
        """Each known word has an axis. Any other text lies near one more."""
        noise = [np.random.default_rng(list(text.encode())).normal(0, 0.005, 50) for text in texts]
        return unit_rows(np.c_[[[word in text for word in known] for text in texts], np.full(len(texts), 0.2), noise])

    for module in (prompts, sources):
        monkeypatch.setattr(module, "encode_texts", encode)
    classes = sources.Classes([*known, "wuggle", "class_07"], [True] * 3 + [False] * 3, {"wuggle": "like a yak"})
    assert prompts.unknown_names("model", classes, "a {}.", "cpu") == ["wuggle", "class_07"]
