import itertools
import json
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat

import vgse
from vgse.api.comparison import compare
from vgse.encoders.phog import phog, phog_features
from vgse.errors import InputError
from vgse.models.classical.eszsl import Eszsl
from vgse.models.classical.sje import Sje

PLUG_IN = """
from vgse.models.classical.eszsl import Eszsl

class Mine(Eszsl):
    pass

class Broken(Eszsl):
    def decision_function(self, features):
        raise RuntimeError("out of luck")
"""


@pytest.fixture
def planted():
    rng = np.random.default_rng(0)
    classes, labels = rng.normal(size=(16, 5)), np.repeat(np.arange(16), 15)
    features = classes[labels] @ rng.normal(size=(5, 12)) + rng.normal(size=(240, 12))
    return features, labels, classes, np.arange(240) % 3 > 0


@pytest.fixture
def xlsa(tmp_path, planted):
    features, labels, classes, for_training = planted
    seen = labels >= 4
    sides = {"trainval_loc": seen & for_training, "test_seen_loc": seen & ~for_training, "test_unseen_loc": ~seen}
    savemat(
        tmp_path / "att_splits.mat", {"att": classes.T} | {key: np.flatnonzero(rows) + 1 for key, rows in sides.items()}
    )
    savemat(tmp_path / "res101.mat", {"features": features.T, "labels": labels + 1})
    savemat(tmp_path / "noise.mat", {"features": np.random.default_rng(1).normal(size=(12, 240)), "labels": labels + 1})
    return tmp_path


@pytest.fixture
def relative(planted):
    features, labels, classes, for_training = planted
    ordering = classes.argsort(axis=0).argsort(axis=0).T + 1
    return {
        "feat": features,
        "class_labels": labels + 1,
        "relative_ordering": ordering,
        "used_for_training": for_training,
    }


def test_an_xlsa17_folder_gives_a_row_a_model(xlsa):
    table = compare(xlsa, models="eszsl, sae")
    rows = json.loads(table.to_json(orient="records"))
    assert [row["model"] for row in rows] == ["eszsl", "sae"]
    assert list(rows[0])[:6] == ["model", "zsl_top1", "unseen", "seen", "harmonic", "ausuc"]
    assert all(row["zsl_top1"] > 70 and row["seconds"] > 0 and row["error"] is None for row in rows)


def test_features_names_the_file(xlsa):
    scores = {compare(xlsa, name, ["eszsl"]).zsl_top1[0] for name in ("noise", "noise.mat", xlsa / "noise.mat")}
    assert len(scores) == 1
    assert scores.pop() < 45


def test_a_user_s_models_plug_in_and_a_failure_keeps_the_other_rows(xlsa, monkeypatch):
    (xlsa / "my_zero_shot.py").write_text(PLUG_IN)
    monkeypatch.chdir(xlsa)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    table = compare(".", models=["my_zero_shot:Broken", "my_zero_shot:Mine", Eszsl(), "eszsl"])
    assert table.error[0] == "RuntimeError: out of luck"
    assert np.isnan(table.zsl_top1[0])
    assert table.zsl_top1[1] == table.zsl_top1[2] == table.zsl_top1[3] > 70
    assert compare(".", models={"stiff": Eszsl(class_penalty=99)}).model.tolist() == ["stiff"]


def test_repeats_give_the_mean_and_spread_of_single_runs(xlsa):
    singles = [compare(xlsa, models=[Sje(steps=20)], seed=seed).harmonic[0] for seed in (3, 4, 5)]
    row = compare(xlsa, models=[Sje(steps=20)], seed=3, seeds=3).iloc[0]
    assert (row.harmonic, row.harmonic_std, row.repeats) == pytest.approx(
        (np.mean(singles), np.std(singles, ddof=1), 3)
    )
    assert row.harmonic_std > 0


def test_train_settings_and_the_device_reach_the_generators_only(xlsa):
    flags = {"train.steps": 3, "device": "cpu"}
    table = compare(xlsa, models="sdgzsl,sje", options={"flags": flags})
    assert table.settings[0]["steps"] <= 3
    assert table.harmonic[1] == compare(xlsa, models="sje").harmonic[0]
    assert compare(xlsa, options={"flags": {"train.model": "prototype"}}).model.tolist() == ["prototype"]


def test_a_relative_attributes_file_is_compared_over_class_splits(tmp_path, relative):
    savemat(tmp_path / "data.mat", relative)
    row = compare(tmp_path / "data.mat", models=["eszsl"], class_splits=4).iloc[0]
    assert row.zsl_top1 > 80
    assert (row.repeats, row.harmonic_std > 0) == (4, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"feat": None}, "has no 'feat'"),
        ({"feat": np.full((240, 3), np.nan)}, "finite"),
        ({"feat": np.ones((9, 3))}, "one value for each row"),
        ({"class_labels": np.zeros(240)}, "count from 1"),
        ({"used_for_training": np.arange(240) < 30}, "seen classes"),
    ],
)
def test_a_bad_relative_attributes_file_is_named_with_its_fault(tmp_path, relative, change, message):
    savemat(tmp_path / "data.mat", {key: value for key, value in (relative | change).items() if value is not None})
    with pytest.raises(InputError, match=rf"data\.mat.*{message}"):
        compare(tmp_path / "data.mat", models=["eszsl"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": "bow.mat"}, "bow.mat: no such feature file.*noise.mat, res101.mat"),
        ({"models": "eszl"}, "Did you mean 'eszsl'"),
        ({"models": ""}, "No model"),
        ({"models": [Eszsl]}, "instance"),
        ({"seeds": 0}, "at least 1"),
        ({"embeddings": ["knowledge"]}, "run only"),
        ({"options": {"flags": {"cluster.attributes": 9}}}, "run only"),
        ({"options": {"flags": {"device": "cuda:99"}}}, "no such CUDA device"),
        ({"embeddings": ["words"]}, "'discovered', 'knowledge'"),
    ],
)
def test_bad_arguments_are_input_errors(xlsa, arguments, message):
    with pytest.raises(InputError, match=message):
        compare(xlsa, **{"models": "eszsl"} | arguments)


@pytest.mark.parametrize(
    ("labels", "message"), [(np.ones(9), "not those of"), (np.arange(240) % 16 + 1, "trainval_loc")]
)
def test_features_of_another_data_set_are_refused(xlsa, labels, message):
    savemat(xlsa / "res101.mat", {"features": np.ones((3, len(labels))), "labels": labels})
    with pytest.raises(InputError, match=rf"res101\.mat.*{message}"):
        compare(xlsa, models="eszsl")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run on noisy colour swatches, whose knowledge is each class's colour."""
    folder, rng = tmp_path_factory.mktemp("swatches"), np.random.default_rng(0)
    colours = {f"c{r}_{g}_{b}": (r, g, b) for r, g, b in itertools.product([60, 130, 200], [60, 200], [60, 200])}
    for (name, colour), number in itertools.product(colours.items(), range(8)):
        (folder / "images" / name).mkdir(parents=True, exist_ok=True)
        blots = Image.fromarray((colour + rng.integers(-50, 50, (8, 8, 3))).astype(np.uint8))
        blots.resize((64, 64)).save(folder / "images" / name / f"{number}.png")
    (folder / "colours.csv").write_text(
        "class,r,g,b\n" + "".join(f"{n},{r},{g},{b}\n" for n, (r, g, b) in colours.items())
    )
    torch.manual_seed(0)
    vgse.run(
        folder / "images",
        folder / "run",
        unseen=["c130_60_200", "c130_200_60", "c60_200_200"],
        knowledge=folder / "colours.csv",
        backbone=torch.nn.Sequential(torch.nn.AvgPool2d(16), torch.nn.Conv2d(3, 16, 1), torch.nn.ReLU()),
        set={"cluster.attributes": 12, "cluster.steps": 20},
        until="embed",
        progress=False,
    )
    return folder / "run"


def test_a_run_sets_discovered_embeddings_beside_its_knowledge(run):
    table = compare(run, models="eszsl", embeddings=["discovered", "knowledge"])
    assert table.embedding.tolist() == ["discovered", "knowledge"]
    assert table.zsl_top1.min() > 60
    assert table.validation_harmonic[0] != table.validation_harmonic[1]


def test_phog_replaces_a_run_s_features(run):
    assert compare(run, "phog", "eszsl").zsl_top1[0] < 60  # Edges say nothing of colour.
    with pytest.raises(InputError, match="only be 'phog'"):
        compare(run, "bow.mat", "eszsl")


def test_phog_puts_an_edge_in_its_orientation_and_cells():
    pixels = np.zeros((200, 300, 3), np.uint8)
    pixels[:, :110] = 255
    upright, lying = phog_features([pixels, pixels.transpose(1, 0, 2)]).reshape(2, 21, 12)
    assert upright[0, 0] == lying[0, 6] == pytest.approx(1 / 3)
    assert np.flatnonzero(upright[5:, 0]).tolist() == [1, 5, 9, 13]
    assert np.flatnonzero(lying[5:, 6]).tolist() == [4, 5, 6, 7]
    assert not phog(Image.new("RGB", (9, 9), "grey")).any()


def test_eszsl_on_animals_with_attributes(real_data):
    assert compare(real_data / "awa1", "bow.mat", "eszsl").zsl_top1[0] > 36.5
