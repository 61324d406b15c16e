"""Finding and pinning weights, against a stand-in for Hugging Face that answers in this process."""

import functools
import hashlib
import shutil
import subprocess
import sys

import httpx2
import huggingface_hub
import numpy as np
import pytest
import timm
from safetensors.torch import save_file

from vgse.encoders.pretrained import model_folder, model_revision
from vgse.encoders.runtime import load_backbone
from vgse.encoders.spec import BackboneSpec
from vgse.encoders.text import encode_texts
from vgse.errors import InputError

NAME, FIRST, SECOND = "maker/model", "1" * 40, "2" * 40


class Hub:
    """Serves a folder for each commit. The last is the main branch. With a `failure`, every request raises it."""

    def __init__(self, cache):
        self.cache, self.commits, self.failure, self.requests = cache, {}, None, 0

    def answer(self, request):
        self.requests += 1
        if self.failure:
            raise self.failure
        parts = request.url.path.split("/")
        if "revision" in parts:
            return httpx2.Response(200, json={"id": NAME, "sha": list(self.commits)[-1]})
        commit = next((part for part in parts if part in self.commits), None)
        if not commit:
            return httpx2.Response(404, headers={"X-Error-Code": "RevisionNotFound"})
        files = {path.name: path.read_bytes() for path in self.commits[commit].iterdir()}
        keys = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if "tree" in parts:
            listing = [{"type": "file", "path": name, "size": len(files[name]), "oid": keys[name]} for name in files]
            return httpx2.Response(200, json=listing)
        return httpx2.Response(
            200, headers={"X-Repo-Commit": commit, "ETag": keys[parts[-1]]}, content=files[parts[-1]]
        )


@pytest.fixture
def hub(tmp_path, monkeypatch, save_bert):
    hub = Hub(tmp_path / "hub")
    hub.commits[FIRST] = save_bert(tmp_path / "first")
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    new_client = functools.partial(httpx2.Client, transport=httpx2.MockTransport(hub.answer))
    monkeypatch.setattr("huggingface_hub.utils._http._GLOBAL_CLIENT_FACTORY", new_client)
    monkeypatch.setattr("huggingface_hub.utils._http._GLOBAL_CLIENT", None)
    return hub


def test_a_whole_cache_needs_no_network(hub):
    folder = model_folder(NAME)
    hub.requests = 0
    assert (model_folder(NAME), hub.requests) == (folder, 0)


@pytest.mark.parametrize("keeps_listing", [True, False])
def test_a_half_filled_cache_is_refused_offline_and_completed_online(hub, keeps_listing):
    huggingface_hub.snapshot_download(NAME, allow_patterns=["model.safetensors", "config.json"])
    if not keeps_listing:
        shutil.rmtree(next(hub.cache.glob("*/trees")))
    hub.failure = httpx2.ProxyError("403 Forbidden")
    with pytest.raises(InputError, match=r"not wholly cached|tokenizer's files"):
        encode_texts(NAME, ["bird", "fish"])
    hub.failure = None
    assert not np.allclose(*encode_texts(NAME, ["bird", "fish"]))


@pytest.mark.parametrize("failure", [httpx2.ProxyError("403 Forbidden"), httpx2.ConnectError("no route")])
def test_a_failed_download_names_its_cause(hub, failure):
    hub.failure = failure
    with pytest.raises(InputError, match=f"{type(failure).__name__}: {failure}"):
        model_folder(NAME)


def test_a_repository_without_safetensors_is_named_as_such(hub):
    (hub.commits[FIRST] / "model.safetensors").rename(hub.commits[FIRST] / "pytorch_model.bin")
    for _ in range(2):
        with pytest.raises(InputError, match=r"repository has no model\.safetensors"):
            model_folder(NAME)
    assert not list(hub.cache.rglob("*.bin"))


def test_a_revision_keeps_its_weights_after_the_hub_moves_on(hub, tmp_path, save_bert):
    revision, before = model_revision(NAME), encode_texts(NAME, ["bird"])
    hub.commits[SECOND] = save_bert(tmp_path / "second", seed=1)
    huggingface_hub.snapshot_download(NAME)
    assert model_revision(NAME).endswith(SECOND)
    assert not np.allclose(encode_texts(NAME, ["bird"]), before)

    for cache in (hub.cache, tmp_path / "cache"):  # As on another machine.
        shutil.rmtree(cache)
    np.testing.assert_array_equal(encode_texts(NAME, ["bird"], revision=revision), before)

    shutil.rmtree(hub.cache)
    first = hub.commits.pop(FIRST)
    with pytest.raises(InputError, match=f"weights that this run was made with.*tree/{FIRST}") as refusal:
        encode_texts(NAME, ["bird"], revision=revision)
    shutil.copytree(first, str(refusal.value).rpartition(" in ")[2])
    np.testing.assert_array_equal(encode_texts(NAME, ["bird"], revision=revision), before)


def test_a_pinned_backbone_needs_no_torch_once_converted_and_refuses_other_weights(tmp_path, monkeypatch):
    name = "test_resnet.r160_in1k"
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    weights = tmp_path / "models" / "timm" / name / "model.safetensors"
    weights.parent.mkdir(parents=True)
    save_file(timm.create_model(name).state_dict(), weights)
    spec = BackboneSpec(name, precision="float32", revision=model_revision(name))
    graph = load_backbone(spec).folder
    script = f"""
import sys
from vgse.encoders.pretrained import BackboneSpec, model_revision
from vgse.encoders.runtime import load_backbone
assert model_revision({name!r}) == {spec.revision!r} and load_backbone({spec!r}).info.size
assert not {{"torch", "huggingface_hub"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

    save_file(timm.create_model(name).state_dict(), weights)
    assert load_backbone(BackboneSpec(name, precision="float32", revision=model_revision(name))).folder != graph
    shutil.rmtree(graph)
    with pytest.raises(InputError, match="weights that this run was made with"):
        load_backbone(spec)
