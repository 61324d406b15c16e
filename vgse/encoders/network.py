"""The whole of feature extraction as one torch module, which every runtime runs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vgse.arrays import Array
from vgse.encoders.spec import BackboneInfo, BackboneSpec
from vgse.encoders.trunks import Trunk, load_model
from vgse.errors import InputError
from vgse.regions.watershed import MASK_SIZE

CENTRE_SPREAD = 0.22
REGION_LAYER_WEIGHT = 1.7


class Network(nn.Module):
    """From uint8 pictures (N, size, size, 3) and their region masks to image features and region features.

    A region's feature is the region layer's map, averaged under its mask. An image's feature joins the last map and
    the region layer's, each averaged with more weight near the centre. Every part is a unit vector before it is
    weighted; where a map is never negative it is square-rooted first, which tames its few large channels.
    """

    def __init__(self, spec: BackboneSpec, module: nn.Module | None = None) -> None:
        super().__init__()
        source = load_model(spec, module)
        self.trunk = Trunk(source).eval().requires_grad_(False)
        self.mean = nn.Buffer(255 * torch.tensor(source.mean).view(3, 1, 1).float())
        self.std = nn.Buffer(255 * torch.tensor(source.std).view(3, 1, 1).float())
        probe = 255 * torch.rand(2, 3, source.size, source.size, generator=torch.Generator().manual_seed(0))
        try:
            middle, last = self.trunk((probe - self.mean) / self.std)
        except (RuntimeError, AttributeError, TypeError) as error:
            raise InputError(f"{spec.name}: gives no feature map for {source.size} px RGB images: {error}") from error
        if min(middle.shape[1:3]) < 2:
            raise InputError(f"{spec.name}: layer '{source.layer}' gives no feature map. Set extract.layer to another.")
        self.half_precision = spec.precision == "fast"
        self.rooted = [bool(middle.min() >= 0), bool(last.min() >= 0)]
        self.numbers = nn.Buffer(torch.arange(spec.regions, dtype=torch.int32).view(-1, 1, 1))
        self.down, self.across = (nn.Buffer(_overlaps(side)) for side in middle.shape[1:3])
        self.middle_centre, self.last_centre = (nn.Buffer(_centre(*found.shape[1:3])) for found in (middle, last))
        convolutional = not any(isinstance(layer, nn.LayerNorm) for layer in self.modules())
        self.info = BackboneInfo(
            source.size, int(source.resample), last.shape[3], convolutional, source.imagenet_only, source.class_names
        )
        self.classifier = np.empty(0, np.float32) if source.classifier is None else source.classifier.numpy().copy()
        self.eval()

    def forward(self, pixels: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast("cuda", torch.float16, enabled=pixels.is_cuda and self.half_precision):
            maps = self.trunk((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        middle, last = (found.flatten(1, 2).float() for found in maps)
        shares = (self.down @ (masks[:, None].int() == self.numbers).float() @ self.across.T).flatten(2)
        parts = _unit(self.last_centre @ last, self.rooted[1]), _unit(self.middle_centre @ middle, self.rooted[0])
        image = torch.cat([parts[0], REGION_LAYER_WEIGHT * parts[1]], dim=2).flatten(1)
        return image, _unit(shares @ middle, self.rooted[0])

    @torch.inference_mode()
    def run(self, pixels: Array, masks: Array) -> tuple[Array, Array]:
        image, regions = self(*(torch.from_numpy(values).to(self.mean.device) for values in (pixels, masks)))
        return image.half().cpu().numpy(), regions.half().cpu().numpy()


def _unit(pooled: Tensor, rooted: bool) -> Tensor:
    return functional.normalize(pooled.clamp(min=0).sqrt() if rooted else pooled, dim=2)


def _overlaps(cells: int) -> Tensor:
    """How much of each of a map's cells each of the mask's pixels covers, along one side, as (cells, pixels)."""
    return torch.eye(MASK_SIZE).repeat_interleave(cells, dim=0).view(cells, MASK_SIZE, MASK_SIZE).mean(dim=1)


def _centre(height: int, width: int) -> Tensor:
    down, across = ((torch.arange(side) + 0.5) / side - 0.5 for side in (height, width))
    return (-(down[:, None] ** 2 + across**2) / (2 * CENTRE_SPREAD**2)).flatten().softmax(dim=0)[None]
