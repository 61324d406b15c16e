"""Nearest neighbours and k-means of unit vectors, with faiss."""

import math

import faiss
import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward

from vgse.arrays import Array, class_means, unit_rows

EXACT_UP_TO = 10_000
RECALL = 0.92
LOOK_FURTHER = 40
STARTS = 8


def nearest(points: Array, k: int, *, gpu: int | None = None) -> Array:
    """Each point's `k` nearest points, itself among them, as (points, k). Missing ones are -1.

    The search is exact on a GPU and for small sets. Otherwise it probes the nearest cells of an inverted file.
    """
    count, dimensions = points.shape
    index: faiss.Index = faiss.IndexFlatIP(dimensions)
    if gpu is not None and gpu < faiss.get_num_gpus():
        resources = faiss.StandardGpuResources()
        index = faiss.index_cpu_to_gpu(resources, gpu, index)
    elif count > EXACT_UP_TO:
        cells = faiss.IndexIVFFlat(index, dimensions, int(math.sqrt(count)), faiss.METRIC_INNER_PRODUCT)
        cells.cp.max_points_per_centroid = 64
        cells.train(points)
        cells.nprobe = _probes_needed(cells, points, k)
        index = cells
    index.add(points)
    return index.search(points, k)[1]


def _probes_needed(cells: faiss.IndexIVFFlat, points: Array, k: int) -> int:
    """How many cells hold `RECALL` of the true neighbours, for a sample of the points. It depends much on the data."""
    sample = points[:: len(points) // 300]
    _, truth = faiss.knn(sample, points, k, faiss.METRIC_INNER_PRODUCT)
    _, homes = cells.quantizer.search(points[truth.ravel()], 1)
    ranks = cells.quantizer.search(sample, cells.nlist)[1].argsort(axis=1)
    return int(np.quantile(np.take_along_axis(ranks, homes.reshape(truth.shape), axis=1), RECALL)) + 1


def patch_neighbours(
    points: Array, images: Array, k: int, labels: Array | None = None, *, gpu: int | None = None
) -> Array:
    """The `k` nearest patches from other images, as (patches, k). Where there are fewer, they repeat.

    Patches of one image share their surroundings, so they would be each other's neighbours whatever they show.
    With `labels`, one for each patch, neighbours come from other classes wherever any are near.
    """
    found = nearest(points, k + int(np.bincount(images).max()) + (0 if labels is None else LOOK_FURTHER), gpu=gpu)
    usable = (found >= 0) & (images[found] != images[:, None])
    if labels is not None:
        foreign = usable & (labels[found] != labels[:, None])
        usable = np.where(foreign.any(axis=1, keepdims=True), foreign, usable)
    found = np.take_along_axis(found, np.argsort(~usable, axis=1, kind="stable"), axis=1)
    columns = np.arange(k) % np.maximum(usable.sum(axis=1, keepdims=True), 1)
    return np.take_along_axis(found, columns, axis=1)


def spherical_kmeans(points: Array, k: int, seed: int) -> Array:
    """`k` unit centres, as (k, dimensions)."""
    kmeans = faiss.Kmeans(points.shape[1], k, niter=15, spherical=True, seed=seed, min_points_per_centroid=1)
    kmeans.train(points)
    assert kmeans.centroids is not None
    return kmeans.centroids


def agreed_centres(points: Array, k: int, seed: int) -> Array:
    """`k` unit centres on which several starts of k-means agree. They depend far less on the seed than one start's."""
    return merged_centres(kmeans_starts(points, k, seed))


def kmeans_starts(points: Array, k: int, seed: int) -> Array:
    """The centres of several starts of k-means, as (starts, k, dimensions)."""
    return np.stack([spherical_kmeans(points, k, (STARTS * seed + start) % 2**31) for start in range(STARTS)])


def merged_centres(sets: Array) -> Array:
    """One set of unit centres from several, given as (sets, k, dimensions): the means of Ward's `k` groups of them."""
    found, k = np.vstack(list(sets)), sets.shape[1]
    return unit_rows(class_means(found, cut_tree(ward(found), k).ravel(), k))
