"""Cut each image into regions, and settle the split: which images are usable, and on which side."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from vgse.data.copies import find_copies
from vgse.data.tables.sheets import write_csv
from vgse.encoders.extraction import Indexed
from vgse.errors import InputError
from vgse.files import fingerprint
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.index import Row
from vgse.pipeline.steps.extract import fill_shards

log = logging.getLogger(__name__)


def build(contents: Contents, folder: Path) -> Built:
    rows = contents.rows()
    files = [Indexed(contents.image_path(row.path, row.split), row.key) for row in rows if row.key]
    lost = _broken_and_gone(contents, files)
    errors = fill_shards(
        contents, [file for file in files if file.key not in lost], with_features=contents.until != "segment"
    )
    errors |= dict.fromkeys(["", *lost], "the file is missing, or cannot be read")

    table = pd.DataFrame(rows, columns=Row._fields).drop(columns="stamp")
    causes = table["key"].map(lambda key: errors.get(key, "").rpartition(": ")[2]).astype(str)
    table["skipped"] = np.where(causes == "", "", "broken")
    taught, test = (table[table["split"].isin(splits) & (causes == "")] for splits in (["train", "example"], ["test"]))
    _check_training(contents, taught)
    if len(test):
        originals = find_copies(*(contents.regions.read("signature", side["key"]) for side in (test, taught)))
        same_bytes = test["key"].map(dict(zip(taught["key"], range(len(taught)), strict=True)))
        originals = same_bytes.fillna(pd.Series(originals, test.index)).to_numpy(int)
        copies = test.index[originals >= 0]
        table.loc[copies, "skipped"] = "copy"
        causes[copies] = "a copy of the training image " + taught["path"].to_numpy()[originals[originals >= 0]]
    table.to_parquet(folder / "images.parquet")
    write_csv(pd.DataFrame({"path": table["path"], "cause": causes})[causes != ""], folder / "skipped.csv")

    usable = table[table["skipped"] == ""]
    summary = {split: int((usable["split"] == split).sum()) for split in ("train", "test", "unlabelled", "example")}
    summary |= {cause: int((table["skipped"] == cause).sum()) for cause in ("broken", "copy")}
    listing = contents.path / "segment" / "skipped.csv"
    if summary["broken"]:
        first = table["path"][table["skipped"] == "broken"].iloc[0]
        log.warning("Skipped %d broken images, such as %s. See %s.", summary["broken"], first, listing)
    if summary["copy"]:
        log.warning("Left out %d test images that are copies of training images. See %s.", summary["copy"], listing)

    train = usable[usable["split"] == "train"]
    names = [contents.names[label] if label >= 0 else "" for label in train["label"]]
    held_out = [contents.names[label] for label in contents.plan.index.validation_classes]
    gives = {
        "train": fingerprint(train["key"].tolist(), names, train["group"].tolist(), held_out),
        "unlabelled": fingerprint(usable["key"][usable["split"] == "unlabelled"].tolist()),
    }
    return gives, summary


def _broken_and_gone(contents: Contents, files: list[Indexed]) -> set[str]:
    """Broken files are tried again each time, but a run whose images are gone must not fail for want of them."""
    if not (earlier := contents.path / "segment" / "images.parquet").exists():
        return set()
    broken = set(pd.read_parquet(earlier).query("skipped == 'broken'")["key"])
    return {file.key for file in files if file.key in broken and not file.path.exists()}


def _check_training(contents: Contents, taught: pd.DataFrame) -> None:
    data = contents.plan.index.data
    if taught.empty:
        raise InputError(f"{data}: none of its training images can be read.")
    for label in np.setdiff1d(np.flatnonzero(contents.seen), taught["label"]):
        raise InputError(f"{data}: no training image of '{contents.names[label]}' can be read. Mend or remove them.")
