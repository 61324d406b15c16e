"""Choose, on held-out seen classes, how knowledge becomes an embedding."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from vgse.attributes.head import Head
from vgse.embeddings.relations import fit_relations
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents


def build(contents: Contents, folder: Path) -> Built:
    options, training, folds = contents.settings.embed, contents.training, contents.folds
    knowledge, features = contents.knowledge.subset(contents.seen), contents.image_features(training.keys)
    heads = [contents.head, *contents.load("cluster/fold_heads", list[Head])]
    chunks = [[head.profile(chunk) for head in heads] for chunk in contents.patch_chunks(training.keys)]

    profiles = [np.concatenate(parts) for parts in zip(*chunks, strict=True)]
    relations, choice = fit_relations(features, training.labels, profiles, folds, knowledge, options)
    storage.save(folder / "relations", relations)
    return {}, {"relation": asdict(choice.relation), "hint_weight": choice.anchor_weight}
