"""Feature extraction as one torch module, which every runtime runs."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vgse.arrays import Array
from vgse.encoders.spec import REGION_LAYER_WEIGHT, BackboneInfo, BackboneSpec
from vgse.encoders.trunks import Trunk, load_model
from vgse.errors import InputError
from vgse.regions.watershed import mask_size

CENTRE_SPREAD = 0.22


def make_network(spec: BackboneSpec, module: nn.Module | None = None) -> "Network":
    return RegionNetwork(spec, module) if spec.regions else MapNetwork(spec, module)


class Network(nn.Module):
    """A backbone that takes uint8 pictures (N, size, size, 3). Subclasses say what it gives.

    A pooled feature is a unit vector. Where a map is never negative, it is square-rooted first, which tames its few
    large channels.
    """

    def __init__(self, spec: BackboneSpec, module: nn.Module | None) -> None:
        super().__init__()
        source = load_model(spec, module)
        self.trunk = Trunk(source).eval().requires_grad_(False)
        self.mean = nn.Buffer(255 * torch.tensor(source.mean).view(3, 1, 1).float())
        self.std = nn.Buffer(255 * torch.tensor(source.std).view(3, 1, 1).float())
        self.half_precision = spec.precision == "fast"
        probe = 255 * torch.rand(2, source.size, source.size, 3, generator=torch.Generator().manual_seed(0))
        middle, last = self.maps(probe)
        if min(middle.shape[1:3]) < 2:
            raise InputError(f"{spec.name}: layer '{source.layer}' gives no feature map. Set extract.layer to another.")
        self.map_shape = middle.shape[1], middle.shape[2]
        self.rooted = [bool(middle.min() >= 0), bool(last.min() >= 0)]
        self.last_centre = nn.Buffer(_centre(*last.shape[1:3]))
        convolutional = not any(isinstance(layer, nn.LayerNorm) for layer in self.modules())
        self.info = BackboneInfo(
            source.size, int(source.resample), last.shape[3], convolutional, source.imagenet_only, source.class_names
        )
        self.classifier = np.empty(0, np.float32) if source.classifier is None else source.classifier.numpy().copy()
        self.eval()

    def maps(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The region layer's map and the last one, each as (N, H, W, C)."""
        with torch.autocast("cuda", torch.float16, enabled=pixels.is_cuda and self.half_precision):
            middle, last = self.trunk((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        return middle.float(), last.float()

    def pooled(self, last: Tensor) -> Tensor:
        """The last map averaged with more weight near the centre, as (N, C)."""
        return _unit(self.last_centre @ last.flatten(1, 2), self.rooted[1]).flatten(1)

    def inputs(self, pixels: Array) -> dict[str, Array]:
        """The inputs by name, for these pictures with any others left blank."""
        return {"pixels": pixels}

    @torch.inference_mode()
    def run(self, *inputs: Array) -> tuple[Array, ...]:
        outputs = self(*(torch.from_numpy(values).to(self.mean.device) for values in inputs))
        return tuple(values.half().cpu().numpy() for values in outputs)


class RegionNetwork(Network):
    """From pictures and their masks to image features (N, features) and region features (N, regions, channels).

    A region's feature is the region layer's map, averaged under its mask. An image's feature joins the last map and
    the region layer's, each averaged with more weight near the centre.
    """

    def __init__(self, spec: BackboneSpec, module: nn.Module | None) -> None:
        super().__init__(spec, module)
        self.mask_size = mask_size(math.isqrt(spec.regions))
        self.numbers = nn.Buffer(torch.arange(spec.regions, dtype=torch.int32).view(-1, 1, 1))
        self.down, self.across = (nn.Buffer(_overlaps(side, self.mask_size)) for side in self.map_shape)
        self.middle_centre = nn.Buffer(_centre(*self.map_shape))

    def inputs(self, pixels: Array) -> dict[str, Array]:
        return {"pixels": pixels, "masks": np.zeros((len(pixels), self.mask_size, self.mask_size), np.uint8)}

    def forward(self, pixels: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        middle, last = self.maps(pixels)
        middle = middle.flatten(1, 2)
        shares = (self.down @ (masks[:, None].int() == self.numbers).float() @ self.across.T).flatten(2)
        central = _unit(self.middle_centre @ middle, self.rooted[0]).flatten(1)
        image = torch.cat([self.pooled(last), REGION_LAYER_WEIGHT * central], dim=1)
        return image, _unit(shares @ middle, self.rooted[0])


class MapNetwork(Network):
    """From pictures to the pooled last layer (N, features), the region layer's map (N, H, W, C) and attention.

    The attention is the logarithm of what the class token pays to each cell in the last block, as (N, H, W). Only
    timm's vision transformers have it; for other networks it is 0 everywhere.
    """

    def __init__(self, spec: BackboneSpec, module: nn.Module | None) -> None:
        super().__init__(spec, module)
        model: Any = self.trunk.model
        is_plain_transformer = type(model).__name__ == "VisionTransformer" and hasattr(model, "global_pool")
        self.has_attention = is_plain_transformer and model.global_pool == "token" and hasattr(model.blocks[-1], "attn")

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        caught: list[Tensor] = []
        model: Any = self.trunk.model
        block = model.blocks[-1].attn if self.has_attention else None
        with block.qkv.register_forward_hook(lambda *call: caught.append(call[2])) if block else nullcontext():
            middle, last = self.maps(pixels)
        attention = 0 * middle[..., 0]
        if block:
            queries, keys, _ = caught[0].float().unflatten(2, (3, block.num_heads, -1)).unbind(2)
            cells = keys[:, -math.prod(self.map_shape) :]
            shares = ((queries[:, :1] * cells).sum(dim=3) * block.scale).softmax(dim=1).mean(dim=2)
            attention = shares.clamp(min=1e-9).log().unflatten(1, self.map_shape)
        return self.pooled(last), middle.clamp(min=0).sqrt() if self.rooted[0] else middle, attention


def _unit(pooled: Tensor, rooted: bool) -> Tensor:
    return functional.normalize(pooled.clamp(min=0).sqrt() if rooted else pooled, dim=2)


def _overlaps(cells: int, pixels: int) -> Tensor:
    """How much of each of a map's cells each of a mask's pixels covers, along one side, as (cells, pixels)."""
    return torch.eye(pixels).repeat_interleave(cells, dim=0).view(cells, pixels, pixels).mean(dim=1)


def _centre(height: int, width: int) -> Tensor:
    down, across = ((torch.arange(side) + 0.5) / side - 0.5 for side in (height, width))
    return (-(down[:, None] ** 2 + across**2) / (2 * CENTRE_SPREAD**2)).flatten().softmax(dim=0)[None]
