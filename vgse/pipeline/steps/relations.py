"""Choose, on held-out seen classes, how knowledge becomes an embedding."""

from dataclasses import asdict

import numpy as np

from vgse.embeddings.relations import fit_relations
from vgse.pipeline.job import Built, Job
from vgse.store import tensors


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    options, training, folds = run.settings.embed, run.training, run.folds
    knowledge, features = run.seen_knowledge, run.image_features(training.keys)
    heads = [run.head, *run.fold_heads]
    chunks = [[head.profile(chunk) for head in heads] for chunk in run.patch_chunks(training.keys)]

    profiles = [np.concatenate(parts) for parts in zip(*chunks, strict=True)]
    relations, choice = fit_relations(features, training.labels, profiles, folds, knowledge, options)
    tensors.save(folder / "relations", relations)
    return Built({"relation": asdict(choice.relation), "anchor_weight": choice.anchor_weight})
