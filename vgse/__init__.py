"""Discover visual attributes in images, and recognise classes that have no pictures."""

import importlib
from typing import TYPE_CHECKING, Any

from vgse.errors import InputError

if TYPE_CHECKING:
    from vgse.api.comparison import compare
    from vgse.api.functions import demo, load, run
    from vgse.api.run import Run

__all__ = ["InputError", "Run", "compare", "demo", "load", "run"]

_HOMES = {"Run": "run", "compare": "comparison", "demo": "functions", "load": "functions", "run": "functions"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'vgse' has no attribute '{name}'")
    return getattr(importlib.import_module(f"vgse.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
