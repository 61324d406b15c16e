"""Tensors, with the class names in the metadata."""

import json
from pathlib import Path

from safetensors.numpy import save

from vgse.exports.types import ClassExport


def write(path: Path, classes: ClassExport) -> None:
    path.write_bytes(save(classes.arrays(), metadata={"names": json.dumps(list(classes.names))}))
