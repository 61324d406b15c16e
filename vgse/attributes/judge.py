"""The model that judges the odd-patch test. It sees each patch alone, and had no part in clustering."""

import numpy as np

from vgse.arrays import Array
from vgse.encoders.runtime import TorchBackbone
from vgse.encoders.spec import BackboneSpec
from vgse.progress import track
from vgse.regions.watershed import MASK_SIZE

JUDGE, DEPUTY = "vit_small_patch14_dinov2.lvd142m", "resnet50.tv_in1k"
CROP_SIZE = 84
BATCH = 32


def judge_for(backbone: str) -> str:
    """DINOv2-S, unless the patches were clustered on DINOv2's features."""
    return DEPUTY if "dinov2" in backbone.lower() else JUDGE


def judge_features(judge: str, crops: Array, device: str = "cpu") -> Array:
    """The judge's last features for uint8 crops as (patches, CROP_SIZE, CROP_SIZE, 3)."""
    backbone = TorchBackbone(BackboneSpec(judge, size=CROP_SIZE, regions=1), device)
    batches = np.array_split(crops, -(-len(crops) // BATCH))
    found = [
        backbone(batch, np.zeros((len(batch), MASK_SIZE, MASK_SIZE), np.uint8))[0]
        for batch in track(batches, "Judging", len(batches))
    ]
    return np.concatenate(found)[:, : backbone.info.width].astype(np.float32)
