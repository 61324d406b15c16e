"""Choosing the device that torch runs on."""

import functools
import logging
import shutil
import warnings
from pathlib import Path

from vgse.errors import InputError

log = logging.getLogger(__name__)


@functools.cache
def pick_device(name: str) -> str:
    """`cpu` or a CUDA device that has passed a trial, for the `device` setting.

    `auto` logs what it chose and why. Without an NVIDIA driver there is no choice to report, and torch is not imported.
    """
    if name == "cpu" or (name == "auto" and not _has_driver()):
        return "cpu"
    device = f"cuda:{int(name.partition(':')[2] or 0)}"
    fault = _gpu_fault(device)
    if fault and name != "auto":
        raise InputError(f"--device {name}: {fault}. Use --device cpu.")
    if fault:
        log.warning("Using the CPU and not the GPU: %s.", fault)
        return "cpu"
    if name == "auto":
        log.info("Using the GPU %s, which passed a trial. --device cpu keeps to the CPU.", device)
    return device


def _has_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def _gpu_fault(device: str) -> str:
    """Why torch cannot compute on `device`, or nothing if it can. Torch also lists GPUs that it has no kernels for."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available() or torch.device(device).index >= torch.cuda.device_count():
            return f"torch {torch.__version__} finds no such CUDA device"
        try:
            ones = torch.ones(1, 1, 8, 8, device=device)
            torch.nn.functional.conv2d(ones @ ones, ones).item()
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0]
            return f"torch {torch.__version__} cannot compute on it ({cause})"
    return ""
