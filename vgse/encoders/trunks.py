"""Pretrained networks from timm, Hugging Face, a weights file or the user, behind one call."""

import contextlib
import copy
import hashlib
import inspect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from vgse.encoders.hub import WEIGHTS
from vgse.encoders.pretrained import check_revision, load_transformer, model_folder, timm_config
from vgse.encoders.spec import OWN_MODULE, BackboneSpec, trained_on_imagenet_only
from vgse.errors import InputError, suggestion
from vgse.files import read_json

USUAL_SIZE, LARGEST_NATIVE_SIZE = 224, 448


@dataclass
class Source:
    """A loaded model. `last` runs it on normalised images, to its last map (N, C, H, W) or vector (N, C)."""

    model: nn.Module
    last: Callable[[Any, Tensor], Tensor]
    layer: str
    size: int
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1, 1, 1)
    resample: int = Image.Resampling.BILINEAR
    prefix_tokens: int | None = None
    channels_last: bool = False
    imagenet_only: bool = False
    classifier: Tensor | None = None
    class_names: list[list[str]] = field(default_factory=list)


class Trunk(nn.Module):
    """From normalised images to two maps as (N, H, W, C): that of the region layer, and the last."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.model, self.source = source.model, source
        layers = dict(self.model.named_modules())
        if source.layer not in layers:
            raise InputError(f"extract.layer={source.layer}: no such layer.{suggestion(source.layer, layers)}")

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        caught: list[Any] = []
        layer = self.model.get_submodule(self.source.layer)
        with layer.register_forward_hook(lambda module, inputs, output: caught.append(output)):
            last = self.source.last(self.model, images)
        if not caught:
            raise InputError(f"extract.layer={self.source.layer}: the network never calls this layer as a whole.")
        return self._as_map(caught[-1]), self._as_map(last)

    def _as_map(self, output: Any) -> Tensor:
        output = output[0] if isinstance(output, tuple) else output
        if output.ndim == 2:
            return output[:, None, None]
        if output.ndim == 3:
            side = math.isqrt(int(output.shape[1]) - (self.source.prefix_tokens or 0))
            return output[:, -side * side :].unflatten(1, (side, side))
        return output if self.source.channels_last else output.permute(0, 2, 3, 1)


def module_name(module: Any) -> str:
    """The `extract.backbone` that stands for a user's module: it changes with the module's layers, weights and code."""
    if not isinstance(module, nn.Module):
        raise InputError(f"backbone must be a name, a weights file or a torch module, not {type(module).__name__}.")
    digest = hashlib.sha256(re.sub(r"0x[0-9a-f]+", "", repr(module)).encode())
    kinds: list[type[nn.Module]] = [type(layer) for layer in module.modules()]
    for kind in dict.fromkeys(kinds):
        if kind.__module__.partition(".")[0] not in ("torch", "torchvision", "timm", "transformers"):
            with contextlib.suppress(OSError, TypeError):  # Code that was typed at a prompt has no source.
                digest.update(inspect.getsource(kind.forward).encode())
    for value in [*module.parameters(), *module.buffers()]:
        digest.update(value.detach().cpu().float().numpy().tobytes())
    return OWN_MODULE + digest.hexdigest()[:20]


def load_source(spec: BackboneSpec, module: nn.Module | None = None) -> Source:
    if not spec.is_module:
        return _image_text(spec) if spec.is_image_text else _timm(spec)
    if module is None or module_name(module) != spec.name:
        raise InputError("This run was made with your own torch module. Pass that same module as backbone=.")
    return Source(copy.deepcopy(module).float().cpu(), lambda model, x: model(x), spec.layer, spec.size or USUAL_SIZE)


def _timm(spec: BackboneSpec) -> Source:
    import timm

    name = spec.architecture if spec.is_file else spec.name.removeprefix("timm/")
    config = timm_config(name)
    if config is None or not (spec.is_file or config.hf_hub_id):
        raise InputError(f"{name}: timm has no such pretrained model.{suggestion(name, timm.list_pretrained())}")
    native = config.input_size[-1]
    size = spec.size or (native if native <= LARGEST_NATIVE_SIZE else USUAL_SIZE)
    options: dict[str, Any] = {"img_size": size} if config.fixed_input_size else {}
    weights = Path(spec.name) if spec.is_file else model_folder(config.hf_hub_id, spec.revision) / WEIGHTS
    if not weights.is_file():
        raise InputError(f"{weights}: no such weights file.")
    check_revision(weights, spec.revision)
    try:
        state = timm.models.load_state_dict(str(weights), weights_only=True)
        head = state.get(f"{config.classifier}.weight")
        classes = {"num_classes": 0 if head is None else len(head)} if spec.is_file else {}
        overlay = {"state_dict": state, "custom_load": False, **classes}
        with torch.random.fork_rng(devices=[]):
            model: Any = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # Damaged, pickled and mismatched files each fail in their own way.
        cause = str(error).strip().partition("\n")[0][:120]
        raise InputError(f"{weights}: not plain weights for {name} (see extract.architecture): {cause}") from error

    stages = [stage["module"] for stage in getattr(model, "feature_info", [])] or [""]
    prefix = getattr(model, "num_prefix_tokens", None)
    source = Source(
        model,
        _timm_last,
        spec.layer or stages[len(stages) * 3 // 4 - (len(stages) != 5)],
        size,
        config.mean,
        config.std,
        Image.Resampling[config.interpolation.upper()],
        prefix,
        channels_last=getattr(model, "output_fmt", "") == "NHWC",
        imagenet_only=not spec.is_file and trained_on_imagenet_only(config.tag or ""),
    )
    head = model.get_classifier()
    if isinstance(head, nn.Linear) and head.out_features == 1000:
        names = timm.data.ImageNetInfo().label_descriptions()
        source.classifier, source.class_names = head.weight.detach(), [text.split(", ") for text in names]
    return source


def _timm_last(model: Any, images: Tensor) -> Tensor:
    """The last map where the classifier reads its mean, so that the centre can count more; else the pooled vector."""
    features = model.forward_features(images)
    if features.ndim == 4 and model.num_features == model.head_hidden_size:
        return features
    return model.forward_head(features, pre_logits=True)


def _image_text(spec: BackboneSpec) -> Source:
    folder = model_folder(spec.name, spec.revision)
    model = load_transformer(folder, attn_implementation="eager")
    if not hasattr(model, "get_image_features") or not (folder / "preprocessor_config.json").is_file():
        raise InputError(f"{spec.name}: not a SigLIP or CLIP model. For other networks, give timm's name.")
    del model.text_model
    config, processing = model.config.vision_config, read_json(folder / "preprocessor_config.json")
    if spec.size not in (0, config.image_size):
        raise InputError(f"extract.size={spec.size}: {spec.name} takes only {config.image_size} px images.")
    return Source(
        model,
        lambda model, images: model.get_image_features(pixel_values=images).pooler_output,
        spec.layer or f"vision_model.encoder.layers.{config.num_hidden_layers * 3 // 4 - 1}",
        config.image_size,
        processing["image_mean"],
        processing["image_std"],
        processing["resample"],
    )
