"""Extraction on a Ray cluster: the same `process` on each worker, with the results streamed back in order."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vgse.encoders.extraction import Cutter, Indexed, Result, process
from vgse.encoders.runtime import Backbone, load_backbone
from vgse.encoders.spec import BackboneSpec
from vgse.errors import InputError

BATCH = 32


def extract_on_ray(
    files: Sequence[Indexed], cutter: Cutter, spec: BackboneSpec | None, address: str, device: str
) -> Iterator[Result]:
    """A result for each file, in order. Workers need the files at the same paths. A dead one's batch is redone."""
    ray = _connect(address)
    if spec and spec.is_module:
        raise InputError("extract.ray: your own torch module cannot be sent to a cluster. Use a weights file.")
    gpu = device != "cpu" and "GPU" in ray.cluster_resources()
    starts = range(0, len(files), BATCH)
    batches = [{"files": [[str(path), key] for path, key in files[start : start + BATCH]]} for start in starts]
    dataset = ray.data.from_items(batches, override_num_blocks=len(batches))
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    work = functools.partial(_work, cutter=cutter, spec=spec, device="cuda:0" if gpu else "cpu")
    for row in dataset.map(work, num_gpus=0.25 if gpu and spec else 0).iter_rows():
        results = ray.cloudpickle.loads(row["results"])
        if isinstance(results, InputError):
            raise results
        yield from results


@functools.cache
def _worker_backbone(spec: BackboneSpec, device: str) -> Backbone:
    return load_backbone(spec, device)


def _work(row: dict[str, Any], cutter: Cutter, spec: BackboneSpec | None, device: str) -> dict[str, bytes]:
    """Results travel as bytes, the way Ray sends any object, because a table's columns cannot hold an error."""
    from ray import cloudpickle

    files = [Indexed(Path(path), key) for path, key in row["files"]]
    try:
        return {"results": cloudpickle.dumps(process(files, cutter, _worker_backbone(spec, device) if spec else None))}
    except InputError as error:
        return {"results": cloudpickle.dumps(error)}


def _connect(address: str) -> Any:
    """Join a running cluster. None is ever started here: what it listens on and reports is its owner's choice."""
    try:
        import ray
    except ImportError:
        raise InputError("extract.ray needs Ray. Install it from the checkout with: pip install '.[ray]'") from None
    if address == "local":
        raise InputError("extract.ray=local: start a cluster with `ray start --head`, then use extract.ray=auto.")
    if not ray.is_initialized():
        try:
            ray.init(address, logging_level="warning", log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"extract.ray={address}: no Ray cluster answers there.") from error
    return ray
