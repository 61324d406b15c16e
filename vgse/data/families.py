"""Keeping the copies of a picture together. Tables here have a row an image, with columns path, label and group."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vgse.arrays import Array
from vgse.data.split import choose_test


def family_names(images: pd.DataFrame, copies: Array) -> Array:
    """A name for each image's family, or "" where copies tie nothing to the image or to its group.

    Images are copies if they share a number in `copies`. A family takes in the whole group of each of its images.
    """
    units, names = _units(images).factorize(sort=True)
    links = coo_array((np.ones(len(units)), (units, len(names) + copies)), shape=(len(names) + copies.max() + 1,) * 2)
    components = connected_components(links, directed=False)[1][units]
    members = pd.Series(units).groupby(components)
    return np.where(members.transform("nunique") > 1, names[members.transform("min")], "")


def split_by_family(images: pd.DataFrame, seen: Array, fraction: float, seed: int) -> Array:
    """Each image's side in the seeded split, with the families of the column `family` kept whole.

    A group or family with an image of an unseen class is on the test side.
    """
    by_group, is_seen = _units(images), seen[images["label"]]
    units = images["family"].where(images["family"] != "", by_group)
    with_unseen = set(units[by_group.isin(by_group[~is_seen])])
    labels = images["label"][is_seen].tolist()
    test = choose_test(labels, units[is_seen].tolist(), fraction, seed, preferred=with_unseen) | with_unseen
    return np.where(units.isin(test), "test", "train")


def _units(images: pd.DataFrame) -> pd.Series:
    """What the split moves whole when there are no copies: an image's group, or else the image."""
    return ("group:" + images["group"]).where(images["group"] != "", images["path"])
