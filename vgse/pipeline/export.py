"""Gathering what a run exports."""

from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.pipeline.contents import Contents
from vgse.pipeline.formats import ClassExport, ImageExport, export


def export_run(contents: Contents, path: Path, format: str | None) -> str:
    """Write the export, and describe it in a sentence."""
    table, order, vectors = contents.classes, contents.class_order, contents.knowledge.vectors
    names = [contents.names[label] for label in order]
    knowledge = vectors[0][order] if len(vectors) == 1 else None
    classes = ClassExport(names, contents.seen[order], table.embeddings[order], table.profiles[order], knowledge)
    format = export(path, format, classes, lambda: _images(contents, order))
    written = f"Wrote {path}: {len(names)} classes, embeddings of {table.embeddings.shape[1]} dimensions"
    if format == "xlsa17":
        written += f", features of {contents.image_features(contents.training.keys[:1]).shape[1]} dimensions"
    return written + "."


def _images(contents: Contents, order: Array) -> ImageExport:
    """The first fold supplies the validation classes, with the embeddings that it predicted without their images."""
    from vgse.embeddings.relations import Relations

    rows = contents.all_images[contents.all_images["split"].isin(["train", "test"])]
    published, position = bool(contents.settings.segment.splits), np.argsort(order)
    readable = (rows["skipped"] != "broken").to_numpy()
    found = contents.image_features(rows["key"][readable].tolist())
    features = np.zeros((len(rows), found.shape[1]), np.float32)
    features[readable] = found
    embeddings = contents.classes.embeddings.copy()
    embeddings[contents.seen] = contents.load("relations/relations", Relations).embeddings[0]
    return ImageExport(
        features,
        position[rows["label"]],
        rows["path"].tolist(),
        is_test=(rows["split"] == "test").to_numpy(),
        usable=readable if published else (rows["skipped"] == "").to_numpy(),
        groups=rows["group"].tolist(),
        validation_classes=position[np.flatnonzero(contents.seen)[contents.folds[0].held_out]].tolist(),
        validation_embeddings=embeddings[order],
        keep_order=published,
    )
