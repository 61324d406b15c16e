"""Dataclasses of arrays as safetensors files."""

import dataclasses
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy

from vgse.arrays import Array
from vgse.errors import InputError
from vgse.store.migrations import migrate_arrays

T = TypeVar("T")


def save(path: Path, value: Any) -> None:
    """`value` is an array, or a dataclass, list or dict of such values."""
    path.with_suffix(".safetensors").write_bytes(safetensors.numpy.save(_flatten(value, "")))


def load(content: bytes, kind: type[T], path: Path, format: int) -> T:
    """The value of type `kind` in the bytes of a file that `save` wrote in this `format`, at `path`."""
    try:
        return _rebuild(migrate_arrays(safetensors.numpy.load(content), format), kind, "")
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(f"{path}: damaged ({error}). Delete it, and run the stage again.") from error


def _flatten(value: Any, prefix: str) -> dict[str, Array]:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if not isinstance(value, list | dict):
        return {prefix[:-1]: np.array(value, order="C")}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: array for name, part in parts for key, array in _flatten(part, f"{prefix}{name}/").items()}


def _rebuild(arrays: dict[str, Array], kind: Any, prefix: str) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _rebuild(arrays, hint, f"{prefix}{name}/") for name, hint in get_type_hints(kind).items()})
    if get_origin(kind) not in (list, dict):
        return arrays[prefix[:-1]]
    names = {key.removeprefix(prefix).partition("/")[0] for key in arrays if key.startswith(prefix)}
    parts = {name: _rebuild(arrays, get_args(kind)[-1], f"{prefix}{name}/") for name in names}
    return parts if get_origin(kind) is dict else [parts[name] for name in sorted(parts, key=int)]
