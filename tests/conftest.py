import os
from pathlib import Path

import pytest
from hypothesis import settings
from shapes import draw_shapes

import vgse
from vgse.encoders.pretrained import model_revision
from vgse.settings import Extract

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which is not part of the project."""
    folder = Path(os.environ.get("VGSE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set VGSE_TEST_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """An empty cache, so that the backbone's conversion is tested too. VGSE_TEST_CACHE names one to keep instead."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VGSE_CACHE", os.environ.get("VGSE_TEST_CACHE") or str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def drawings(tmp_path_factory):
    """Class folders of scattered shapes, with `attributes.csv` beside it. Tests must not change it."""
    return draw_shapes(tmp_path_factory.mktemp("drawings"))


@pytest.fixture(scope="session")
def needs_model(cache):
    """Skips the test unless a pretrained model can be had. Only ResNet-18 is taken for granted."""

    def check(name):
        try:
            model_revision(name)
        except vgse.InputError as error:
            pytest.skip(str(error))

    return check


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory, needs_model):
    """The finished demo. Tests must not change it."""
    needs_model(Extract().backbone)
    return vgse.demo(tmp_path_factory.mktemp("runs") / "demo", set={"report.names": False}, progress=False)


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    """The settings of a run with parts whose backbone is a tiny transformer with random weights."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    weights, file = (
        timm.create_model("test_vit", num_classes=0).state_dict(),
        tmp_path_factory.mktemp("vit") / "vit.safetensors",
    )
    weights["blocks.5.attn.qkv.weight"] *= 20  # Sharp attention, so that it picks out an object.
    save_file(weights, file)
    return {
        "extract.backbone": str(file),
        "extract.architecture": "test_vit",
        "extract.mode": "object",
        "extract.precision": "float32",
    }
