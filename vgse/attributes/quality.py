"""How good the attributes are: how alike their patches look, how many classes share them, and whether they recur.

A patch belongs to the attribute that it is most likely to show. `winners` holds that attribute for each patch.
"""

from collections.abc import Sequence

import numpy as np

from vgse.arrays import Array, class_means, unit_rows
from vgse.attributes.parts import FoundParts, PartModel
from vgse.regions.colours import COLOURS
from vgse.regions.patches import Patches

SHOWN_TOGETHER = 4


def cross_counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """How often each pair of a row number and a column number occurs."""
    return np.bincount(rows.astype(np.int64) * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def coherence(points: Array, winners: Array, count: int) -> Array:
    """The mean cosine between two different patches of each attribute. NaN where it has fewer than two."""
    sizes = np.bincount(winners, minlength=count)
    lengths = (class_means(points, winners, count) ** 2).sum(axis=1)
    return np.where(sizes > 1, (sizes * lengths - 1) / np.maximum(sizes - 1, 1), np.nan)


def sharing(counts: Array) -> tuple[Array, Array]:
    """Each attribute's share of patches in its top class, and its effective number of classes. NaN without patches.

    `counts` is (attributes, classes). The effective number is the exponential of the entropy over classes, so an
    attribute that is spread evenly over five classes has 5.
    """
    sizes = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(sizes > 0, sizes, np.nan)
    return shares.max(axis=1), np.exp(-(shares * np.log(np.maximum(shares, 1e-12))).sum(axis=1))


def region_attributes(model: PartModel, patches: Patches, found: FoundParts | None = None) -> Array:
    """The two attributes that each region belongs to, as (pictures, regions, 2).

    They are its part's likeliest look, and its part with the region's own commonest colour. The second is -1 where
    there is no such attribute, and both are off the object. `found` saves finding the parts again.
    """
    found = found or model.find(patches)
    looks = len(COLOURS) + model.looks.shares(found.features).argmax(axis=2)
    traits = np.dstack([np.take_along_axis(looks, found.winners, axis=1), patches.colours.argmax(axis=2)])
    return attribute_numbers(model, found.winners[..., None], traits)


def attribute_numbers(model: PartModel, parts: Array, traits: Array) -> Array:
    """The attribute for each pair of a part and a trait, or -1 where there is none or the part is -1."""
    part_count, look_count = model.looks.centres.shape[:2]
    numbers = np.full((part_count + 1, len(COLOURS) + look_count), -1)
    numbers[model.part_of, model.trait_of] = np.arange(model.count)
    return numbers[parts, traits]


def stability(winners: Array, others: Sequence[Array], count: int) -> Array:
    """Each attribute's Jaccard overlap with its best match in another clustering, as a mean over `others`.

    Each array is (patches,), or (..., 2) as from `region_attributes`. A patch with -1 in only one of two clusterings
    counts against their overlap.
    """
    columns = winners.shape[-1] if winners.ndim > 1 else 1
    own, overlaps = winners.reshape(-1, columns) + 1, []
    for other in (other.reshape(-1, columns) + 1 for other in others):
        shape = (count + 1, max(int(other.max()), 1) + 1)
        both = np.sum([cross_counts(ours, theirs, shape) for ours in own.T for theirs in other.T], axis=0)
        either = (both.sum(axis=1, keepdims=True) + both.sum(axis=0)) / columns - both
        overlaps.append((both / np.maximum(either, 1))[1:, 1:].max(axis=1))
    return np.mean(overlaps, axis=0)


def members(winners: Array, merit: Array, images: Array, count: int, most: int) -> list[Array]:
    """Up to `most` patches of each attribute, highest `merit` first, and no two from one image."""
    order = np.lexsort((-merit, winners))
    groups = np.split(order, np.searchsorted(winners[order], np.arange(1, count)))
    return [group[np.sort(np.unique(images[group], return_index=True)[1])[:most]] for group in groups]


def odd_patch(groups: Sequence[Array], judged: Array, images: Array, trials: int = 100, seed: int = 0) -> Array:
    """For each attribute, how often a judge finds one patch of another among four of its own. Chance is 0.2.

    `groups` lists the patches to draw from, as `members` gives them, and `judged` has the judge's features of every
    patch. The judge picks the patch with the lowest mean cosine to the rest, and a tie counts as a miss. The five
    come from five images. An attribute with fewer than four patches gets NaN.
    """
    rng, judged = np.random.default_rng(seed), unit_rows(judged)
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    pool, sizes, found = np.concatenate(groups), np.bincount(owners), np.full(len(groups), np.nan)
    for attribute, group in enumerate(groups):
        odds = (owners != attribute) / sizes[owners]
        if len(group) < SHOWN_TOGETHER or not odds.any():
            continue
        own = rng.permuted(np.tile(group, (trials, 1)), axis=1)[:, :SHOWN_TOGETHER]
        intruders = rng.choice(pool, trials, p=odds / odds.sum())
        fair = (images[own] != images[intruders, None]).all(axis=1)
        if fair.any():
            shown = judged[np.c_[own, intruders][fair]]
            likeness = (shown * shown.sum(axis=1, keepdims=True)).sum(axis=2)
            found[attribute] = np.mean(likeness[:, -1] < likeness[:, :-1].min(axis=1))
    return found
