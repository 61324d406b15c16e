"""Small facts about results that writers and readers share."""

from vgse.arrays import Array


def attribute_columns(count: int) -> list[str]:
    return [f"a{number}" for number in range(count)]


def trust(examples: Array) -> Array:
    """How far a class with this many example pictures counts as seen, from 0 to 1."""
    return examples / (examples + 2)
