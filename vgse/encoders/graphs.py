"""The files of a converted backbone, and opening its graph in ONNX Runtime."""

import os
import platform
from pathlib import Path
from typing import Any

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports to its maker unless told not to.

GRAPH, INFO, CLASSIFIER = "graph.onnx", "info.json", "classifier.npy"


def needs_reduced_range() -> bool:
    """Whether int8 weights must keep to seven bits: x86 processors without VNNI overflow on eight."""
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return platform.machine().lower() in ("x86_64", "amd64") and "AVX512_ICL" not in found


def new_session(graph: Path) -> Any:
    """An ONNX Runtime session that runs on one core."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
