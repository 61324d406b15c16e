"""Models by name. A model's module is imported only when it is asked for."""

import importlib
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vgse.errors import InputError, suggestion

if TYPE_CHECKING:
    from vgse.models.base import ZeroShotModel

MODELS = {
    "dap": "vgse.models.classical.dap:Dap",
    "iap": "vgse.models.classical.iap:Iap",
    "structured-dap": "vgse.models.classical.structured_dap:StructuredDap",
    "ale": "vgse.models.classical.ale:Ale",
    "sje": "vgse.models.classical.sje:Sje",
    "devise": "vgse.models.classical.devise:Devise",
    "eszsl": "vgse.models.classical.eszsl:Eszsl",
    "sae": "vgse.models.classical.sae:Sae",
    "conse": "vgse.models.classical.conse:Conse",
    "linear-softmax": "vgse.models.classical.linear_softmax:LinearSoftmax",
    "arm-binary": "vgse.models.classical.arm:ArmBinary",
    "arm-real": "vgse.models.classical.arm:ArmReal",
    "rp-iawp": "vgse.models.classical.rp_iawp:RpIawp",
    "ha-dap": "vgse.models.classical.ha_dap:HaDap",
    "relative": "vgse.models.relative.linear:Relative",
    "shared-relative": "vgse.models.relative.shared:SharedRelative",
    "rf-relative": "vgse.models.relative.forest:RfRelative",
    "kernel-relative": "vgse.models.relative.kernel:KernelRelative",
    "prototype": "vgse.models.prototype:Prototype",
    "sdgzsl": "vgse.models.vsd.model:Sdgzsl",
    "vsd-gzsl": "vgse.models.vsd.model:VsdGzsl",
}
# It reads the strengths of a run's attributes, so it is for `train.model` alone.
ATTRIBUTES = "attributes"
GENERATORS = ("sdgzsl", "vsd-gzsl")


def make_model(name: str, terms: Mapping[str, Any] | None = None, **shared: Any) -> "ZeroShotModel":
    """A model from a name in `MODELS`, or from `module:Class`.

    Args:
        name: The model's name.
        terms: Settings of the generators, which other models ignore. A term that `sdgzsl` lacks stays off.
        shared: Settings for any model that takes them, such as `seed` and `device`.
    """
    model = _default_model(name)
    if terms and name in GENERATORS:
        model.set_params(**{key: value for key, value in terms.items() if getattr(model, key)})
    return with_settings(model, **shared)


def with_settings(model: "ZeroShotModel", **settings: Any) -> "ZeroShotModel":
    """A copy of `model`, with those of `settings` that it takes and that are not None."""
    from sklearn.base import clone

    taken = {key: value for key, value in settings.items() if value is not None and key in model.get_params()}
    return clone(model).set_params(**taken)


def _default_model(name: str) -> "ZeroShotModel":
    from vgse.models.base import ZeroShotModel

    if name == ATTRIBUTES:
        raise InputError(
            f"The model '{name}' is trained in a run, which reports its own controls: "
            f"`vgse train RUN --set train.model={name}`. To compare other models, name them with --models."
        )
    module_name, _, class_name = MODELS.get(name, name).partition(":")
    if not (class_name and all(part.isidentifier() for part in module_name.split("."))):
        advice = suggestion(name, MODELS) or f" Choose from {', '.join(MODELS)}, or give module:Class."
        raise InputError(f"There is no model '{name}'.{advice}")
    if name not in MODELS and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # An installed command does not look in the current folder.
    try:
        model = getattr(importlib.import_module(module_name), class_name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"Cannot load the model '{name}': {error}.") from error
    if not (inspect.isclass(model) and issubclass(model, ZeroShotModel)):
        raise InputError(f"'{name}' is not a subclass of vgse.models.base.ZeroShotModel.")
    try:
        return model()
    except TypeError as error:
        raise InputError(f"Cannot make the model '{name}' with no arguments: {error}.") from error
