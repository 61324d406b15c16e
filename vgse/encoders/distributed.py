"""Extraction on a Ray cluster, with the results streamed back in order.

Every core decodes. Without GPUs it runs the backbone too; with them, one long-lived actor on each GPU does.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from vgse.devices import pick_device
from vgse.encoders.extraction import Cutter, Indexed, Result, process, with_features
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
    gpus = int(ray.cluster_resources().get("GPU", 0)) if spec and device != "cpu" else 0
    starts = range(0, len(files), BATCH)
    batches = [{"files": ray.cloudpickle.dumps(files[start : start + BATCH])} for start in starts]
    dataset = ray.data.from_items(batches, override_num_blocks=len(batches))
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    dataset = dataset.map(functools.partial(_work, cutter=cutter, spec=None if gpus else spec))
    if gpus:
        dataset = dataset.map(
            _GpuWorker,
            fn_constructor_args=(cutter, spec, "auto" if device == "auto" else "cuda"),
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=gpus),
            num_cpus=0,
            num_gpus=1,
        )
    for row in dataset.iter_rows():
        results = ray.cloudpickle.loads(row["results"])
        if isinstance(results, InputError):
            raise results
        yield from results


@functools.cache
def _worker_backbone(spec: BackboneSpec, device: str) -> Backbone:
    return load_backbone(spec, pick_device(device))


def _work(row: dict[str, bytes], cutter: Cutter, spec: BackboneSpec | None) -> dict[str, bytes]:
    """Decode and segment a row's files on one core. With a `spec`, find their features too."""
    from ray import cloudpickle

    files = cloudpickle.loads(row["files"])
    return _as_row(lambda: process(files, cutter, _worker_backbone(spec, "cpu") if spec else None))


class _GpuWorker:
    """Adds features to rows of decoded pictures. As an actor it keeps its process, and so loads the backbone once."""

    def __init__(self, cutter: Cutter, spec: BackboneSpec, device: str) -> None:
        self.cutter, self.spec, self.device = cutter, spec, device

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        from ray import cloudpickle

        results = cloudpickle.loads(row["results"])
        if isinstance(results, InputError):
            return row
        return _as_row(lambda: with_features(results, self.cutter, _worker_backbone(self.spec, self.device)))


def _as_row(job: Callable[[], list[Result]]) -> dict[str, bytes]:
    """The job's results, or its `InputError`, as bytes, because a table's columns cannot hold an error."""
    from ray import cloudpickle

    try:
        return {"results": cloudpickle.dumps(job())}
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
