"""Discovering an object's parts, and then which colours and looks they have."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import torch
from torch.nn import functional

from vgse.arrays import Array, balanced_weights, unit_rows
from vgse.attributes import losses
from vgse.attributes.look_discovery import fit_looks
from vgse.attributes.neighbours import agreed_centres, kmeans_starts, merged_centres, patch_neighbours, spherical_kmeans
from vgse.attributes.objects import ObjectFinder, fit_finder
from vgse.attributes.parts import FoundParts, Objects, PartModel, Parts, in_batches
from vgse.regions.colours import COLOURS
from vgse.regions.patches import Patches
from vgse.settings import Cluster

MOST_PICTURES, MOST_PATCHES = 1500, 30_000  # for the parts; the looks learn from all
IDENTITY_DIRECTIONS, OWN_SHARE = 12, 0.7
BATCH, RATE = 1024, 0.1
FIRST_SHARPNESS, LAST_SHARPNESS = 2.0, 5.0
FEW_PARTS, USUAL_PARTS, MIXED_PARTS = 10, 16, 60
MOST_SCATTER = 0.4  # Birds have 0.2, and flowers, whose petals repeat, 0.6.
LEAST_LIKENESS = 0.47  # The mean cosine between pictures: about 0.6 for birds or flowers, and 0.4 for caltech101.
LEAST_ATTRIBUTES_A_PART, LOOKS_SHARE = 6, 0.37
PICTURES_A_LOOK, MOST_LOOKS = 10, 16
CLEAR_COLOUR, LEAST_PICTURES_SHARE = 0.3, 0.002


@dataclass(frozen=True)
class _Sample:
    """Regions of objects as unit `points`, with the picture that each is from and its place there."""

    points: Array
    pictures: Array
    places: Array


def discover_parts(
    patches: Patches, images: Array, labels: Array | None, options: Cluster, seed: int, device: str = "cpu"
) -> PartModel:
    """The attributes of these pictures' parts.

    Args:
        patches: The pictures' regions.
        images: The pictures' features, as (pictures, dimensions), which the looks should keep between them.
        labels: Their classes, counted from 0, if they have any.
        options: The `cluster` settings.
        seed: Draws the samples and the starts.
        device: Where the heads train.
    """
    rng, finder = np.random.default_rng(seed), fit_finder(patches)
    some = np.sort(rng.permutation(len(patches))[:MOST_PICTURES])
    is_mixed = np.square(unit_rows(images.astype(np.float32)).mean(axis=0)).sum() < LEAST_LIKENESS
    space = _part_space(patches, finder, options.dimensions, is_mixed)
    sample = _draw(patches, some, labels, finder, space, options.centre_focus, rng)
    count = options.parts or min(
        MIXED_PARTS if is_mixed else _parts_of_one_kind(sample), -(-options.attributes // LEAST_ATTRIBUTES_A_PART)
    )
    count = min(count, len(sample.points), max(options.attributes // 2, 1))
    if options.method == "kmeans":
        centres = spherical_kmeans(sample.points, count, seed)
    else:
        centres = _train(sample, kmeans_starts(sample.points, count, seed), labels, options, rng, device)
    parts = replace(space, centres=_top_to_bottom(centres, sample))

    found = FoundParts.of(patches, finder, parts)
    per_part = int(
        np.clip(min(LOOKS_SHARE * options.attributes // count, len(patches) // PICTURES_A_LOOK), 1, MOST_LOOKS)
    )
    looks = fit_looks(found, images, labels, per_part, options, seed, device)
    colours = _common_colours(found, options.attributes - count * per_part)
    return PartModel(finder, parts, looks, *np.nonzero(np.hstack([colours, np.ones((count, per_part), bool)])))


def _part_space(patches: Patches, finder: ObjectFinder, dimensions: int, is_mixed: bool) -> Parts:
    """A half-whitened space for the parts.

    For one kind of object, it leaves out how whole objects differ, so that all beaks meet. Mixed kinds keep that, since
    a wheel and a wing are different parts.
    """
    own_share, left_out = (0.0, 0) if is_mixed else (OWN_SHARE, IDENTITY_DIRECTIONS)
    batches = [Objects.of(few, finder) for few in in_batches(patches[:: -(-len(patches) // 500)])]
    means = np.concatenate([objects.means for objects in batches])
    mean = means.mean(axis=0)
    identity = np.linalg.svd(means - mean, full_matrices=False)[2][: min(left_out, len(mean) // 8)]
    rows = np.concatenate(
        [(one.features - mean - own_share * (one.means - mean)[:, None])[one.sureness > 0] for one in batches]
    )
    rows -= rows @ identity.T @ identity
    kept = min(dimensions, len(mean) - len(identity))
    variances, directions = scipy.linalg.eigh(rows.T @ rows, subset_by_index=(len(mean) - kept, len(mean) - 1))
    variances = np.maximum(variances, 1e-4 * variances[-1] + 1e-12)
    return Parts(
        mean,
        np.array(own_share, np.float32),
        np.ascontiguousarray(directions / variances**0.25, np.float32),
        np.empty(0),
    )


def _draw(
    patches: Patches,
    pictures: Array,
    labels: Array | None,
    finder: ObjectFinder,
    space: Parts,
    focus: float,
    rng: np.random.Generator,
) -> _Sample:
    """Regions on the objects of `pictures`. Those that draw attention are likelier, so a head gets parts of its own."""
    patches, points, is_on = patches[pictures], [], []
    for few in in_batches(patches):
        objects = Objects.of(few, finder)
        is_on.append(objects.sureness > 0)
        points.append(space.embed(objects)[is_on[-1]])
    rows, regions = np.nonzero(np.concatenate(is_on))
    odds = np.exp(focus * patches.objectness[rows, regions].astype(np.float64))
    odds *= 1 if labels is None else balanced_weights(labels[pictures])[rows]
    chosen = np.sort(np.argsort(rng.exponential(size=len(odds)) / odds)[: min(MOST_PATCHES, -(-len(odds) // 2))])
    places = patches.places[rows, regions].astype(np.float32)
    return _Sample(np.concatenate(points)[chosen], pictures[rows[chosen]], places[chosen])


def _parts_of_one_kind(sample: _Sample) -> int:
    """Few if the object's parts repeat all over it, and else the usual number."""
    return USUAL_PARTS if _relative_scatter(sample) <= MOST_SCATTER else FEW_PARTS


def _relative_scatter(sample: _Sample) -> float:
    """How widely a typical part lies scattered within a picture, as a share of the whole object's scatter."""
    winners = (sample.points @ agreed_centres(sample.points, min(FEW_PARTS, len(sample.points)), 0).T).argmax(axis=1)
    of_parts = [_scatter(sample.places[winners == part], sample.pictures[winners == part]) for part in set(winners)]
    return float(np.median(of_parts)) / max(_scatter(sample.places, sample.pictures), 1e-9)


def _scatter(places: Array, keys: Array) -> float:
    """The variance of places about the mean of those with the same key."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(groups, axis) / sizes for axis in places.T], axis=1)
    return float(np.square(places - means[groups]).sum() / max(len(keys) - len(sizes), 1))


def _train(
    sample: _Sample, starts: Array, labels: Array | None, options: Cluster, rng: np.random.Generator, device: str
) -> Array:
    """The clustering head: a region should share its part with its neighbours, which lie on other kinds of object.

    A head trains from each of `starts` (starts, parts, dimensions), with a softmax that begins soft and sharpens. Any
    one may still merge a crown with a face, so what they agree on trains once more.
    """
    classes = labels[sample.pictures] if labels is not None and options.other_classes else None
    gpu = torch.device(device).index
    neighbours = patch_neighbours(sample.points, sample.pictures, options.neighbours, classes, gpu=gpu)
    points = torch.tensor(sample.points, device=device)

    def trained(start: Array, steps: int, rate: float, first_sharpness: float) -> Array:
        centres = torch.tensor(start, device=device).requires_grad_()
        optimiser = torch.optim.Adam([centres], fused=True)
        for progress in np.arange(steps) / steps:
            batch = rng.integers(len(points), size=BATCH)
            partners = neighbours[batch, rng.integers(options.neighbours, size=BATCH)]
            sharpness = first_sharpness + (LAST_SHARPNESS - first_sharpness) * progress
            logits = points[np.r_[batch, partners]] @ (sharpness * functional.normalize(centres, dim=2)).mT
            own, others = logits.softmax(dim=2).chunk(2, dim=1)
            loss = options.neighbour_weight * losses.neighbour_loss(own, others)
            loss += options.entropy_weight * losses.entropy_loss(own)
            optimiser.param_groups[0]["lr"] = rate * (1 - progress)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return unit_rows(centres.detach().cpu().numpy())

    agreed = merged_centres(trained(starts, options.steps * 3 // 2, RATE, FIRST_SHARPNESS))
    return trained(agreed[None], options.steps // 2, RATE / 5, LAST_SHARPNESS)[0]


def _top_to_bottom(centres: Array, sample: _Sample) -> Array:
    """The centres in the order of their parts' mean height in the picture."""
    winners = (sample.points @ centres.T).argmax(axis=1)
    sums, sizes = (np.bincount(winners, weights, len(centres)) for weights in (sample.places[:, 1], None))
    return centres[np.argsort(sums / np.maximum(sizes, 1), kind="stable")]


def _common_colours(found: FoundParts, most: int) -> Array:
    """Which colours each part clearly has in enough pictures, as (parts, colours), and at most `most` in all.

    A colour that never makes up most of a part has only spilled over from its neighbours, or from the background.
    """
    shares = found.colours * (found.areas >= 0.5)[..., None]
    counts = (shares >= CLEAR_COLOUR).sum(axis=0) * ((shares >= 0.5).sum(axis=0) >= 2)
    is_kept = np.zeros(counts.size, bool)
    is_kept[np.argsort(-counts, axis=None, kind="stable")[:most]] = True
    return is_kept.reshape(-1, len(COLOURS)) & (counts >= max(2, LEAST_PICTURES_SHARE * len(found.areas)))
