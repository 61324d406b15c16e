"""Running a backbone: ONNX Runtime on a CPU, torch on a GPU and for a user's own module."""

import functools
import logging
import threading
from typing import Any, Protocol

import numpy as np

from vgse.arrays import Array
from vgse.encoders.graphs import CLASSIFIER, GRAPH, INFO, needs_reduced_range, new_session
from vgse.encoders.spec import BackboneInfo, BackboneSpec
from vgse.files import cache_folder, fingerprint, read_json, whole

log = logging.getLogger(__name__)

GRAPH_VERSION = 1  # Raise it when `Network` or its conversion changes, so that cached graphs are made again.
_opening = threading.Lock()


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
        return image, regions


class TorchBackbone:
    in_workers = False

    def __init__(self, spec: BackboneSpec, device: str, module: Any = None) -> None:
        from vgse.encoders.network import Network

        self._network = Network(spec, module).to(device)
        self._lock = threading.Lock()
        self.info, self.classifier = self._network.info, self._network.classifier

    def __call__(self, pixels: Array, masks: Array) -> tuple[Array, Array]:
        with self._lock:
            return self._network.run(pixels, masks)
