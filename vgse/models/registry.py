"""Models by name. A model's module is imported only when it is asked for."""

import importlib
import inspect
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vgse.errors import InputError, suggestion

if TYPE_CHECKING:
    from vgse.models.base import ZeroShotModel

MODELS = {
    "dap": "vgse.models.dap:Dap",
    "iap": "vgse.models.iap:Iap",
    "structured-dap": "vgse.models.structured_dap:StructuredDap",
    "ale": "vgse.models.ale:Ale",
    "sje": "vgse.models.sje:Sje",
    "devise": "vgse.models.devise:Devise",
    "eszsl": "vgse.models.eszsl:Eszsl",
    "sae": "vgse.models.sae:Sae",
    "conse": "vgse.models.conse:Conse",
    "linear-softmax": "vgse.models.linear_softmax:LinearSoftmax",
    "arm-binary": "vgse.models.arm:ArmBinary",
    "arm-real": "vgse.models.arm:ArmReal",
    "rp-iawp": "vgse.models.rp_iawp:RpIawp",
    "ha-dap": "vgse.models.ha_dap:HaDap",
    "relative": "vgse.models.relative:Relative",
    "shared-relative": "vgse.models.shared_relative:SharedRelative",
    "rf-relative": "vgse.models.rf_relative:RfRelative",
    "kernel-relative": "vgse.models.kernel_relative:KernelRelative",
    "prototype": "vgse.models.prototype:Prototype",
    "sdgzsl": "vgse.models.vsd.model:Sdgzsl",
    "vsd-gzsl": "vgse.models.vsd.model:VsdGzsl",
}


def make_model(name: str) -> "ZeroShotModel":
    """A model with its default settings, from a name in `MODELS` or from `module:Class`."""
    from vgse.models.base import ZeroShotModel

    module_name, _, class_name = MODELS.get(name, name).partition(":")
    if not (class_name and all(part.isidentifier() for part in module_name.split("."))):
        hint = suggestion(name, MODELS) or f" Choose from {', '.join(MODELS)}, or give module:Class."
        raise InputError(f"There is no model '{name}'.{hint}")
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
