import io
import json
from pathlib import Path

import pandas as pd
import pytest

import vgse
from vgse.settings import RECIPE_FOLDERS, Settings, flatten, resolve


def test_results_go_to_stdout(project, command):
    result = command(*project.arguments())
    lines = result.stdout.splitlines()
    assert "Unseen classes (2): 'blue_plain_circle', 'red_striped_star'" in result.stderr
    assert lines[0].split() == ["T1", "U", "S", "H", "AUSUC"]
    assert float(lines[1].split()[1]) == pytest.approx(vgse.load(project.out).metrics["zsl_top1"], abs=0.05)
    assert lines[-1].endswith("index.html")


def test_predict_prints_the_apis_rows(finished, command):
    folder = finished.images / "blue_plain_circle"
    expected = vgse.load(finished.out).predict(folder, top=2)
    as_json = json.loads(command("predict", finished.out, folder, "--top", 2, "--format", "json").stdout)
    as_csv = command("predict", finished.out, folder, "--top", 2, "--format", "csv").stdout
    pd.testing.assert_frame_equal(pd.DataFrame(as_json), expected)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(as_csv)), expected)


def test_quick_commands_import_nothing_heavy(project, command):
    picture = project.images / "blue_plain_circle" / "00.jpg"
    for arguments, heavy in [
        (["--help"], "numpy"),
        (["status", project.out], "numpy"),
        ([*project.arguments(), "--until", "evaluate"], "numpy"),
        (["predict", project.out, picture, "--device", "cpu"], "torch"),
    ]:
        imports = command(*arguments, python=("-X", "importtime", "-m", "vgse")).stderr
        assert heavy not in {line.rpartition("|")[2].strip() for line in imports.splitlines()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere"], "nowhere: no such file"),
        (["run", "{images}", "--set", "attributes"], "STAGE.KEY=VALUE"),
        (["run", "{images}", "--config", "papr"], "paper"),
        (["run", "{images}", "--until", "embedd"], "Did you mean 'embed'"),
        (["status", "{images}"], "not a vgse run"),
        (["predict", "{out}", "{table}"], "attributes.csv: not an image"),
        (["export", "{out}", "--to", "{table}"], "attributes.csv"),
        (["extract", "{out}", "--knowledge", "typo.csv"], "typo.csv: no such file"),
        (["add", "{out}", "Red Plain Circle"], "already has"),
    ],
)
def test_bad_input_exits_2_with_its_cause(finished, command, arguments, message):
    result = command(*(argument.format(**vars(finished)) for argument in arguments), code=2)
    assert message in result.stderr
    assert len(result.stderr.splitlines()) <= 2
    assert not result.stdout


def test_a_tables_columns_can_be_named(finished, command, tmp_path):
    files = sorted(finished.images.glob("*/*.jpg"))
    rows = [f"{file},{file.parent.name},{number % 2},{file.stem}" for number, file in enumerate(files)]
    (tmp_path / "list.csv").write_text("\n".join(["path,kind,label,batch", *rows]))
    flags = "--class-column", "kind", "--group-column", "batch", "--split-column", "none"
    command("segment", tmp_path / "list.csv", "--out", tmp_path / "run", "--knowledge", finished.table, *flags)
    table = pd.read_parquet(tmp_path / "run" / "segment" / "images.parquet")
    assert (table["label"].nunique(), table["split"].nunique()) == (9, 2)
    assert table.groupby("group")["split"].nunique().tolist() == [1] * 6


def test_ctrl_c_exits_130(finished, command):
    script = """
import vgse.cli, vgse.pipeline.summary
def interrupted(path): raise KeyboardInterrupt
vgse.pipeline.summary.status = interrupted
vgse.cli.main()
"""
    command("status", finished.out, code=130, python=("-c", script))


def test_flags_beat_later_recipes_which_beat_earlier_ones(tmp_path):
    (tmp_path / "words.txt").touch()
    (tmp_path / "mine.toml").write_text('knowledge = "words.txt"\n[embed]\nrelation = "wavg"\npower = 0.7')
    settings = resolve(Settings(), ["paper", tmp_path / "mine.toml"], {"embed.power": "0.6"})
    assert (settings.extract.mode, settings.embed.relation, settings.embed.power) == ("crops", "wavg", 0.6)
    assert settings.knowledge == [str(tmp_path / "words.txt")]


@pytest.mark.parametrize("recipe", [path.stem for folder in RECIPE_FOLDERS for path in folder.glob("*.toml")])
def test_each_shipped_recipe_changes_something(recipe):
    assert resolve(Settings(), [recipe], {}) != Settings()


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert [key for key in flatten(Settings().model_dump()) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    "flags",
    [
        {"extract.mode": "pool"},
        {"extract.mode": "crops", "cluster.attributes": 400},
        {"extract.backbone": "resnet18.a1_in1k"},
        {"extract.backbone": "own.pth", "extract.architecture": "resnet101"},
        {"extract.backbone": "google/siglip-base-patch16-224"},
        {"extract.backbone": "module:0123"},
        {"extract.layer": "layer3"},
        {"segment.grid": 8},
    ],
)
def test_settings_that_do_not_suit_parts_bring_the_other_defaults_of_patches(flags):
    settings = resolve(Settings(), [], flags)
    assert settings == resolve(Settings(), ["resnet"], flags)
    assert flags.items() <= flatten(settings.model_dump()).items()
    assert settings.segment.grid == flags.get("segment.grid", 3)


@pytest.mark.parametrize(
    "flags",
    [
        {"cluster.attributes": 100, "segment.grid": 12, "extract.layer": "blocks.8"},
        {"extract.backbone": "vit_base_patch14_reg4_dinov2.lvd142m"},
        {"extract.backbone": "own.pth", "extract.architecture": "vit_small_patch14_dinov2"},
        {"extract.backbone": "resnet18.a1_in1k", "extract.mode": "object"},
    ],
)
def test_other_settings_change_nothing_but_themselves(flags):
    assert flatten(resolve(Settings(), [], flags).model_dump()) == flatten(Settings().model_dump()) | flags


def test_a_change_of_mode_keeps_what_the_user_chose(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "cub"\n[cluster]\nattributes = 100')
    patches = resolve(Settings(), [tmp_path / "mine.toml", "siglip"], {})
    assert (patches.cluster.attributes, patches.segment.grid, "bird" in patches.embed.prompt) == (100, 3, True)
    parts = resolve(patches, [], {"extract.mode": "object"})
    assert (parts.cluster.attributes, parts.segment.grid, parts.extract.backbone) == (100, 14, patches.extract.backbone)
