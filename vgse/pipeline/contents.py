"""What a run holds, read on first use. Steps and the Python API both read through this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from vgse.arrays import Array
from vgse.attributes.head import Head
from vgse.classifier.gate import Gate
from vgse.classifier.scorer import Scorer
from vgse.data.names import name_key
from vgse.devices import pick_device
from vgse.embeddings.relations import ClassTable
from vgse.encoders.extraction import Cutter
from vgse.encoders.runtime import Backbone, load_backbone
from vgse.errors import InputError
from vgse.folds import Fold
from vgse.knowledge.vectors import Knowledge
from vgse.pipeline import storage
from vgse.pipeline.index import Row
from vgse.pipeline.plan import STAGES, STEPS, Plan
from vgse.shards import Shards

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
Built = tuple[dict[str, str], dict[str, Any]]  # A step's `gives` and `summary`.

EXAMPLES = "examples"
CHUNK = 1024


@dataclass(frozen=True)
class TrainingImages:
    """The training images. Labels count among the seen classes alone, so unseen ones can come and go.

    `groups` numbers the images that must stay together: a group that the data set names, or copies of one file.
    """

    keys: Array
    labels: Array
    groups: Array


class Contents:
    def __init__(self, plan: Plan, module: Any = None, until: str = STAGES[-1], reuse: Path | None = None) -> None:
        self.plan, self.settings, self.path = plan, plan.settings, plan.folder.path
        self.module, self.until, self.reuse = module, until, reuse
        index, present = plan.index, {name_key(name) for name in plan.index.classes}
        self.added = [addition for addition in index.added if name_key(addition.name) not in present]
        self.names = index.classes + [addition.name for addition in self.added]
        self.seen = np.array(index.seen + [False] * len(self.added), bool)

    @property
    def class_order(self) -> Array:
        """The order in which users get the classes: by name, unless the data set has an order of its own."""
        is_sorted = self.plan.index.classes == sorted(self.plan.index.classes)
        return np.argsort(self.names) if is_sorted else np.arange(len(self.names))

    def require(self, step: str) -> dict[str, Any]:
        """A finished step's summary, or an error that says how to finish it."""
        if record := self.plan.finished().get(step):
            return record.summary
        if all(other.name != step for other in self.plan.steps()):
            raise InputError(f"{self.path}: its images have no classes, so it has attributes but no class model.")
        stage = next(other.stage for other in STEPS if other.name == step)
        raise InputError(f"{self.path}: the {stage} stage is missing or stale. Run `vgse {stage} {self.path}`.")

    def load(self, name: str, kind: type[T]) -> T:
        """The file `step/name` of a finished step."""
        self.require(name.partition("/")[0])
        return storage.load(self.path / name, kind)

    @property
    def device(self) -> str:
        return pick_device(self.settings.device)

    @property
    def backbone_is_new(self) -> bool:
        record = self.plan.folder.record("extract")
        return record is None or record.gives["features"] != self.plan.features_name

    @cached_property
    def backbone(self) -> Backbone:
        return load_backbone(self.plan.backbone, self.device, self.module)

    def cutter(self, backbone: Backbone | None) -> Cutter:
        regions = self.settings.segment.grid, self.settings.segment.compactness
        if backbone is None:
            return Cutter(*regions)
        return Cutter(*regions, self.settings.extract.mode == "crops", backbone.info.size, backbone.info.resample)

    @cached_property
    def regions(self) -> Shards:
        """Columns `mask` and `signature`, by content key."""
        return Shards(self.path / "shards" / self.plan.regions_name)

    @cached_property
    def features(self) -> Shards:
        """Columns `image` (features) and `regions` (regions, channels), by content key."""
        return Shards(self.path / "shards" / self.plan.features_name)

    def image_features(self, keys: Sequence[str] | Array) -> Array:
        if not len(keys):
            return self.image_features(self.training.keys[:1])[:0]
        return self.features.read("image", keys).astype(np.float32)

    def patch_chunks(self, keys: Sequence[str] | Array) -> Iterator[Array]:
        """Region features as (images, regions, channels), a bounded number of images at a time."""
        return (self.features.read("regions", keys[start : start + CHUNK]) for start in range(0, len(keys), CHUNK))

    def rows(self) -> list[Row]:
        """The data set's images, then the examples of added classes."""
        first = len(self.plan.index.classes)
        return self.plan.index.rows + [
            Row(f"{EXAMPLES}/{name}", label, "example", "", Path(name).stem)
            for label, addition in enumerate(self.added, start=first)
            for name in addition.examples
        ]

    def image_path(self, path: str, split: str) -> Path:
        return Path(self.path if split == "example" else self.plan.index.root, path)

    @cached_property
    def all_images(self) -> "pd.DataFrame":
        """Columns path, label, split, group, key, and `skipped`: empty, broken or copy."""
        import pandas as pd

        self.require("segment")
        return pd.read_parquet(self.path / "segment" / "images.parquet")

    def images(self, *splits: str) -> "pd.DataFrame":
        """The usable images of `splits`."""
        table = self.all_images
        return table[table["split"].isin(splits) & (table["skipped"] == "")]

    @cached_property
    def training(self) -> TrainingImages:
        table = self.images("train")
        groups, _ = ("group " + table["group"]).where(table["group"] != "", table["key"]).factorize()
        return TrainingImages(table["key"].to_numpy(str), np.unique(table["label"], return_inverse=True)[1], groups)

    @cached_property
    def knowledge(self) -> Knowledge:
        return self.load("knowledge/knowledge", Knowledge)

    @cached_property
    def folds(self) -> list[Fold]:
        return self.load("cluster/folds", list[Fold])

    @cached_property
    def head(self) -> Head:
        return self.load("cluster/head", Head)

    @cached_property
    def classes(self) -> ClassTable:
        self.require("relations")
        return self.load("embed/classes", ClassTable)

    @cached_property
    def scorer(self) -> Scorer:
        return self.load("train/scorer", Scorer)

    @cached_property
    def gate(self) -> Gate:
        return self.load("train/gate", Gate)
