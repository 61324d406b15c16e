import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.io import loadmat

import vgse
from vgse.atlas import naming
from vgse.atlas.part_sample import sample_of
from vgse.atlas.renames import clustering_id, read_renames
from vgse.atlas.shown_photos import ShownPhotos
from vgse.attributes.judge import JUDGE
from vgse.store.reader import open_run


def test_the_page_agrees_with_the_api(awkward_run, report):
    data, best = report(awkward_run), awkward_run.attribute_table.index[0]
    typical = data["attributes"][int(best[1:])]["typical"]
    photos = [data["photos"][str(patch["photo"])] for patch in typical]
    paths = [Path(open_run(awkward_run.path).index.root, photo["path"]) for photo in photos]
    assert len(set(paths)) == len(paths) == 8
    for patch, photo, regions in zip(typical, photos, awkward_run.regions(paths), strict=True):
        corners = np.reshape(photo["outlines"][str(patch["region"])][0], (-1, 2))
        x, y = corners.mean(axis=0) / data["steps"] * len(regions.mask)
        middles = [np.argwhere(regions.mask == region).mean(axis=0) for region in range(9)]
        outlined = np.linalg.norm(np.array(middles) - (y, x), axis=1).argmin()
        assert f"a{regions.assignments[outlined].argmax()}" == best


def test_the_results_agree_with_the_metrics(either_run, report):
    scores = pd.DataFrame(report(either_run)["results"]["accuracy"])
    unseen = scores[~either_run.seen.to_numpy()[scores["label"]]]
    assert 100 * (unseen["right"] / unseen["images"]).mean() == pytest.approx(either_run.metrics["unseen"])


def test_a_class_added_with_examples_is_not_said_to_be_built_from_others(awkward_run, drawings, report, tmp_path):
    run = vgse.load(shutil.copytree(awkward_run.path, tmp_path / "run"))
    run.add("new", examples=sorted((drawings / "red_plain_star").iterdir())[:2])
    *_, unseen, added = report(run)["classes"]
    assert (added["name"], added["examples"], added["mix"]) == ("new", 2, [])
    assert unseen["mix"]


def test_renames_apply_to_their_own_clustering_only(flat_run, report):
    renames, page = flat_run.path / "names.csv", flat_run.path / "report" / "index.html"
    written = renames.read_text().replace("a3,,", 'a3,"Stars, <all>",')
    renames.write_text(written)
    assert [report(flat_run)["attributes"][3][key] for key in ("name", "named_by")] == ["Stars, <all>", "user"]

    made = page.stat().st_mtime_ns
    report(flat_run)
    assert page.stat().st_mtime_ns == made

    assert report(flat_run, seed=1)["attributes"][3]["name"] == "a3"
    assert (flat_run.path / "names-earlier-1.csv").read_text() == written
    made = page.stat().st_mtime_ns
    report(flat_run)
    assert page.stat().st_mtime_ns == made

    renames.write_text(written)
    assert report(flat_run)["attributes"][3]["name"] == "a3"
    assert (flat_run.path / "names-earlier-2.csv").read_text() == written


def test_a_rename_file_of_ones_own_belongs_to_the_last_atlas(flat_run, report):
    renames = flat_run.path / "names.csv"
    for text, cause in [("a8,x", "line 1: 'a8' is no attribute"), ("a1,red, round", "line 1: expected")]:
        renames.write_text(text)
        with pytest.raises(vgse.InputError, match=f"names.csv, {cause}"):
            report(flat_run)
    renames.write_text("\n")
    assert report(flat_run)["attributes"][2]["name"] == "a2"
    renames.write_text("attribute,name\n2,mine\n")
    assert report(flat_run)["attributes"][2]["name"] == "mine"
    assert report(flat_run, seed=1)["attributes"][2]["name"] == "a2"
    assert "mine" in (flat_run.path / "names-earlier-1.csv").read_text()


def test_each_row_of_the_rename_file_is_applied_or_named(flat_run):
    run, renames = open_run(flat_run.path), flat_run.path / "names.csv"
    now, other = clustering_id(run), "c0123456789"
    for text, names in [
        (f"attribute,name,clustering\na0,,{other}\na1,wing,{now}\na2,tail", {1: "wing", 2: "tail"}),
        (f"attribute,name,clustering,notes\na0,,{now},dull\na1,wing,{now},check it", {1: "wing"}),
        (f"Notes,Attribute,Clustering,Name\nsure,a1,{now},wing", {1: "wing"}),
    ]:
        renames.write_text(text)
        assert read_renames(run) == names
    for row, cause in [
        (f"a2,tail,{other}", f"'tail' is for the clustering {other}"),
        ("a2,,tail", "'tail' is in another cell"),
        (f"a2,,{now},tail", "'tail' is in another cell"),
        (f"tail,,{now}", "'tail' is no attribute"),
        (f"a1,tail,{now}", "already named 'wing'"),
    ]:
        renames.write_text(f"attribute,name,clustering\na1,wing,{now}\n{row}")
        with pytest.raises(vgse.InputError, match=f"line 3: .*{cause}"):
            read_renames(run)


def test_a_rerun_that_fails_keeps_the_names_with_their_model(flat_run, report, monkeypatch):
    renames = flat_run.path / "names.csv"
    renames.write_text(written := renames.read_text().replace("a3,,", "a3,stars,"))
    monkeypatch.delattr("vgse.atlas.page.render")
    with pytest.raises(AttributeError):
        report(flat_run, seed=1)
    assert renames.read_text() == written
    assert read_renames(open_run(flat_run.path)) == {3: "stars"}


def test_no_absolute_path_leaves_in_the_page_or_an_export(awkward_run, tmp_path):
    stored = open_run(awkward_run.path)
    files = [Path(stored.index.root, image.path) for image in stored.index.images]
    table = pd.DataFrame({"path": files, "class": [file.parent.name for file in files]})
    table.to_csv(tmp_path / "list.csv", index=False)
    options = {"unseen": stored.index.unseen, "set": awkward_run.settings, "reuse": awkward_run.path}
    run = vgse.run(tmp_path / "list.csv", tmp_path / "run", progress=False, **options)
    run.export(tmp_path / "xlsa")
    page, home = (run.path / "report" / "index.html").read_text("utf-8"), Path(stored.index.root).parent.name
    assert '"path":"00.jpg"' in page
    assert home not in page
    assert home not in str(loadmat(tmp_path / "xlsa" / "res101.mat")["image_files"].tolist())


def test_without_siglip_attributes_keep_their_numbers(flat_run, report, monkeypatch, caplog):
    def missing(*_):
        raise vgse.InputError("this model is not cached")

    monkeypatch.setattr(naming, "encode_texts", missing)
    data = report(flat_run, **{"report.names": True})
    assert [attribute["name"] for attribute in data["attributes"]] == [f"a{number}" for number in range(8)]
    assert "keep their numbers" in caplog.text


def test_changed_images_are_left_out_and_gone_ones_are_an_error(flat_run, flat_images, report):
    first, second, third = sorted(flat_images.iterdir())[:3]
    first.unlink()
    shutil.copy(third, second)
    data = report(flat_run)
    shown = {photo["path"] for photo in data["photos"].values()}
    assert (data["missing"], len(shown), shown & {first.name, second.name}) == (2, 34, set())

    shutil.rmtree(flat_images)
    with pytest.raises(vgse.InputError, match=r"flat: the run's images are changed or gone.*old copies"):
        report(flat_run)
    assert (flat_run.path / "report" / "index.html").exists()


def test_the_photos_keep_to_their_budget(demo_run, monkeypatch):
    for name, value in {"CLASS_PHOTOS": 24, "OVERVIEW_PHOTOS": 0, "BYTES": 60_000}.items():
        monkeypatch.setattr(f"vgse.atlas.shown_photos.{name}", value)
    monkeypatch.setattr("vgse.atlas.part_sample.MOST_PICTURES", 30)
    run = open_run(demo_run.path)
    shown = ShownPhotos(run, sample_of(run, run.head), [])
    assert len(shown.photos) <= 30 + 24
    assert sum(len(photo.webp) for photo in shown.photos.values()) <= 60_000 * 4 / 3 + 200
    assert len(shown.class_photos) == 24


def test_a_vocabulary_changes_the_names_but_not_the_background(flat_run, report, monkeypatch, tmp_path):
    def stand_in(mosaics, appearance, vocabulary, device):
        return [naming.Name(vocabulary.nouns[0], is_scenery=bool(vocabulary.scenery))] * len(mosaics)

    monkeypatch.setattr(naming, "name_attributes", stand_in)
    monkeypatch.setattr("vgse.atlas.ranking.FEATURELESS", 0)
    (tmp_path / "words.txt").write_text("tusk")
    usual = pd.DataFrame(report(flat_run, **{"report.names": True})["attributes"])
    own = pd.DataFrame(report(flat_run, **{"report.vocabulary": str(tmp_path / "words.txt")})["attributes"])
    assert own["name"][:3].tolist() == ["tusk", "tusk 2", "tusk 3"]
    assert "scenery" in set(usual["background"])
    assert own["background"].equals(usual["background"])


def test_ones_own_network_gives_an_atlas_and_a_table(flat_images, tmp_path, report):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 8, stride=8), torch.nn.ReLU())
    settings = {"report.names": False, "cluster.attributes": 6, "cluster.steps": 20}
    run = vgse.run(flat_images, tmp_path / "own", backbone=network, config="resnet", set=settings, progress=False)
    assert pd.read_csv(run.path / "embed" / "image_attributes.csv", index_col=0).shape == (36, 6)
    assert len(report(run)["points"]) == 36 * 9
    table = vgse.load(run.path).attribute_table
    assert table["share"].sum() == pytest.approx(1)
    assert table["stability"].between(0, 1).all()


def test_plots_take_any_name_and_refuse_what_the_run_lacks(awkward_run, flat_run):
    for plot in (awkward_run.plot_patches("class"), awkward_run.plot_relations(), flat_run.plot_attributes(3)):
        assert plot._repr_png_().startswith(b"\x89PNG")
    assert len(awkward_run.plot_patches().axes[0].collections[0].get_offsets()) == 100
    with pytest.raises(vgse.InputError, match="coloured by attribute"):
        flat_run.plot_patches("class")
    with pytest.raises(vgse.InputError, match="has no parts"):
        flat_run.plot_parts()
    shutil.rmtree(flat_run.path / "report")
    with pytest.raises(vgse.InputError, match="vgse report"):
        vgse.load(flat_run.path).plot_patches()


def test_the_odd_patch_test_is_far_above_chance(awkward_run, needs_model):
    needs_model(JUDGE)
    table = awkward_run.odd_patch_test()
    assert table.columns.tolist() == ["attributes", "k-means"]
    assert (table.loc["odd patch, typical"] > 45).all()
