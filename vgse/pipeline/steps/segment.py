"""Cut each image into regions, and settle the split: which images are usable, and on which side."""

import logging

import numpy as np
import pandas as pd

from vgse.data.copies import copy_families, find_copies
from vgse.data.families import family_names, split_by_family
from vgse.data.layouts.listing import ImageRecord
from vgse.data.tables.sheets import write_csv
from vgse.errors import InputError
from vgse.files import fingerprint
from vgse.pipeline.filling import MISSING, fill_shards, region_columns
from vgse.pipeline.job import Built, Job
from vgse.shards import Shards
from vgse.store.reader import IMAGES, StoredRun

log = logging.getLogger(__name__)

SKIPPED = "skipped.csv"


def build(job: Job) -> Built:
    run = job.run
    errors = fill_shards(job, "Segmenting", job.encoders.regions, {run.spec.region_shards: region_columns})
    regions = run.shards(run.spec.region_shards)

    table = pd.DataFrame(
        [(*image, key) for image, key in run.index.keyed_images], columns=[*ImageRecord._fields, "key"]
    )
    causes = table["key"].map(lambda key: errors.get(key, "").rpartition(": ")[2] if key else MISSING).astype(str)
    table = table.assign(skipped=np.where(causes == "", "", "broken"), family="")
    _check_training(run, table)
    if run.settings.segment.join_copies and run.names:
        _join_copies(run, table, regions)
    originals = _originals_of_test_images(table, regions)
    table.loc[originals.index, "skipped"] = "copy"
    causes[originals.index] = "a copy of the training image " + originals
    table.to_parquet(job.folder / IMAGES)
    write_csv(pd.DataFrame({"path": table["path"], "cause": causes})[causes != ""], job.folder / SKIPPED)
    return Built(_summary(run, table), _fingerprints(run, table), sorted(errors))


def _usable(table: pd.DataFrame, *splits: str) -> pd.DataFrame:
    return table[table["split"].isin(splits) & (table["skipped"] == "")]


def _check_training(run: StoredRun, table: pd.DataFrame) -> None:
    data, labels = run.index.data, _usable(table, "train")["label"]
    if labels.empty:
        raise InputError(f"{data}: none of its training images can be read.")
    for label in np.setdiff1d(np.flatnonzero(run.seen), labels):
        raise InputError(f"{data}: no training image of '{run.names[label]}' can be read. Mend or remove them.")


def _join_copies(run: StoredRun, table: pd.DataFrame, regions: Shards) -> None:
    """Fill in the column `family`, and draw a seeded split again so that each family lies on one side.

    Unseen classes' images and a given split's test images are in no family, since test data decides nothing.
    """
    options, is_seeded = run.settings.segment, run.index.split_is_seeded
    pool = _usable(table, "train", "test") if is_seeded else _usable(table, "train")
    pool = pool[run.seen[pool["label"]]]
    keys, places = np.unique(pool["key"].to_numpy(str), return_inverse=True)
    table.loc[pool.index, "family"] = family_names(pool, copy_families(regions.read("signature", keys))[places])
    if is_seeded and (table["family"] != "").any():
        split = table[table["split"].isin(["train", "test"])]
        table.loc[split.index, "split"] = split_by_family(split, run.seen, options.test_fraction, options.split_seed)


def _originals_of_test_images(table: pd.DataFrame, regions: Shards) -> pd.Series:
    """For each test image that is a copy of a training image or an example, the path of that one."""
    taught, test = _usable(table, "train", "example"), _usable(table, "test")
    rows = find_copies(*(regions.read("signature", side["key"]) for side in (test, taught)))
    same_bytes = test["key"].map(dict(zip(taught["key"], range(len(taught)), strict=True)))
    rows = same_bytes.fillna(pd.Series(rows, test.index)).to_numpy(int)
    return pd.Series(taught["path"].to_numpy()[rows[rows >= 0]], test.index[rows >= 0], dtype=str)


def _summary(run: StoredRun, table: pd.DataFrame) -> dict[str, int]:
    summary = {split: len(_usable(table, split)) for split in ("train", "test", "unlabelled", "example")}
    summary |= {cause: int((table["skipped"] == cause).sum()) for cause in ("broken", "copy")}
    listing = run.path / "segment" / SKIPPED
    if summary["broken"]:
        first = table["path"][table["skipped"] == "broken"].iloc[0]
        log.warning("Skipped %d broken images, such as %s. See %s.", summary["broken"], first, listing)
    if summary["copy"]:
        log.warning("Left out %d test images that are copies of training images. See %s.", summary["copy"], listing)
    return summary


def _fingerprints(run: StoredRun, table: pd.DataFrame) -> dict[str, str]:
    """One for each kind of image that may be learned from. Paths are no part of them, nor are the unseen classes."""
    train, examples = _usable(table, "train"), _usable(table, "example")
    names = [run.names[label] if label >= 0 else "" for label in train["label"]]
    held_out = [run.names[label] for label in run.index.validation_classes]
    families = train["family"].factorize()[0].tolist() if (train["family"] != "").any() else []
    return {
        "train": fingerprint(train["key"].tolist(), names, train["group"].tolist(), held_out, *families),
        "unlabelled": fingerprint(_usable(table, "unlabelled")["key"].tolist()),
        "example": fingerprint(examples["key"].tolist(), examples["label"].tolist()),
    }
