"""The encoders that a run names, loaded on first use, and new pictures described as the run describes its own."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from vgse.arrays import Array
from vgse.data.images import ImageSource
from vgse.data.inputs import Images, list_pictures
from vgse.devices import pick_device
from vgse.encoders.distributed import extract_on_ray
from vgse.encoders.extraction import Cutter, Indexed, Picture, Result, extract
from vgse.encoders.runtime import Backbone, load_backbone
from vgse.encoders.spec import BackboneSpec
from vgse.errors import InputError
from vgse.progress import track
from vgse.store.spec import RunSpec

log = logging.getLogger(__name__)

Sources = Sequence[ImageSource | Indexed]


class RunEncoders:
    """`module` is the user's own backbone, if the run has one. `ray` is the address of a cluster to extract on."""

    def __init__(self, spec: RunSpec, device: str, module: Any = None, ray: str = "") -> None:
        self._spec, self._device, self._module, self._ray = spec, device, module, ray

    @property
    def device(self) -> str:
        return pick_device(self._device)

    @cached_property
    def backbone(self) -> Backbone:
        return load_backbone(self._spec.backbone, self.device, self._module)

    @cached_property
    def image_text(self) -> Backbone | None:
        encoder = self._spec.image_text
        if encoder and not encoder.is_image_text:
            raise InputError(f"extract.image_text={encoder.name}: not a SigLIP or CLIP model's name or folder.")
        return load_backbone(encoder, self.device) if encoder else None

    def cutter(self, backbone: Backbone | None) -> Cutter:
        """What decodes a picture, cuts it into the run's regions, and makes the input of `backbone`."""
        settings = self._spec.settings
        regions = settings.segment.grid, settings.segment.compactness
        if backbone is None:
            return Cutter(*regions)
        size, resample = backbone.info.size, backbone.info.resample
        return Cutter(*regions, settings.extract.mode, size, resample, settings.extract.objects != "none")

    def regions(self, sources: Sources) -> Iterator[Result]:
        """Each picture's mask and signature, or the error that it gave."""
        return self._extract(sources, self.cutter(None), None, None)

    def features(self, sources: Sources) -> Iterator[Result]:
        """The same, with the backbone's features."""
        return self._extract(sources, self.cutter(self.backbone), self._spec.backbone, self.backbone)

    def embeddings(self, sources: Sources) -> Iterator[Result]:
        """Pictures whose `image` is the image-text encoder's unit embedding. It sees each picture whole."""
        encoder = self.image_text
        assert encoder is not None
        cutter = Cutter(1, 1, size=encoder.info.size, resample=encoder.info.resample)
        for result in self._extract(sources, cutter, self._spec.image_text, encoder):
            yield replace(result, image=result.image[: encoder.info.width]) if isinstance(result, Picture) else result

    def _extract(
        self, sources: Any, cutter: Cutter, spec: BackboneSpec | None, encoder: Backbone | None
    ) -> Iterator[Result]:
        if self._ray:
            return extract_on_ray(sources, cutter, spec, self._ray, self._device)
        return extract(sources, cutter, encoder)

    def describe(self, sources: Sources) -> Iterator[Result]:
        """As `features`, but each `image` is what the classifier reads: see `StoredRun.image_features`."""
        if not self.image_text:
            yield from self.features(sources)
            return
        for picture, embedded in zip(self.features(sources), self.embeddings(sources), strict=True):
            if isinstance(picture, Picture) and isinstance(embedded, Picture):
                yield replace(picture, image=np.concatenate([embedded.image, picture.image]))
            else:
                yield embedded if isinstance(picture, Picture) else picture

    def view_features(self, views: Array, mask: Array) -> Array:
        """What the classifier reads of edited copies of the backbone's input, given as (views, size, size, 3)."""
        parts = [self.backbone(views, np.stack([mask] * len(views)))[0]]
        if self.image_text:
            results = self.embeddings([Image.fromarray(view) for view in views])
            parts.insert(0, np.stack([result.image for result in results if isinstance(result, Picture)]))
        return np.hstack(parts, dtype=np.float32)

    def look_at(self, images: Images, classify: bool = True) -> Iterator[tuple[str, Picture]]:
        """Each picture's name, with its result from `describe`, or from `features` if it is not to be classified.

        A broken picture is an error, unless it merely lay in a folder.
        """
        found, usable = list_pictures(images), 0
        results = (self.describe if classify else self.features)([source for _, source, _ in found])
        for (name, _, in_folder), result in zip(found, track(results, "Looking", len(found)), strict=True):
            if isinstance(result, Picture):
                usable += 1
                yield name, result
            elif in_folder:
                log.warning("Skipped %s", result)
            else:
                raise result
        if not usable:
            raise InputError(f"{found[0][0]}: neither this image nor any other can be read.")
