"""Gathering what a run exports."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.exports.formats import export
from vgse.exports.types import ClassExport, ImageExport
from vgse.files import shareable_path
from vgse.store.reader import StoredRun


def export_run(run: StoredRun, path: Path, format: str | None, attribute_names: Sequence[str]) -> str:
    """Write the export, and describe it in a sentence."""
    table, order, vectors = run.classes, run.class_order, run.knowledge.vectors
    names = [run.names[label] for label in order]
    knowledge = vectors[0][order] if len(vectors) == 1 else None
    classes = ClassExport(
        names, run.seen[order], table.embeddings[order], table.profiles[order], knowledge, attribute_names
    )
    format = export(path, format, classes, lambda: _images(run, order))
    written = f"Wrote {path}: {len(names)} classes, embeddings of {table.embeddings.shape[1]} dimensions"
    if format == "xlsa17":
        written += f", features of {run.image_features(run.training.keys[:1]).shape[1]} dimensions"
    return written + "."


def _images(run: StoredRun, order: Array) -> ImageExport:
    """The first fold supplies the validation classes, with the embeddings that it predicted without their images."""
    rows = run.all_images[run.all_images["split"].isin(["train", "test"])]
    published, position = bool(run.settings.segment.splits), np.argsort(order)
    readable = (rows["skipped"] != "broken").to_numpy()
    found = run.image_features(rows["key"][readable].tolist())
    features = np.zeros((len(rows), found.shape[1]), np.float32)
    features[readable] = found
    embeddings = _with_width(run.classes.mix @ run.relations.embeddings[0], run.classes.embeddings.shape[1])
    return ImageExport(
        features,
        position[rows["label"]],
        [shareable_path(path, parts=2) for path in rows["path"]],
        is_test=(rows["split"] == "test").to_numpy(),
        usable=readable if published else (rows["skipped"] == "").to_numpy(),
        groups=rows["family"].where(rows["family"] != "", rows["group"]).tolist(),
        validation_classes=position[np.flatnonzero(run.seen)[run.folds[0].held_out]].tolist(),
        validation_embeddings=embeddings[order],
        keep_order=published,
    )


def _with_width(table: Array, width: int) -> Array:
    """`table` less its weakest columns, or with columns of zeros. A fold may find other attributes than the run."""
    kept = table[:, np.sort(np.argsort(-np.square(table).sum(axis=0))[:width])]
    return np.pad(kept, [(0, 0), (0, width - kept.shape[1])])
