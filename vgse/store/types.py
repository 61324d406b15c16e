"""The types that a run stores and that belong to no algorithm."""

from dataclasses import dataclass

from vgse.arrays import Array


@dataclass(frozen=True)
class TrainingImages:
    """The training images' content keys and labels. Labels count among the seen classes alone.

    `groups` numbers the images that must stay together: a group that the data set names, or copies of one picture.
    """

    keys: Array
    labels: Array
    groups: Array


def attribute_columns(count: int) -> list[str]:
    """The attributes' ids, which head the columns of every table."""
    return [f"a{number}" for number in range(count)]
