"""Converting a network for ONNX Runtime, to int8 where that keeps its features."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import resources
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image

from vgse.arrays import Array, unit_rows
from vgse.encoders.graphs import CLASSIFIER, GRAPH, INFO, needs_reduced_range, new_session
from vgse.encoders.network import Network, make_network
from vgse.encoders.spec import BackboneSpec
from vgse.files import write_json

log = logging.getLogger(__name__)

# Sample photos that come with scikit-image. No image of a run sets a range, so features are the same in every run.
RANGE_PHOTOS = ("astronaut.png", "coffee.png", "rocket.jpg", "grass.png", "camera.png", "ihc.png", "color.png")
CHECK_PHOTOS = ("chelsea.png", "motorcycle_left.png")
LEAST_COSINE = 0.97


def convert(spec: BackboneSpec, folder: Path) -> None:
    """Write the graph, its description and its classifier into `folder`."""
    network = make_network(spec)
    folder.mkdir()
    write_json(folder / INFO, asdict(network.info), indent=None)
    np.save(folder / CLASSIFIER, network.classifier)
    checks = [_sample(name, network) for name in CHECK_PHOTOS]
    with _quiet():
        example = tuple(torch.tensor(values) for values in checks[0].values())
        torch.onnx.export(network, example, folder / GRAPH, input_names=list(checks[0]), opset_version=20, dynamo=False)
        if spec.precision != "fast":
            return
        expected = np.concatenate([network.run(*check.values())[0] for check in checks]).astype(np.float32)
        small = folder / "int8.onnx"
        _quantise(folder / GRAPH, small, network)
    session = new_session(small)
    found = np.concatenate([session.run(None, check)[0] for check in checks])
    if (unit_rows(found) * unit_rows(expected)).sum(axis=1).min() >= LEAST_COSINE:
        small.replace(folder / GRAPH)
    else:
        small.unlink()
        log.info("%s loses accuracy in int8, so it runs in float32.", spec.name)


def _quantise(source: Path, target: Path, network: Network) -> None:
    """Fixed ranges for a convolutional network. Ranges from each image for a transformer, whose activations have
    outliers; the largest enter each block's `fc2`, which stays in float32."""
    from onnxruntime import quantization

    nodes = [node.name for node in onnx.load(source).graph.node if node.name.startswith("/trunk/")]
    options = {"per_channel": True, "reduce_range": needs_reduced_range()}
    if not network.info.convolutional:
        wanted = [name for name in nodes if "fc2" not in name]
        quantization.quantize_dynamic(source, target, ["MatMul"], nodes_to_quantize=wanted, **options)
        return

    samples = (_sample(name, network) for name in RANGE_PHOTOS)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Array] | None:
            return next(samples, None)

    quantization.quantize_static(
        source,
        target,
        Reader(),
        op_types_to_quantize=["Conv", "Add", "Relu", "Clip", "MaxPool"],
        nodes_to_quantize=nodes,
        activation_type=quantization.QuantType.QUInt8,
        **options,
    )


def _sample(name: str, network: Network) -> dict[str, Array]:
    size = network.info.size
    with resources.files("skimage.data").joinpath(name).open("rb") as file, Image.open(file) as photo:
        pixels = np.array(photo.convert("RGB").resize((size, size), Image.Resampling.BILINEAR))
    return network.inputs(pixels[None])


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser warn about things that users cannot act on, the latter on the root logger."""
    root, silence = logging.getLogger(), logging.NullHandler()
    root.addHandler(silence)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.removeHandler(silence)
