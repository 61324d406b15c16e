"""The classifier over seen classes that IAP, RP-IAWP and ConSE start from."""

from vgse.models.classical.base import ReducedSet
from vgse.models.classical.convex import Affine, fit_softmax

PENALTIES = [0.01, 0.05, 0.25, 1.0]


def seen_classifier(training: ReducedSet, penalty: float) -> Affine:
    return fit_softmax(training.features, training.one_hot, penalty)
