"""Reading what a run holds. Steps, the atlas, exports and the Python API all read through `StoredRun`."""

import io
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from vgse.arrays import Array
from vgse.attributes.head import Head
from vgse.attributes.names import AttributeNames
from vgse.attributes.parts import PartModel
from vgse.classifier.gate import Gate
from vgse.classifier.scorer import Scorer
from vgse.errors import InputError
from vgse.folds import Fold
from vgse.knowledge.matching import Match, match_description
from vgse.knowledge.vectors import Knowledge
from vgse.parallel import one_blas_thread
from vgse.regions.patches import Patches
from vgse.settings import Settings
from vgse.shards import Shards
from vgse.store import tensors
from vgse.store.folder import SHARDS, RunFolder
from vgse.store.migrations import migrate_images
from vgse.store.records import METRICS, STAGE_OF, WITHOUT_CLASSES, Record
from vgse.store.spec import RunSpec
from vgse.store.types import TrainingImages

if TYPE_CHECKING:
    import pandas as pd

    from vgse.embeddings.relations import ClassTable, Relations
    from vgse.encoders.extraction import Picture

T = TypeVar("T")
Keys = Sequence[str] | Array

IMAGES, NAMES = "images.parquet", "names.json"
PATCHES_AT_ONCE = 18_432


class UndeclaredReadError(RuntimeError):
    """A step read something that it does not declare, so it would not be redone when that changes."""


def open_run(path: Path) -> "StoredRun":
    """A run as it is now. It takes no lock, and stays the same whatever a writer does later."""
    folder = RunFolder(path)
    snapshot = folder.snapshot((".safetensors", ".parquet", ".json"))
    return StoredRun(folder.path, snapshot.spec, snapshot.records, snapshot.files.__getitem__)


class StoredRun:
    """A read-only view of a run, whose parts are parsed on first use.

    Args:
        path: The run folder.
        spec: The run's settings and data.
        records: The record of each step that is there, stale ones too.
        read: Gives the bytes of the file `step/name`.
        reads: For a step that is being built, the steps and parts of steps that it declares. Nothing else can be read.
        settings: For such a step, the settings that it declares.
    """

    def __init__(
        self,
        path: Path,
        spec: RunSpec,
        records: Mapping[str, Record],
        read: Callable[[str], bytes],
        reads: Collection[str] | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.path, self.spec, self.index, self.settings = path, spec, spec.index, settings or spec.settings
        self.records, self._usable, self._read, self._reads = records, spec.usable(records), read, reads
        self.added = self.index.new_classes
        self.names = self.index.classes + [addition.name for addition in self.added]
        self.seen = np.array(self.index.seen + [False] * len(self.added), bool)

    @property
    def class_order(self) -> Array:
        """The order in which users get the classes: by name, unless the data set has an order of its own."""
        is_sorted = self.index.classes == sorted(self.index.classes)
        return np.argsort(self.names) if is_sorted else np.arange(len(self.names))

    def _may_read(self, part: str) -> bool:
        return self._reads is None or part in self._reads or part.partition(".")[0] in self._reads

    def record(self, part: str) -> Record:
        """The record behind `step` or `step.part`, or an error that says how to finish that step."""
        if not self._may_read(part):
            raise UndeclaredReadError(f"This step reads '{part}', but does not declare it in the plan.")
        if record := self._usable.get(step := part.partition(".")[0]):
            return record
        if not self.names and step not in WITHOUT_CLASSES:
            raise InputError(f"{self.path}: its images have no classes, so it has attributes but no class model.")
        stage = STAGE_OF.get(step, step)
        raise InputError(f"{self.path}: the {stage} stage is missing or stale. Run `vgse {stage} {self.path}`.")

    def summary(self, step: str) -> dict[str, Any]:
        """A finished step's choices and counts."""
        return self.record(step).summary

    def load(self, name: str, kind: type[T], part: str = "") -> T:
        """The arrays `step/name` of a finished step. `part` is for a caller that passes on only that part of them."""
        record, file = self.record(part or name.partition("/")[0]), f"{name}.safetensors"
        return tensors.load(self._read(file), kind, self.path / file, record.format)

    def table(self, name: str) -> "pd.DataFrame":
        """The Parquet file `step/name`. The caller checks that the step is not stale."""
        import pandas as pd

        return pd.read_parquet(io.BytesIO(self._read(name)))

    def shards(self, name: str) -> Shards:
        """A folder of arrays by content key. Shards are only ever added, so they need no snapshot."""
        return Shards(self.path / SHARDS / name, f"Run `vgse extract {self.path}` to make them again.")

    @cached_property
    def regions(self) -> Shards:
        """Columns `mask` and `signature`."""
        self.record("segment")
        return self.shards(self.spec.region_shards)

    @cached_property
    def features(self) -> Shards:
        """The backbone's columns: `image` (features), `regions` (regions, channels), and any others that it gives."""
        self.record("extract.features")
        return self.shards(self.spec.feature_shards)

    @cached_property
    def _image_shards(self) -> list[Shards]:
        self.record("extract.image_features")
        return [self.shards(name) for name in reversed(self.spec.encoder_shards)]

    def image_features(self, keys: Keys) -> Array:
        """The image-text embedding, if the run has one, and then the backbone's features."""
        if not len(keys):
            return self.image_features(self.training.keys[:1])[:0]
        return np.hstack([shards.read("image", keys) for shards in self._image_shards], dtype=np.float32)

    @cached_property
    def regions_per_image(self) -> int:
        return self.features.read("regions", self.training.keys[:1]).shape[1]

    def patches(self, keys: Keys) -> Patches:
        """The regions of one image or more."""
        columns = [column.name for column in fields(Patches)] if self.spec.has_parts else ["regions"]
        return Patches(**{column: self.features.read(column, keys) for column in columns})

    def patch_chunks(self, keys: Keys) -> Iterator[Patches]:
        """The same, a bounded number of patches at a time."""
        size = max(1, PATCHES_AT_ONCE // self.regions_per_image)
        return (self.patches(keys[start : start + size]) for start in range(0, len(keys), size))

    def profiles(self, keys: Keys, head: Head | PartModel | None = None) -> Array:
        """The images' attributes as (images, attributes), under the run's own head or another."""
        head = head or self.head
        with one_blas_thread():
            return np.vstack([np.zeros((0, head.count), np.float32), *map(head.profile, self.patch_chunks(keys))])

    def feature_rows(self, keys: Keys, with_attributes: bool) -> Array:
        """`image_features`, and then the square roots of the attributes' strengths if those are wanted."""
        features = self.image_features(keys)
        return np.hstack([features, np.sqrt(self.profiles(keys))]) if with_attributes else features

    def image_path(self, path: str, split: str) -> Path:
        return Path(self.path if split == "example" else self.index.root, path)

    @cached_property
    def _images(self) -> "pd.DataFrame":
        return migrate_images(self.table(f"segment/{IMAGES}"))

    @property
    def all_images(self) -> "pd.DataFrame":
        """Columns path, label, split, group, key, `family` (empty without copies) and `skipped`: "", broken or copy."""
        self.record("segment")
        return self._images

    def images(self, *splits: str) -> "pd.DataFrame":
        """The usable images of `splits`: train, test, unlabelled or example."""
        for split in splits:
            self.record(f"segment.{split}")
        return self._images[self._images["split"].isin(splits) & (self._images["skipped"] == "")]

    @cached_property
    def training(self) -> TrainingImages:
        table = self.images("train")
        units = ("group " + table["group"]).where(table["group"] != "", table["key"])
        groups, _ = ("family " + table["family"]).where(table["family"] != "", units).factorize()
        return TrainingImages(table["key"].to_numpy(str), np.unique(table["label"], return_inverse=True)[1], groups)

    @cached_property
    def knowledge(self) -> Knowledge:
        return self.load("knowledge/knowledge", Knowledge)

    @cached_property
    def seen_knowledge(self) -> Knowledge:
        """The seen classes' rows of `knowledge`, which stay the same while unseen classes come and go."""
        knowledge = self.load("knowledge/knowledge", Knowledge, "knowledge.seen_vectors").subset(self.seen)
        return knowledge if self._may_read("knowledge.seen_anchors") else replace(knowledge, anchors=[])

    @cached_property
    def folds(self) -> list[Fold]:
        return self.load("cluster/folds", list[Fold])

    @cached_property
    def head(self) -> Head | PartModel:
        """What turns an image's regions into its attributes."""
        return self.part_model if self.spec.has_parts else self.patch_head

    @cached_property
    def part_model(self) -> PartModel:
        """`head`, in a run that has parts."""
        return self.load("cluster/head", PartModel)

    @cached_property
    def patch_head(self) -> Head:
        """`head`, in a run that has none."""
        return self.load("cluster/head", Head)

    @cached_property
    def model_names(self) -> AttributeNames:
        """What the parts and attributes are called before any renames, in a run that has parts."""
        self.record("name")
        return AttributeNames(**json.loads(self._read(f"name/{NAMES}")))

    @cached_property
    def fold_heads(self) -> Sequence[Head | PartModel]:
        if self.spec.has_parts:
            return self.load("cluster/fold_heads", list[PartModel])
        return self.load("cluster/fold_heads", list[Head])

    @cached_property
    def relations(self) -> "Relations":
        from vgse.embeddings.relations import Relations  # It brings in SciPy, which `predict` does not wait for.

        return self.load("relations/relations", Relations)

    def _class_table(self, part: str) -> "ClassTable":
        from vgse.embeddings.relations import ClassTable

        self.record("relations")
        return self.load("embed/classes", ClassTable, part)

    @cached_property
    def classes(self) -> "ClassTable":
        return self._class_table("embed.classes")

    @property
    def seen_embeddings(self) -> Array:
        return self._class_table("embed.seen").embeddings[self.seen]

    @cached_property
    def scorer(self) -> Scorer:
        return self.load("train/scorer", Scorer)

    @cached_property
    def gate(self) -> Gate:
        return self.load("train/gate", Gate)

    @cached_property
    def attribute_weights(self) -> Array | None:
        """The scorer's weights on the square roots of the strengths, as (classes, attributes). None if it reads none.

        With `train.model=attributes`, a class's logit is its row times those roots, plus `scorer.linear.bias`.
        """
        weights = self.scorer.linear.weights[:, self.gate.means.shape[1] :]
        return weights if weights.size else None

    def classifier_rows(self, keys: Keys) -> Array:
        """What the scorer reads of stored images: `image_features`, then the strengths' roots if it weighs any."""
        return self.feature_rows(keys, self.attribute_weights is not None)

    def classifier_row(self, picture: "Picture") -> Array:
        """One such row, for a picture from `RunEncoders.describe`."""
        roots = [] if self.attribute_weights is None else [np.sqrt(self.head.profile(picture.patches)[0])]
        return np.concatenate([picture.image, *roots], dtype=np.float32)

    @cached_property
    def description_matches(self) -> dict[int, list[Match]]:
        """For each described class's label, its phrases with the attributes that they match. Empty without parts."""
        texts = self.summary("knowledge").get("descriptions", {}) if self.names else {}
        return {
            label: match_description(texts[name], self.model_names, self.part_model.part_of, self.part_model.is_colour)
            for label, name in enumerate(self.names)
            if name in texts
        }

    @property
    def metrics(self) -> dict[str, Any]:
        self.record("evaluate")
        return json.loads(self._read(f"evaluate/{METRICS}"))
