"""SigLIP's embeddings of areas within a picture, which can be held against words."""

from typing import Any

import numpy as np
import torch
from PIL import Image

from vgse.arrays import Array, unit_rows
from vgse.encoders.spec import BackboneSpec
from vgse.encoders.trunks import load_model
from vgse.errors import InputError
from vgse.regions.masks import region_shares, resized


class AreaEncoder:
    """SigLIP ends by pooling its cells with attention. Pooling only an area's cells gives that area's embedding."""

    def __init__(self, spec: BackboneSpec, device: str = "cpu") -> None:
        loaded = load_model(spec)
        self.size, self.resample, self._device = loaded.size, loaded.resample, device
        self._mean, self._std = (255 * np.array(values, np.float32) for values in (loaded.mean, loaded.std))
        self._tower: Any = loaded.model.get_submodule("vision_model").to(device)
        if not hasattr(self._tower, "head"):
            raise InputError(f"{spec.name}: only a SigLIP model can name parts.")

    @torch.inference_mode()
    def embed(self, picture: Image.Image, areas: Array, count: int) -> tuple[Array, Array]:
        """The picture's unit embedding, and those of its areas as (count, dimensions).

        `areas` is a map over the picture of numbers below `count`, with higher ones elsewhere.
        """
        pixels = (np.asarray(picture.resize((self.size, self.size), self.resample)) - self._mean) / self._std
        output = self._tower(torch.tensor(pixels, device=self._device).permute(2, 0, 1)[None])
        cells, head = output.last_hidden_state, self._tower.head
        side = round(cells.shape[1] ** 0.5)
        cell_map = resized(np.arange(side * side).reshape(side, side), *areas.shape)
        covered = region_shares(cell_map, areas.clip(max=count), count + 1).T[:count]
        bias = torch.tensor(np.log(covered**2 + 1e-12), device=self._device)
        pooled = head.attention(head.probe.expand(1, count, -1), cells, cells, attn_mask=bias)[0][0]
        pooled = pooled + head.mlp(head.layernorm(pooled))
        return unit_rows(output.pooler_output[0].cpu().numpy()), unit_rows(pooled.cpu().numpy())
