"""Tensors, with the names of the classes and the attributes in the metadata."""

import json
from pathlib import Path

from safetensors.numpy import save

from vgse.exports.types import ClassExport


def write(path: Path, classes: ClassExport) -> None:
    metadata = {key: json.dumps(values) for key, values in classes.texts().items()}
    path.write_bytes(save(classes.arrays(), metadata=metadata))
