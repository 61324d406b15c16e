"""What can be checked of the GPU path without a GPU."""

import logging

import numpy as np
import pytest
import torch
from torch import nn

from vgse import devices
from vgse.encoders.runtime import OnnxBackbone, TorchBackbone
from vgse.encoders.spec import BackboneSpec
from vgse.encoders.trunks import Trunk, load_model, module_name, move_to_device
from vgse.errors import InputError
from vgse.regions.watershed import MASK_SIZE

pick_device = devices.pick_device.__wrapped__
WHITE = np.full((1, 32, 32, 3), 255, np.uint8), np.zeros((1, MASK_SIZE, MASK_SIZE), np.uint8)


@pytest.fixture
def listed_gpu(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "vgse")
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def test_a_gpu_without_kernels_is_passed_over_or_refused(listed_gpu, monkeypatch, caplog):
    def fail(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch, "ones", fail)
    assert pick_device("auto") == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(InputError, match="no kernel image"):
        pick_device("cuda")


def test_a_gpu_that_works_is_chosen_and_named(listed_gpu, monkeypatch, caplog):
    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.zeros(shape))
    assert pick_device("auto") == "cuda:0"
    assert "cuda:0" in caplog.text
    with pytest.raises(InputError, match="no such CUDA device"):
        pick_device("cuda:1")


class LooseTensors(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale, self.shifts = torch.ones(3, 1, 1), {"colour": [torch.ones(3, 1, 1)]}

    def forward(self, images):
        return nn.functional.avg_pool2d(images * self.scale + self.shifts["colour"][0], 4) + torch.ones(3, 1, 1)


def spec_of(module):
    return BackboneSpec(module_name(module), size=32)


def test_tensors_outside_a_modules_parameters_follow_it_to_another_device():
    module = LooseTensors()
    trunk = Trunk(load_model(spec_of(module), module))
    move_to_device(trunk, "meta")
    assert trunk(torch.empty(1, 3, 32, 32, device="meta"))[0].shape == (1, 8, 8, 3)
    assert module.scale.is_cpu


def test_features_that_overflow_in_float16_are_made_again_in_float32():
    module = nn.AvgPool2d(4)
    backbone = TorchBackbone(spec_of(module), "cpu", module)
    expected, network = backbone(*WHITE)[0], backbone._network
    network.trunk.model.register_forward_hook(  # Stands for autocast, which is only used on a GPU.
        lambda module, inputs, output: (1e5 * output).to(torch.float16 if network.half_precision else torch.float32)
    )
    np.testing.assert_allclose(backbone(*WHITE)[0], expected, atol=1e-3)
    assert not network.half_precision


class FailsOnWhite(nn.Module):
    def forward(self, images):
        return (0.99999 - nn.functional.avg_pool2d(images, 16)[:, 1:2]).log()


def test_features_that_are_not_finite_in_any_type_are_refused(tmp_path, monkeypatch):
    module = FailsOnWhite()
    loaded = load_model(spec_of(module), module)
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path))
    monkeypatch.setattr("vgse.encoders.network.load_model", lambda *_: loaded)
    for backbone in (TorchBackbone(BackboneSpec("log"), "cpu"), OnnxBackbone(BackboneSpec("log", precision="float32"))):
        with pytest.raises(InputError, match="not finite"):
            backbone(*WHITE)
