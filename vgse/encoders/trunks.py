"""Loading a network from timm, Hugging Face, a weights file or the user, and reading feature maps from it."""

import contextlib
import copy
import hashlib
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from vgse.encoders.hub import WEIGHTS
from vgse.encoders.map_layout import MapLayout, find_layout, possible_layouts, spot_pictures
from vgse.encoders.pretrained import check_revision, load_transformer, model_folder, timm_config
from vgse.encoders.spec import OWN_MODULE, BackboneSpec, trained_on_imagenet_only
from vgse.errors import InputError, suggestion
from vgse.files import read_json

USUAL_SIZE, LARGEST_NATIVE_SIZE = 224, 448


@dataclass
class LoadedModel:
    """A network, the input that it expects, and the name of the `layer` that region features come from.

    `last` takes the model and normalised images, and gives its last map or vector.
    """

    name: str
    model: nn.Module
    last: Callable[[Any, Tensor], Tensor]
    layer: str
    size: int
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1, 1, 1)
    resample: int = Image.Resampling.BILINEAR
    imagenet_only: bool = False
    classifier: Tensor | None = None
    class_names: list[list[str]] = field(default_factory=list)


class Trunk(nn.Module):
    """From normalised images to two maps as (N, H, W, C): that of the region layer, and the last."""

    def __init__(self, loaded: LoadedModel) -> None:
        super().__init__()
        self.model, self.loaded = loaded.model.eval(), loaded
        layers = dict(self.model.named_modules())
        if loaded.layer not in layers:
            raise InputError(f"extract.layer={loaded.layer}: no such layer.{suggestion(loaded.layer, layers)}")
        self.middle_layout, self.last_layout = self._find_layouts()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        middle, last = self._outputs(images)
        return self.middle_layout.read(middle), self.last_layout.read(last)

    def _outputs(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """What the region layer and the whole model give, each in its own layout."""
        caught: list[Any] = []
        layer = self.model.get_submodule(self.loaded.layer)
        with layer.register_forward_hook(lambda module, inputs, output: caught.append(output)):
            last = self.loaded.last(self.model, images)
        if not caught:
            raise InputError(f"extract.layer={self.loaded.layer}: the network never calls this layer as a whole.")
        middle, last = (output[0] if isinstance(output, tuple) else output for output in (caught[-1], last))
        return middle, last

    @torch.no_grad()
    def _find_layouts(self) -> tuple[MapLayout, MapLayout]:
        name, size = self.loaded.name, self.loaded.size
        mean, std = (torch.tensor(values).view(3, 1, 1) for values in (self.loaded.mean, self.loaded.std))

        def run(pictures: Tensor) -> tuple[Tensor, Tensor]:
            return self._outputs((pictures - mean) / std)

        try:
            middle, last = run(spot_pictures(size))
            is_finite = middle.isfinite().all() and last.isfinite().all()
        except (RuntimeError, AttributeError, TypeError, AssertionError) as error:
            raise InputError(f"{name}: gives no feature map for {size} px RGB images: {error}") from error
        if not is_finite:
            raise InputError(f"{name}: gives features that are not finite numbers. Its weights may be damaged.")
        middle_layout = find_layout(middle, lambda pictures: run(pictures)[0], size)
        last_layout = find_layout(last, lambda pictures: run(pictures)[1], size)
        last_layout = last_layout or next(possible_layouts(last), None)  # It is only averaged, so it need not be local.
        if not middle_layout or not last_layout:
            raise InputError(
                f"{name}: layer '{self.loaded.layer}' gives no feature map that follows places in the picture. "
                "Set extract.layer to an earlier one."
            )
        return middle_layout, last_layout


def move_to_device(module: nn.Module, device: str) -> None:
    """`module.to(device)`, and the same for tensors kept in plain attributes, lists and dicts, which `to` leaves."""

    def moved(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.to(device)
        if type(value) in (list, tuple):
            return type(value)(map(moved, value))
        return {key: moved(item) for key, item in value.items()} if type(value) is dict else value

    own_state = vars(nn.Module())
    for layer in module.to(device).modules():
        vars(layer).update({name: moved(value) for name, value in vars(layer).items() if name not in own_state})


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


def load_model(spec: BackboneSpec, module: nn.Module | None = None) -> LoadedModel:
    """The network that `spec` names, on the CPU. For a user's `module` it is a copy."""
    if not spec.is_module:
        return _load_image_text(spec) if spec.is_image_text else _load_timm(spec)
    if module is None or module_name(module) != spec.name:
        raise InputError("This run was made with your own torch module. Pass that same module as backbone=.")
    own = copy.deepcopy(module).float()
    move_to_device(own, "cpu")
    return LoadedModel(spec.name, own, _own_last, spec.layer, spec.size or USUAL_SIZE)


def _own_last(model: nn.Module, images: Tensor) -> Tensor:
    with images.device:  # Tensors that the module makes as it runs then lie beside the images.
        return model(images)


def _load_timm(spec: BackboneSpec) -> LoadedModel:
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
        head_name = config.classifier if isinstance(config.classifier, str) else config.classifier[0]
        head = state.get(f"{head_name}.weight")
        classes = {"num_classes": 0 if head is None else len(head)} if spec.is_file else {}
        overlay = {"state_dict": state, "custom_load": False, **classes}
        with torch.random.fork_rng(devices=[]):
            model: Any = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # Damaged, pickled and mismatched files each fail in their own way.
        cause = str(error).strip().partition("\n")[0][:120]
        raise InputError(f"{weights}: not plain weights for {name} (see extract.architecture): {cause}") from error

    stages = [stage["module"] for stage in getattr(model, "feature_info", [])] or [""]
    # Parts are clearest five sixths of the way up, and the look of a large region a little earlier.
    depth = len(stages) * 3 // 4 - (len(stages) != 5) if spec.regions else len(stages) * 5 // 6 - 1
    loaded = LoadedModel(
        spec.name,
        model,
        _timm_last,
        spec.layer or stages[depth],
        size,
        config.mean,
        config.std,
        Image.Resampling[config.interpolation.upper()],
        imagenet_only=not spec.is_file and trained_on_imagenet_only(config.tag or ""),
    )
    head = model.get_classifier()
    if isinstance(head, nn.Linear) and head.out_features == 1000:
        names = timm.data.ImageNetInfo().label_descriptions()
        loaded.classifier, loaded.class_names = head.weight.detach(), [text.split(", ") for text in names]
    return loaded


def _timm_last(model: Any, images: Tensor) -> Tensor:
    """The last map where the classifier reads its mean, so that the centre can count more; else the pooled vector."""
    features = model.forward_features(images)
    if features.ndim == 4 and model.num_features == model.head_hidden_size:
        return features
    return model.forward_head(features, pre_logits=True)


def _load_image_text(spec: BackboneSpec) -> LoadedModel:
    folder = model_folder(spec.name, spec.revision)
    model = load_transformer(folder, attn_implementation="eager")
    if not hasattr(model, "get_image_features") or not (folder / "preprocessor_config.json").is_file():
        raise InputError(f"{spec.name}: not a SigLIP or CLIP model. For other networks, give timm's name.")
    del model.text_model
    config, processing = model.config.vision_config, read_json(folder / "preprocessor_config.json")
    if spec.size not in (0, config.image_size):
        raise InputError(f"extract.size={spec.size}: {spec.name} takes only {config.image_size} px images.")
    return LoadedModel(
        spec.name,
        model,
        lambda model, images: model.get_image_features(pixel_values=images).pooler_output,
        spec.layer or f"vision_model.encoder.layers.{config.num_hidden_layers * 3 // 4 - 1}",
        config.image_size,
        processing["image_mean"],
        processing["image_std"],
        processing["resample"],
    )
