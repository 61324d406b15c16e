"""Choose, on held-out seen classes, how knowledge becomes an embedding."""

from dataclasses import asdict

from vgse.embeddings.relations import fit_relations
from vgse.parallel import side_by_side
from vgse.pipeline.job import Built, Job
from vgse.store import tensors


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    options, training, folds = run.settings.embed, run.training, run.folds
    knowledge, features = run.seen_knowledge, run.image_features(training.keys)
    heads = [run.head, *run.fold_heads]
    profiles = side_by_side(lambda head: run.profiles(training.keys, head), heads, "Measuring")
    relations, choice = fit_relations(features, training.labels, profiles, folds, knowledge, options)
    tensors.save(folder / "relations", relations)
    return Built({"relation": asdict(choice.relation), "anchor_weight": choice.anchor_weight})
