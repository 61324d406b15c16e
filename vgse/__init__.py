"""Discover visual attributes in images, and recognise classes that have no pictures."""

import importlib
from typing import TYPE_CHECKING, Any

from vgse.errors import InputError

if TYPE_CHECKING:
    from vgse.pipeline.api import demo, load, run
    from vgse.pipeline.comparison import compare
    from vgse.pipeline.run import Run

__all__ = ["InputError", "Run", "compare", "demo", "load", "run"]

_HOMES = {"Run": "run", "compare": "comparison", "demo": "api", "load": "api", "run": "api"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'vgse' has no attribute '{name}'")
    return getattr(importlib.import_module(f"vgse.pipeline.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
