"""A run's settings and data, and what follows from them: its encoders, and the names of its shards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from vgse.encoders.spec import BackboneSpec
from vgse.files import fingerprint
from vgse.settings import IMAGE_TEXT_MODEL, Settings
from vgse.store.index import Index
from vgse.store.records import Record, consistent


@dataclass(frozen=True)
class RunSpec:
    """Everything that decides what a run holds. Each `*_shards` names a folder by all that changes its arrays."""

    settings: Settings
    index: Index

    def content(self, name: str) -> str:
        """A file's content key, or `name` itself if it is no file."""
        return self.index.files.get(name, ["", name])[1]

    @property
    def sources(self) -> list[str]:
        """The knowledge sources. Bare `text` means the text tower of the image-text encoder, if one is set."""
        model = self.settings.extract.image_text
        return [f"text:{model}" if model and source == "text" else source for source in self.settings.knowledge]

    @property
    def has_parts(self) -> bool:
        """Whether the attributes are the colours and looks of an object's parts, rather than clusters of patches."""
        return self.settings.extract.has_parts

    @property
    def backbone(self) -> BackboneSpec:
        """The encoder that gives image and region features."""
        options, regions = self.settings.extract, 0 if self.has_parts else self.settings.segment.grid**2
        shape = options.architecture, options.layer, options.size, options.precision, regions
        return self._pinned(BackboneSpec(options.backbone, *shape))

    @property
    def image_text(self) -> BackboneSpec | None:
        """The encoder that gives an image embedding to hold against class names. None unless the run uses one."""
        options = self.settings.extract
        if not (options.image_text and self.index.classes and f"text:{options.image_text}" in self.sources):
            return None
        return self._pinned(BackboneSpec(options.image_text, precision=options.precision))

    @property
    def namer(self) -> BackboneSpec:
        """The SigLIP model that names parts."""
        return self._pinned(BackboneSpec(self.settings.extract.image_text or IMAGE_TEXT_MODEL))

    def revision(self, model: str) -> str:
        """The weights that `model` must have: a downloaded one's revision, or the content key of the user's file."""
        return self.index.revisions.get(model) or self.index.files.get(model, ["", ""])[1]

    def _pinned(self, encoder: BackboneSpec) -> BackboneSpec:
        weights = self.index.files.get(encoder.name, ["", ""])[1]
        return replace(encoder, weights=weights, revision=self.revision(encoder.name))

    @property
    def backbone_key(self) -> str:
        """A revision is no part of this, as a run never changes the one that it has pinned."""
        return fingerprint(replace(self.backbone, name=self.content(self.backbone.name), revision="").key_fields)

    @property
    def region_shards(self) -> str:
        return "regions-" + fingerprint(self.settings.segment.grid, self.settings.segment.compactness)

    @property
    def feature_shards(self) -> str:
        options = self.settings.extract
        objects = [self.content(options.objects)] if self.has_parts else []
        return "features-" + fingerprint(self.region_shards, self.backbone_key, options.mode, *objects)

    @property
    def image_text_shards(self) -> str | None:
        encoder = self.image_text
        return "image-text-" + fingerprint(self.content(encoder.name), encoder.precision) if encoder else None

    @property
    def encoder_shards(self) -> list[str]:
        return [name for name in (self.feature_shards, self.image_text_shards) if name]

    @property
    def class_inputs(self) -> Any:
        """The classes, as they enter a fingerprint."""
        return self.index.classes, self.index.seen, self.index.added

    @cached_property
    def segment_key(self) -> str:
        """The fingerprint of the `segment` step's inputs."""
        index, options = self.index, self.settings.segment
        images = fingerprint([(*image, key) for image, key in zip(index.images, index.keys, strict=True)])
        inputs = [self.class_inputs, index.validation_classes, images, self.region_shards]
        if options.join_copies:
            inputs.append(index.split_is_seeded and (options.test_fraction, options.split_seed))
        return fingerprint(inputs)

    @property
    def extract_key(self) -> str:
        """The fingerprint of the `extract` step's inputs. The images are no part of it: shards are keyed by content."""
        return fingerprint(*self.encoder_shards)

    def usable(self, records: Mapping[str, Record]) -> dict[str, Record]:
        """The records that a reader may use: those that fit each other, and these classes, images and encoders."""
        keys = {"segment": self.segment_key, "extract": self.extract_key}
        return consistent({step: one for step, one in records.items() if one.inputs == keys.get(step, one.inputs)})
