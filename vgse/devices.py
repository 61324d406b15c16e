"""Where torch runs."""

import functools
import shutil
from pathlib import Path

from vgse.errors import InputError


@functools.cache
def pick_device(name: str) -> str:
    """`cpu` or a CUDA device, for the `device` setting. Without an NVIDIA driver, `auto` does not import torch."""
    has_driver = shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()
    if name == "cpu" or (name == "auto" and not has_driver):
        return "cpu"

    import torch

    index = int(name.partition(":")[2] or 0)
    if index < torch.cuda.device_count() and torch.cuda.is_available():
        return f"cuda:{index}"
    if name == "auto":
        return "cpu"
    raise InputError(f"--device {name}: torch finds no such CUDA device. Use --device cpu.")
