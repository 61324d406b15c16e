"""Which attributes are background, and the order in which the atlas lists them."""

import math

import numpy as np
import pandas as pd

from vgse.arrays import Array

FEATURELESS = 0.2  # of the attributes' upper quartile of detail
OUTLYING = 0.95  # of the way from the middle of the frame to its border
OUTLYING_SCENERY = 0.8
WIDESPREAD = 0.15  # of the classes


def border_shares(masks: Array, regions: int) -> Array:
    """How much of the frame's border each region holds, as (images, regions)."""
    border = np.hstack([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]])
    return np.stack([(border == region).mean(axis=1) for region in range(regions)], axis=1)


def outwardness(winners: Array, borders: Array, count: int) -> Array:
    """Where each attribute's patches lie: 0 in the middle of the frame, 1 along its border. NaN without patches.

    A region that stops short of the border is likely a thing with an outline of its own, and counts half.
    """
    regions = borders.shape[1]
    offsets = np.abs(np.arange(side := math.isqrt(regions)) - (side - 1) / 2)
    rings = np.floor(np.maximum(offsets[:, None], offsets)).ravel()
    places = (rings / max(rings.max(), 1) * np.where(borders > 0, 1, 0.5)).ravel()
    sizes = np.bincount(winners, minlength=count)
    return np.bincount(winners, places, count) / np.where(sizes > 0, sizes, np.nan)


def flat_ones(detail: Array, outward: Array) -> tuple[Array, Array]:
    """Which attributes lack detail in their typical patches, and which of those are backdrops, near the border."""
    is_flat = detail < FEATURELESS * np.nanquantile(detail, 0.75)
    return is_flat, is_flat & (outward >= OUTLYING_SCENERY)


def background_reasons(is_backdrop: Array, outward: Array, spread: Array, is_scenery: Array) -> list[str]:
    """Why each attribute counts as background, or an empty text for a part of the objects.

    `spread` is the share of the classes that have it.
    """
    reasons = {
        "no patches": np.isnan(outward),
        "plain or blurred": is_backdrop,
        "scenery": is_scenery & (outward >= OUTLYING_SCENERY),
        "around the objects": (outward >= OUTLYING) & (spread >= WIDESPREAD),
    }
    return np.select(list(reasons.values()), list(reasons), "").tolist()


def listing_order(table: pd.DataFrame, outward: Array) -> Array:
    """Parts of the objects first. Among them, those that are coherent, stable, central and not just one class."""
    ranks = table[["coherence", "stability"]].assign(central=-outward).rank(pct=True).fillna(0)
    merit = ranks.sum(axis=1) + ranks["central"] - 3 * (table.get("top_class_share", 0) - 0.4) ** 2
    return np.lexsort((-merit.to_numpy(), table["background"].to_numpy() != ""))
