"""Which attributes are background, and the order in which the atlas lists them."""

import math

import numpy as np
import pandas as pd

from vgse.arrays import Array

FEATURELESS = 0.3  # of the median attribute's detail
OUTLYING = 0.95  # of the way from the middle of the frame to its border
OUTLYING_SCENERY = 0.8
WIDESPREAD = 0.25  # of the classes


def outwardness(winners: Array, regions: int, count: int) -> Array:
    """Where each attribute's patches lie: 0 in the middle of the frame, 1 along its border. NaN without patches."""
    offsets = np.abs(np.arange(side := math.isqrt(regions)) - (side - 1) / 2)
    rings = np.floor(np.maximum(offsets[:, None], offsets)).ravel()
    places = np.resize(rings / max(rings.max(), 1), len(winners))
    sizes = np.bincount(winners, minlength=count)
    return np.bincount(winners, places, count) / np.where(sizes > 0, sizes, np.nan)


def plain_ones(detail: Array, outward: Array) -> Array:
    """Which attributes are featureless stretches near the border. `detail` is that of their typical patches."""
    return (detail < FEATURELESS * np.nanmedian(detail)) & (outward >= OUTLYING_SCENERY)


def background_reasons(is_plain: Array, outward: Array, spread: Array, is_scenery: Array) -> list[str]:
    """Why each attribute counts as background, or an empty text for a part of the objects.

    `spread` is the share of the classes that have it.
    """
    reasons = {
        "no patches": np.isnan(outward),
        "plain or blurred": is_plain,
        "scenery": is_scenery & (outward >= OUTLYING_SCENERY),
        "around the objects": (outward >= OUTLYING) & (spread >= WIDESPREAD),
    }
    return np.select(list(reasons.values()), list(reasons), "").tolist()


def listing_order(table: pd.DataFrame, outward: Array) -> Array:
    """Parts of the objects first. Among them, those that are coherent, stable, central and not just one class."""
    ranks = table[["coherence", "stability"]].assign(central=-outward).rank(pct=True).fillna(0)
    merit = ranks.sum(axis=1) + ranks["central"] - 3 * (table.get("top_class_share", 0) - 0.4) ** 2
    return np.lexsort((-merit.to_numpy(), table["background"].to_numpy() != ""))
