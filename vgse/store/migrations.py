"""Reading what earlier releases stored. Everything is migrated in memory, so a read-only run opens too."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from vgse.settings import Settings, flatten
from vgse.store.records import Record

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

FORMAT_VERSION = 2

# Each setting that format 1 lacks, with the value that means what vgse did before there was such a setting.
# A run that predates a setting gets this value, whatever the default has become.
ADDED_SETTINGS: dict[str, Any] = {
    "segment.class_column": "",
    "segment.split_column": "",
    "segment.group_column": "",
    "segment.join_copies": False,
    "extract.image_text": "",
    "extract.objects": "auto",
    "cluster.parts": 0,
    "cluster.retention_weight": 3,
    "train.per_class": 10,
}


def migrate_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored `settings.json`, with dotted keys and with the settings that it predates."""
    return ADDED_SETTINGS | flatten(stored)


def fingerprinted(settings: Settings, section: str) -> dict[str, Any]:
    """A section's settings as they enter a fingerprint.

    An added setting counts only once it differs from the earlier behaviour, so adding one turns no stored step stale.
    """
    values = getattr(settings, section).model_dump().items()
    return {name: value for name, value in values if (f"{section}.{name}", value) not in ADDED_SETTINGS.items()}


def migrate_index(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored `index.json`. Format 1 kept each image's content key and stamp in its row."""
    if (rows := stored.pop("rows", None)) is None:
        return stored
    images, keys, stamps = [row[:4] for row in rows], [row[4] for row in rows], [row[5] for row in rows]
    return stored | {"images": images, "keys": keys, "stamps": stamps}


def migrate_record(step: str, stored: Callable[[str], Any], unstored: Callable[[], set[str]]) -> Record:
    """A step's record.

    `stored` gives the contents of any step's `step.json`, and `unstored` the keys of the images that have no regions.
    """

    def unreadable() -> list[str]:
        broken = stored("segment")["summary"]["broken"]
        return sorted(keys) if broken and len(keys := unstored()) <= broken else []

    record = Record(**{"unreadable": [], "format": 1, **stored(step)})
    if record.format > 1:
        return record
    gives, summary = _renamed(record.gives), _renamed(record.summary)
    record = replace(record, needs=_renamed(record.needs), gives=gives, summary=summary)
    match step:  # Format 1 gave fewer parts, had `extract` follow `segment`, and listed no unreadable images.
        case "segment":
            return replace(record, gives=gives | {"example": gives["all"]}, unreadable=unreadable())
        case "extract":
            return replace(
                record, needs={}, gives=gives | {"image_features": gives["features"]}, unreadable=unreadable()
            )
        case "embed" if "relations" in record.needs:
            return replace(record, gives=gives | {"seen": record.needs["relations"]})
        case "train":
            return replace(record, summary=summary | {"validation": stored("validation")["summary"]["metrics"]})
    return record


def migrate_arrays(arrays: dict[str, T], format: int) -> dict[str, T]:
    """The arrays of a step's safetensors file, by the names that they have now."""
    return arrays if format > 1 else _renamed(arrays)


def _renamed(stored: dict[str, T]) -> dict[str, T]:
    """Format 1 called the anchors hints."""
    return {key.replace("hint", "anchor"): value for key, value in stored.items()}


def migrate_images(table: "pd.DataFrame") -> "pd.DataFrame":
    """A stored `segment/images.parquet`. Format 1 knew no families of copies."""
    return table if "family" in table else table.assign(family="")
