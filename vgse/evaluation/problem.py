"""A zero-shot problem as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

from vgse.arrays import Array
from vgse.classifier.inputs import Inputs


@dataclass(frozen=True)
class Problem:
    """What a classifier may learn from, and apart from that, the images that test it.

    Args:
        inputs: What it may learn from.
        test_features: As (images, dimensions), with any extra columns. Seen or unseen classes, or both, may have none.
        test_labels: Their classes.
        names: The classes' names.
        departures: What keeps the problem from being strict zero-shot.
    """

    inputs: Inputs
    test_features: Array
    test_labels: Array
    names: list[str]
    departures: Sequence[str] = ()
