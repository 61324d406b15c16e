"""Runs that earlier releases stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import vgse
from vgse.data.layouts.listing import ImageRecord
from vgse.files import fingerprint
from vgse.pipeline import runner
from vgse.pipeline.summary import status
from vgse.settings import Settings, flatten
from vgse.shards import Shards
from vgse.store.folder import RunFolder
from vgse.store.index import Index
from vgse.store.migrations import ADDED_SETTINGS, FORMAT_VERSION, migrate_record

STORED = Path(__file__).parents[1] / "stored"
FORMATS = sorted(STORED.glob("format-*"))


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole_and_is_not_written_to(folder, tmp_path):
    before, run = files_of(folder), vgse.load(folder / "run")
    expected = json.loads((folder / "expected.json").read_text())
    assert run.metrics == expected["metrics"]
    assert run.predict(folder / "picture.jpg")["class"][0] == expected["class"]
    run.export(tmp_path / "new.npz")
    with np.load(tmp_path / "new.npz") as new, np.load(folder / "export.npz") as old:
        assert new["names"].tolist() == old["names"].tolist()
        np.testing.assert_allclose(new["embeddings"], old["embeddings"], atol=1e-6)
    assert "features of" in run.export(tmp_path / "xlsa", "xlsa17")
    assert "stale" not in status(folder / "run")
    assert files_of(folder) == before


def test_a_format_1_run_is_added_to_and_retrained_without_its_images(tmp_path, drawings):
    path, picture = shutil.copytree(STORED / "format-1" / "run", tmp_path / "run"), STORED / "format-1" / "picture.jpg"
    kept = {file: file.read_bytes() for step in ("cluster", "validation") for file in (path / step).iterdir()}
    runner.resume(path, "evaluate", runner.Options(flags={"knowledge": drawings.parent / "attributes.csv"}))
    run = vgse.load(path)
    run.add("green_plain_star")
    assert len(run.predict(picture, top=9)) == 6
    assert {file: file.read_bytes() for file in kept} == kept
    assert json.loads((path / "manifest.json").read_text())["format_version"] == FORMAT_VERSION

    runner.resume(path, "evaluate", runner.Options(flags={"train.model": "prototype"}))
    assert "train     done     prototype" in status(path)
    assert vgse.load(path).predict(picture, top=9)["probability"].sum() == pytest.approx(1)


def test_the_default_settings_do_not_replace_a_format_1_run_unasked(tmp_path, drawings):
    path = shutil.copytree(STORED / "format-1" / "run", tmp_path / "run")
    before, options = vgse.load(path).metrics, {"knowledge": drawings.parent / "attributes.csv", "until": "segment"}
    for name in vgse.load(path).seen.index:
        shutil.copytree(drawings / name, tmp_path / "images" / name, ignore=shutil.ignore_patterns("0*"))
    with pytest.raises(vgse.InputError, match=r"(?s)--config resnet.*--discard"):
        vgse.run(tmp_path / "images", path, **options)
    with pytest.raises(vgse.InputError, match="other data"):
        vgse.demo(path)
    assert vgse.load(path).metrics == before
    assert vgse.run(tmp_path / "images", path, discard=True, **options).settings["extract"]["mode"] == "object"


def test_every_setting_that_format_1_lacks_has_its_earlier_meaning():
    stored = flatten(json.loads((STORED / "format-1" / "run" / "settings.json").read_text()))
    assert flatten(Settings().model_dump()).keys() - stored.keys() == ADDED_SETTINGS.keys()
    assert flatten(vgse.load(STORED / "format-1" / "run").settings) == stored | ADDED_SETTINGS


def test_the_keys_that_shards_lack_are_found_without_numpy(tmp_path):
    keys = [fingerprint(number) for number in range(300)]
    index = Index("", None, None, images=[ImageRecord("", -1, "train")] * 300, keys=keys)
    shards = Shards(tmp_path / "shards" / "some")
    for part in (keys[:1], keys[20:276]):
        shards.add(part, values=np.zeros(len(part)))
    assert RunFolder(tmp_path).unstored("some", index) == {*keys[1:20], *keys[276:]}


@pytest.mark.parametrize(("broken", "unreadable"), [(2, ["a", "b"]), (1, []), (0, [])])
def test_format_1s_broken_images_are_told_from_deleted_shards(broken, unreadable):
    def stored(step):
        record = json.loads((STORED / "format-1" / "run" / step / "step.json").read_text())
        return record | {"summary": record["summary"] | {"broken": broken}}

    for step in ("segment", "extract"):
        assert migrate_record(step, stored, lambda: {"b", "a"}).unreadable == unreadable
