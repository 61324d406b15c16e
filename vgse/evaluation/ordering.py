"""How well ranking functions order pairs of images (Parikh and Grauman 2011)."""

import numpy as np

from vgse.arrays import Array


def pair_accuracy(ranks: Array, strengths: Array) -> float:
    """The percentage of pairs of unequal `strengths` that `ranks` puts in the same order, averaged over attributes.

    Both are (images, attributes). A pair with equal ranks counts as wrong.
    """
    accuracies = [
        (rank[:, None] > rank)[strength[:, None] > strength].mean()
        for rank, strength in zip(ranks.T, strengths.T, strict=True)
        if np.ptp(strength) > 0
    ]
    return float(100 * np.mean(accuracies))
