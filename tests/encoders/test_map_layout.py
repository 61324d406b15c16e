import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torch import nn

from vgse.encoders.runtime import TorchBackbone, load_backbone
from vgse.encoders.spec import BackboneSpec
from vgse.encoders.trunks import Trunk, load_model, module_name
from vgse.errors import InputError
from vgse.regions.watershed import MASK_SIZE


def tokens(maps):
    return maps.flatten(2).transpose(1, 2)


def with_extra(maps, before, after):
    whole = tokens(maps).mean(dim=1, keepdim=True)
    return torch.cat([*[whole] * before, tokens(maps), *[whole] * after], dim=1)


ARRANGEMENTS = {
    "channels first": lambda maps: maps,
    "channels last": lambda maps: maps.permute(0, 2, 3, 1),
    "columns before rows": lambda maps: maps.transpose(2, 3),
    "tokens": tokens,
    "tokens after channels": lambda maps: maps.flatten(2),
    "tokens before the batch": lambda maps: tokens(maps).transpose(0, 1),
    "tokens by column": lambda maps: tokens(maps.transpose(2, 3)),
    "class token first": lambda maps: with_extra(maps, 1, 0),
    "class token last": lambda maps: with_extra(maps, 0, 1),
    "registers": lambda maps: with_extra(maps, 5, 0),
    "queries": lambda maps: with_extra(maps, 1, 30),
    "small windows": lambda maps: tokens(maps.unfold(2, 2, 2).unfold(3, 2, 2)),
    "large windows": lambda maps: tokens(maps.unfold(2, 4, 4).unfold(3, 4, 4)),
}


class Arranged(nn.Module):
    """Makes an 8 x 8 map of a 32 px picture, and gives it in another arrangement."""

    def __init__(self, arrange, channels):
        super().__init__()
        torch.manual_seed(0)
        self.cells, self.arrange = nn.Conv2d(3, channels, 4, 4), arrange

    def forward(self, images):
        return self.arrange(self.cells(images))


def trunk_of(module):
    return Trunk(load_model(BackboneSpec(module_name(module), size=32), module))


@pytest.mark.parametrize("channels", [5, 8, 64])  # As many as the probe's pictures, the map's rows, and its cells.
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_a_modules_map_is_recovered_from_any_arrangement(arrangement, channels):
    module, images = Arranged(ARRANGEMENTS[arrangement], channels), torch.rand(2, 3, 32, 32)
    for found in trunk_of(module)(images):
        torch.testing.assert_close(found, module.cells(images).permute(0, 2, 3, 1))


def test_an_output_that_follows_no_place_is_refused():
    mixing = torch.randn(64, 64, generator=torch.Generator().manual_seed(0))
    with pytest.raises(InputError, match="follows places"):
        trunk_of(Arranged(lambda maps: mixing @ tokens(maps), 16))


def weights_file(folder, architecture, **options):
    torch.manual_seed(0)
    save_file(timm.create_model(architecture, num_classes=3).state_dict(), folder / "own.safetensors")
    return BackboneSpec(str(folder / "own.safetensors"), architecture, precision="float32", **options)


@pytest.mark.parametrize(
    "architecture", ["xcit_nano_12_p16_224", "cait_xxs24_224", "deit_tiny_distilled_patch16_224", "test_mambaout"]
)
def test_the_map_of_a_timm_model_changes_where_a_spot_is_put(architecture, tmp_path):
    cells = [(0, 5), (4, 1), (5, 5)]
    images = torch.zeros(1 + len(cells), 3, 96, 96)
    for image, (row, column) in zip(images[1:], cells, strict=True):
        image[:, 16 * row : 16 * row + 16, 16 * column : 16 * column + 16] = 2
    with torch.no_grad():
        maps, _ = Trunk(load_model(weights_file(tmp_path, architecture, size=96)))(images + torch.rand(3, 96, 96))
    assert maps.shape[1:3] == (6, 6)
    peaks = [divmod(int(change.argmax()), 6) for change in (maps[1:] - maps[0]).norm(dim=3)]
    np.testing.assert_allclose(peaks, cells, atol=1)  # Padded, strided convolutions shift a map by half a cell.


def test_tokens_that_needed_sorting_convert_faithfully(tmp_path, monkeypatch):
    module = Arranged(ARRANGEMENTS["small windows"], 8)
    loaded = load_model(BackboneSpec(module_name(module), size=32), module)
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path))
    monkeypatch.setattr("vgse.encoders.network.load_model", lambda *_: loaded)
    spec, random = BackboneSpec("windows", precision="float32"), np.random.default_rng(0)
    inputs = (
        random.integers(0, 256, (1, 32, 32, 3), np.uint8),
        random.integers(0, 9, (1, MASK_SIZE, MASK_SIZE), np.uint8),
    )
    np.testing.assert_allclose(load_backbone(spec)(*inputs)[1], TorchBackbone(spec, "cpu")(*inputs)[1], atol=2e-3)
