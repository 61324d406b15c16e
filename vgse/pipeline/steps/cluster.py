"""Discover the attributes, and do so again for each fold without its held-out classes."""

import numpy as np

from vgse.arrays import Array
from vgse.attributes.discovery import Discovery
from vgse.attributes.head import Head
from vgse.attributes.part_discovery import discover_parts
from vgse.attributes.parts import PartModel
from vgse.folds import Fold, make_folds
from vgse.parallel import side_by_side
from vgse.pipeline.job import Built, Job
from vgse.pipeline.limits import check_patches
from vgse.store import tensors
from vgse.store.reader import StoredRun
from vgse.training import seeded


def build(job: Job) -> Built:
    run, folder, device = job.run, job.folder, job.encoders.device
    everything, folds = np.arange(len(run.training.keys)), _folds(run)
    parts = [everything, *(fold.fit for fold in folds)]
    check_patches(run.spec, min(map(len, parts)) * run.regions_per_image)
    with seeded(run.settings.seed):
        head, *fold_heads = side_by_side(
            lambda turn: fit_head(run, parts[turn], turn, device), range(len(parts)), "Clustering"
        )
    tensors.save(folder / "head", head)
    tensors.save(folder / "folds", folds)
    tensors.save(folder / "fold_heads", fold_heads)
    return Built({"attributes": head.count, "folds": len(folds)})


def _folds(run: StoredRun) -> list[Fold]:
    """A class that no source covers cannot be predicted, so it is never held out."""
    if not run.names:
        return []
    settings, training, seen = run.settings, run.training, np.flatnonzero(run.seen)
    eligible = np.flatnonzero(run.seen_knowledge.covered.any(axis=1))
    own = np.intersect1d(np.searchsorted(seen, run.index.validation_classes), eligible).tolist()
    first = own if len(own) <= len(eligible) - 2 else []
    return make_folds(training.labels, settings.cluster.folds, settings.seed, training.groups, eligible, first)


def fit_head(run: StoredRun, rows: Array, turn: int, device: str) -> Head | PartModel:
    """A head for these training images. Each `turn` has its own seed."""
    options, training, seed = run.settings.cluster, run.training, run.settings.seed + 1000 * turn
    most = -(-max(options.max_patches, options.attributes) // run.regions_per_image)
    rows = rows[_balanced_sample(training.labels[rows], most, seed)]
    patches = run.patches(training.keys[rows])
    present, labels = np.unique(training.labels[rows], return_inverse=True)
    if run.spec.has_parts:
        images = run.features.read("image", training.keys[rows])
        return discover_parts(patches, images, labels if run.names else None, options, seed, device)
    values = options.model_dump(exclude={"max_patches", "folds", "parts", "retention_weight"})
    discovery = Discovery(**values, seed=seed, device=device)
    if not run.names:
        return discovery.fit(patches.regions)
    knowledge = run.seen_knowledge.subset(present)
    return discovery.fit(patches.regions, labels, knowledge.joined(around=np.ones(len(present), bool)))


def _balanced_sample(labels: Array, most: int, seed: int) -> Array:
    """Up to `most` rows, in order, taken from the classes in turn so that small ones stay whole."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turns = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(by_class[np.argsort(turns, kind="stable")[:most]])
