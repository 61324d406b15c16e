"""Checking that the knowledge sources, between them, know every class that depends on them."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from vgse.arrays import Array, first_equal_rows, unit_rows
from vgse.data.names import some_names
from vgse.errors import InputError
from vgse.knowledge.sources import Classes, Reading

log = logging.getLogger(__name__)

LEAST_COVERED = 3  # Validation holds out one seen class, and builds it from at least two others.
_GIVE_MEANING = "Rename such classes in words, or give a table of numbers or descriptions with --knowledge."


def checked_readings(
    sources: Sequence[str],
    classes: Classes,
    readings: list[Reading],
    with_examples: Collection[str] = (),
    described: Collection[str] = (),
) -> list[Reading]:
    """The readings of `sources`, or an error that says which class they fail and why.

    The unseen classes in `with_examples` need no source, nor do the `described` ones, whose descriptions are matched
    to attributes. If no class does, names without meaning are no obstacle.
    """
    where, names, seen = ", ".join(sources), np.array(classes.names), np.array(classes.seen)
    covered = np.any([reading.vectors.any(axis=1) for reading in readings], axis=0)
    meaningless = np.isin(names, [name for reading in readings for name in reading.meaningless]) & ~covered
    dependent = ~seen & ~np.isin(names, [*with_examples, *described])
    if set(classes.descriptions).difference(described) and not any(reading.reads_descriptions for reading in readings):
        raise InputError(f"{where}: cannot read a description. That takes `text` or a table of descriptions.")
    if missing := names[dependent & meaningless].tolist():
        raise InputError(
            f"{where}: can take no meaning from the name of the unseen class {some_names(missing)}.\n{_GIVE_MEANING}"
        )
    if (count := (covered & seen).sum()) < min(LEAST_COVERED, seen.sum()):
        vague = names[seen & meaningless].tolist()
        if (vague or described) and not dependent.any():
            if not described:
                log.warning(
                    "The class names carry no meaning, so validation's figures for held-out classes mean nothing."
                )
            return [replace(reading, vectors=_unrelated(seen), anchors=None, is_random=True) for reading in readings]
        if described and not vague:
            raise InputError(
                f"{where}: nothing is known of the unseen class {some_names(names[dependent].tolist())}. Describe it, "
                "or add a source that covers the seen classes, such as --knowledge text."
            )
        cause = (
            f"\nNames such as '{vague[0]}' carry no meaning. {_GIVE_MEANING}"
            if vague
            else " Its names must match theirs."
        )
        raise InputError(
            f"{where}: covers only {count} of the seen classes; at least {LEAST_COVERED} are needed.{cause}"
        )
    if missing := names[dependent & ~covered].tolist():
        raise InputError(
            f"{where}: nothing is known of the unseen class {some_names(missing)}. Add it there, or add a source "
            "such as --knowledge text. A class from `vgse add` can be taken back with `--remove`."
        )
    _check_distinct(where, names, readings, dependent)
    return readings


def _unrelated(seen: Array) -> Array:
    """Seeded random vectors, which tell the seen classes apart and relate none to another."""
    drawn = np.zeros((len(seen), 64), np.float32)
    drawn[seen] = unit_rows(np.random.default_rng(0).normal(size=drawn[seen].shape))
    return drawn


def _check_distinct(where: str, names: Array, readings: list[Reading], dependent: Array) -> None:
    """Refuse an unseen class whose name reads like another class's, unless some source tells the two apart."""
    firsts = first_equal_rows(np.hstack([reading.vectors for reading in readings]))
    for row in np.flatnonzero(dependent & (np.bincount(firsts)[firsts] > 1)):
        twin = next(other for other in np.flatnonzero(firsts == firsts[row]) if other != row)
        problem = f"{where}: cannot tell the unseen class '{names[row]}' from '{names[twin]}'"
        if any(reading.reads_names and reading.vectors[row].any() for reading in readings):
            raise InputError(
                f"{problem}, as it reads both names alike. Rename one, or add another source with --knowledge."
            )
        log.warning("%s, as their rows say the same.", problem)
        return
