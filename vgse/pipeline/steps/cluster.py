"""Discover the attributes, and do so again for each fold without its held-out classes."""

from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.attributes.discovery import Discovery
from vgse.attributes.head import Head
from vgse.folds import Fold, make_folds
from vgse.parallel import side_by_side
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.index import check_size
from vgse.training import seeded


def build(contents: Contents, folder: Path) -> Built:
    options, regions = contents.settings.cluster, contents.settings.segment.grid**2
    everything, folds = np.arange(len(contents.training.keys)), _folds(contents)
    parts = [everything, *(fold.fit for fold in folds)]
    check_size(contents.plan.index.data, [], [], min(map(len, parts)) * regions, options.attributes)
    with seeded(contents.settings.seed):
        head, *fold_heads = side_by_side(
            lambda turn: fit_head(contents, parts[turn], turn), range(len(parts)), "Clustering"
        )
    storage.save(folder / "head", head)
    storage.save(folder / "folds", folds)
    storage.save(folder / "fold_heads", fold_heads)
    return {}, {"attributes": options.attributes, "folds": len(folds)}


def _folds(contents: Contents) -> list[Fold]:
    """A class that no source covers cannot be predicted, so it is never held out."""
    if not contents.names:
        return []
    settings, training, seen = contents.settings, contents.training, np.flatnonzero(contents.seen)
    eligible = np.flatnonzero(contents.knowledge.covered[seen].any(axis=1))
    own = np.intersect1d(np.searchsorted(seen, contents.plan.index.validation_classes), eligible).tolist()
    first = own if len(own) <= len(eligible) - 2 else []
    return make_folds(training.labels, settings.cluster.folds, settings.seed, training.groups, eligible, first)


def fit_head(contents: Contents, rows: Array, turn: int) -> Head:
    """A head for these training images. Each `turn` has its own seed."""
    settings, training = contents.settings, contents.training
    options = settings.cluster.model_dump(exclude={"max_patches", "folds"})
    discovery = Discovery(**options, seed=settings.seed + 1000 * turn, device=contents.device)
    most = -(-max(settings.cluster.max_patches, settings.cluster.attributes) // settings.segment.grid**2)
    rows = rows[_balanced_sample(training.labels[rows], most, discovery.seed)]
    patches = contents.features.read("regions", training.keys[rows])
    if not contents.names:
        return discovery.fit(patches)
    present, labels = np.unique(training.labels[rows], return_inverse=True)
    knowledge = contents.knowledge.subset(np.flatnonzero(contents.seen)[present])
    return discovery.fit(patches, labels, knowledge.joined(around=np.ones(len(present), bool)))


def _balanced_sample(labels: Array, most: int, seed: int) -> Array:
    """Up to `most` rows, in order, taken from the classes in turn so that small ones stay whole."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turns = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(by_class[np.argsort(turns, kind="stable")[:most]])
