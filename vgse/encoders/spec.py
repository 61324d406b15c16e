"""What names a backbone, without loading it."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

OWN_MODULE = "module:"
REGION_LAYER_WEIGHT = 1.7  # in an image's feature, beside the last layer's 1


@dataclass(frozen=True)
class BackboneSpec:
    """Everything that decides a backbone's features.

    `weights` is the content key where `name` is a file or folder. `revision`, from `model_revision`, pins the weights
    that are loaded; an empty one takes whichever are there. With `regions` of 0, it gives its map unpooled.
    """

    name: str
    architecture: str = "resnet50"
    layer: str = ""
    size: int = 0
    precision: str = "fast"
    regions: int = 9
    weights: str = ""
    revision: str = ""

    @property
    def key_fields(self) -> dict[str, Any]:
        """The fields to hash for a cache key. An empty revision is left out, as it is from the keys of format 1."""
        return {field: value for field, value in asdict(self).items() if field != "revision" or value}

    @property
    def is_module(self) -> bool:
        return self.name.startswith(OWN_MODULE)

    @property
    def is_file(self) -> bool:
        return Path(self.name).suffix.lower() in (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar")

    @property
    def is_image_text(self) -> bool:
        """A SigLIP or CLIP model in Hugging Face's layout, which brings its text tower."""
        return not self.is_file and len(Path(self.name).parts) > 1 and not self.name.startswith("timm/")


@dataclass(frozen=True)
class BackboneInfo:
    """A backbone's input side and Pillow filter, the width of its last layer, and what it was trained on.

    `class_names` lists the synonyms of each ImageNet-1K class, if the backbone has that classifier.
    """

    size: int
    resample: int
    width: int
    convolutional: bool
    imagenet_only: bool
    class_names: list[list[str]]


def trained_on_imagenet_only(tag: str) -> bool:
    """Whether a timm tag such as `tv_in1k` promises no data beyond ImageNet-1K."""
    return tag.endswith("in1k") and not re.search(r"_ft_|jft|in2[12]k|in12k|ssl|dist", tag)
