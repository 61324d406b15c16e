"""Running a backbone: ONNX Runtime on a CPU, torch on a GPU and for a user's own module."""

import functools
import logging
import threading
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from vgse.arrays import Array
from vgse.encoders.graphs import CLASSIFIER, GRAPH, INFO, needs_reduced_range, new_session
from vgse.encoders.spec import BackboneInfo, BackboneSpec
from vgse.errors import InputError
from vgse.files import cache_folder, fingerprint, read_json, whole

log = logging.getLogger(__name__)

GRAPH_VERSION = 1  # Raise it when `Network` or its conversion changes, so that cached graphs are made again.
_opening = threading.Lock()
_NOT_FINITE = "gives features that are not finite numbers. Its weights may be damaged; try another backbone."


class Backbone(Protocol):
    """Takes the inputs of a `RegionNetwork` or a `MapNetwork`, and gives its outputs in float16.

    `in_workers` says that each worker runs it on one core, rather than handing its pictures to the main thread.
    """

    info: BackboneInfo

    in_workers: bool

    @property
    def classifier(self) -> Array: ...

    def __call__(self, *inputs: Array) -> tuple[Array, ...]: ...


def load_backbone(spec: BackboneSpec, device: str = "cpu", module: Any = None) -> Backbone:
    return OnnxBackbone(spec) if device == "cpu" and not spec.is_module else TorchBackbone(spec, device, module)


_shared_session = functools.lru_cache(maxsize=2)(new_session)


class OnnxBackbone:
    """Converted once and cached, after which it needs no torch. Pictures pass singly, so batches change nothing."""

    in_workers = True

    def __init__(self, spec: BackboneSpec) -> None:
        self._name = spec.name
        identity = spec.key_fields | ({"name": ""} if spec.weights else {})
        self.folder = cache_folder() / "backbones" / fingerprint(identity, needs_reduced_range(), GRAPH_VERSION)
        if not self.folder.exists():
            self._convert(spec)
        self.info = BackboneInfo(**read_json(self.folder / INFO))

    def _convert(self, spec: BackboneSpec) -> None:
        from filelock import FileLock

        from vgse.encoders.conversion import convert

        with FileLock(self.folder.with_suffix(".lock")):
            if not self.folder.exists():
                log.info("Preparing %s for this processor. This happens once.", spec.name)
                with whole(self.folder) as partial:
                    convert(spec, partial)

    @property
    def classifier(self) -> Array:
        return np.load(self.folder / CLASSIFIER)

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        with _opening:
            session = _shared_session(self.folder / GRAPH)
        named = dict(zip((one.name for one in session.get_inputs()), inputs, strict=True))
        outputs = [session.run(None, {name: named[name][[row]] for name in named}) for row in range(len(inputs[0]))]
        features = tuple(np.concatenate(column).astype(np.float16) for column in zip(*outputs, strict=True))
        if not _all_finite(features):
            raise InputError(f"{self._name}: {_NOT_FINITE}")
        return features


class TorchBackbone:
    """Runs whole batches. If float16 overflows on a GPU, that batch and all later ones run in float32."""

    in_workers = False

    def __init__(self, spec: BackboneSpec, device: str, module: Any = None) -> None:
        from vgse.encoders.network import make_network
        from vgse.encoders.trunks import move_to_device

        self._name, self._network = spec.name, make_network(spec, module)
        move_to_device(self._network, device)
        self._lock = threading.Lock()
        self.info, self.classifier = self._network.info, self._network.classifier

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        with self._lock:
            features = self._network.run(*inputs)
            if not _all_finite(features) and self._network.half_precision:
                self._network.half_precision = False
                features = self._network.run(*inputs)
                if _all_finite(features):
                    log.info("%s overflows in float16, so it runs in float32.", self._name)
        if not _all_finite(features):
            raise InputError(f"{self._name}: {_NOT_FINITE}")
        return features


def _all_finite(arrays: Iterable[Array]) -> bool:
    return all(np.isfinite(values).all() for values in arrays)
