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
    """Gives float16 image features (N, features) and region features (N, regions, channels) for pixels and masks.

    `in_workers` says that each worker runs it on one core, rather than handing its pictures to the main thread.
    """

    info: BackboneInfo

    in_workers: bool

    @property
    def classifier(self) -> Array: ...

    def __call__(self, pixels: Array, masks: Array) -> tuple[Array, Array]: ...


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

    def __call__(self, pixels: Array, masks: Array) -> tuple[Array, Array]:
        with _opening:
            session = _shared_session(self.folder / GRAPH)
        pairs = zip(pixels[:, None], masks[:, None], strict=True)
        outputs = [session.run(None, {"pixels": picture, "masks": mask}) for picture, mask in pairs]
        image, regions = (np.concatenate(column).astype(np.float16) for column in zip(*outputs, strict=True))
        if not _all_finite([image, regions]):
            raise InputError(f"{self._name}: {_NOT_FINITE}")
        return image, regions


class TorchBackbone:
    """Runs whole batches. If float16 overflows on a GPU, that batch and all later ones run in float32."""

    in_workers = False

    def __init__(self, spec: BackboneSpec, device: str, module: Any = None) -> None:
        from vgse.encoders.network import Network
        from vgse.encoders.trunks import move_to_device

        self._name, self._network = spec.name, Network(spec, module)
        move_to_device(self._network, device)
        self._lock = threading.Lock()
        self.info, self.classifier = self._network.info, self._network.classifier

    def __call__(self, pixels: Array, masks: Array) -> tuple[Array, Array]:
        with self._lock:
            features = self._network.run(pixels, masks)
            if not _all_finite(features) and self._network.half_precision:
                self._network.half_precision = False
                features = self._network.run(pixels, masks)
                if _all_finite(features):
                    log.info("%s overflows in float16, so it runs in float32.", self._name)
        if not _all_finite(features):
            raise InputError(f"{self._name}: {_NOT_FINITE}")
        return features


def _all_finite(arrays: Iterable[Array]) -> bool:
    return all(np.isfinite(values).all() for values in arrays)
