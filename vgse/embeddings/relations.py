"""Measuring the seen classes' profiles, choosing how knowledge predicts the others', and making the class table."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, class_means, present_means, thinned, unit_rows
from vgse.curves import seen_unseen_curve
from vgse.embeddings.anchors import profile_map
from vgse.embeddings.descriptions import Descriptions
from vgse.embeddings.profiles import Relation, class_embeddings, predict_profiles
from vgse.embeddings.selection import candidates, choose_relation
from vgse.folds import Fold
from vgse.knowledge.vectors import LEAST_WEIGHT, Knowledge
from vgse.parallel import side_by_side
from vgse.settings import Embed
from vgse.whitening import Space, Whitening

ANCHOR_WEIGHTS = (0.0, 0.3, 0.6, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Measured:
    """The seen classes' mean `profiles`, and `anchor_map`, which turns a direction in the features into a profile."""

    profiles: Array
    anchor_map: Array

    def predict(self, mix: Array, seen: Array, anchors: Array | None, weight: float, options: Embed) -> Array:
        """Every class's profile raised to `options.power`, from its `mix` and, by `weight`, its anchor direction."""
        anchored = None
        if anchors is not None and weight:
            centred = anchors - anchors[seen].mean(axis=0)
            anchored = weight * unit_rows(centred @ self.anchor_map) * anchors.any(axis=1, keepdims=True)
        return predict_profiles(self.profiles**options.power, mix, seen, anchored, options.rescale)


@dataclass(frozen=True)
class Relations:
    """What the training images show: `space` and `measured` from all of them, and the lists from each fold's.

    A fold's embeddings have a row for each seen class. Those of its held-out classes are predicted.
    """

    space: Space
    measured: Measured
    spaces: list[Space]
    embeddings: list[Array]


@dataclass(frozen=True)
class Choice:
    """The relation that validation chose, and the anchors' weight beside its mix."""

    relation: Relation
    anchor_weight: float

    def embeddings(self, profiles: Array, knowledge: Knowledge, options: Embed) -> Array:
        """Class embeddings of the kind `options.embedding`, from profiles that are raised to `options.power`."""
        vectors = knowledge.joined(np.maximum(self.relation.sources, LEAST_WEIGHT))
        return class_embeddings(options.embedding, profiles, vectors)


@dataclass(frozen=True)
class ClassTable:
    """A row for each class. `mix` is (classes, seen classes), and `examples` counts the pictures given to `add`."""

    embeddings: Array
    profiles: Array
    mix: Array
    examples: Array


def fit_relations(
    features: Array,
    labels: Array,
    profiles: Sequence[Array],
    folds: Sequence[Fold],
    knowledge: Knowledge,
    options: Embed,
) -> tuple[Relations, Choice]:
    """Measure the seen classes, and choose the relation and the anchors' weight that best find held-out ones.

    Args:
        features: The training images' features, as (images, dimensions).
        labels: Their classes, counted among the seen ones.
        profiles: Their attributes, as (images, attributes): under the final head first, then under each fold's.
        folds: The validation folds.
        knowledge: Of the seen classes only.
        options: The `embed` settings.
    """
    parts = [np.arange(len(features)), *(fold.fit for fold in folds)]

    def measure(turn: int) -> tuple[Space, Measured]:
        rows, anchor_map = parts[turn], np.empty(0, np.float32)
        if knowledge.anchors:
            some, width = rows[thinned(len(rows))], knowledge.anchors[0].shape[1]
            anchor_map = profile_map(features[some, :width], profiles[turn][some] ** options.power)
        means = present_means(profiles[turn][rows], labels[rows])
        return Whitening(features, labels, rows).space(), Measured(means, anchor_map)

    (space, *spaces), (whole, *measured) = zip(*side_by_side(measure, range(len(parts)), "Relating"), strict=True)
    relation = _choose_relation(features, labels, folds, spaces, knowledge, options)
    masks, anchors = [fold.seen(labels) for fold in folds], knowledge.anchor_directions(relation.sources)
    mixes = [relation.mix(knowledge, seen) for seen in masks]

    def predicted(weight: float) -> list[Array]:
        triples = zip(measured, mixes, masks, strict=True)
        return [found.predict(mix, seen, anchors, weight, options) for found, mix, seen in triples]

    weight = 0.0 if anchors is None else _choose_anchor_weight(features, labels, folds, spaces, measured, predicted)
    choice = Choice(relation, weight)
    embeddings = [choice.embeddings(rows, knowledge, options) for rows in predicted(weight)]
    return Relations(space, whole, list(spaces), embeddings), choice


def class_table(
    measured: Measured,
    choice: Choice,
    knowledge: Knowledge,
    seen: Array,
    example_profiles: Array,
    example_labels: Array,
    options: Embed,
    descriptions: Descriptions | None = None,
) -> ClassTable:
    """Every class's embedding and profile. An unseen one's is predicted, then follows any description and examples."""
    mix, anchors = choice.relation.mix(knowledge, seen), knowledge.anchor_directions(choice.relation.sources)
    is_known = knowledge.covered.any(axis=1)
    if descriptions:
        mix, is_known = descriptions.mixed(mix, measured.profiles), is_known | (descriptions.reliance > 0)
        anchors = None if anchors is None else anchors * (descriptions.reliance < 1)[:, None]
    raised = measured.predict(mix, seen, anchors, choice.anchor_weight, options)
    if descriptions:
        raised = descriptions.switched_on(raised, measured.profiles, options.power)

    examples = np.bincount(example_labels, minlength=len(seen))
    share = np.where(is_known, examples / (examples + 1), examples > 0)[:, None]
    raised += share * (class_means(example_profiles, example_labels, len(seen)) ** options.power - raised)

    profiles = np.maximum(raised, 0) ** (1 / options.power)
    profiles *= measured.profiles.sum(axis=1).mean() / profiles.sum(axis=1, keepdims=True)
    profiles = profiles.clip(max=1)
    profiles[seen] = measured.profiles
    return ClassTable(choice.embeddings(raised, knowledge, options), profiles, mix, examples)


def _choose_relation(
    features: Array, labels: Array, folds: Sequence[Fold], spaces: Sequence[Space], knowledge: Knowledge, options: Embed
) -> Relation:
    """The relation whose mix of the seen classes' mean features best finds the held-out classes."""
    checked, centred = [], []
    for fold, space in zip(folds, spaces, strict=True):
        checked.append(unit_rows(space.project(features[fold.scored])))
        means = unit_rows(present_means(space.project(features)[fold.fit], labels[fold.fit]))
        centred.append(means - means.mean(axis=0))

    @functools.cache
    def merit(relation: Relation) -> float:
        mixes = (relation.mix(knowledge, fold.seen(labels)) for fold in folds)
        directions = [unit_rows(mix @ means) for mix, means in zip(mixes, centred, strict=True)]
        return _mean_merit(checked, directions, labels, folds)

    equal = (1 / len(knowledge.vectors),) * len(knowledge.vectors)
    found = candidates(options.relation, options.smo_floor, len(knowledge.covered), equal)
    return choose_relation(found, merit, options.fusion == "validated")


def _choose_anchor_weight(
    features: Array,
    labels: Array,
    folds: Sequence[Fold],
    spaces: Sequence[Space],
    measured: Sequence[Measured],
    predicted: Callable[[float], list[Array]],
) -> float:
    """The weight whose `predicted` profiles best match those that `anchor_map` guesses for the checked images."""
    width = len(measured[0].anchor_map)
    guesses = [
        unit_rows((features[fold.scored, :width] - space.mean[:width]) @ found.anchor_map)
        for fold, space, found in zip(folds, spaces, measured, strict=True)
    ]

    def merit(weight: float) -> float:
        pairs = zip(predicted(weight), folds, strict=True)
        directions = [unit_rows(rows - rows[fold.seen(labels)].mean(axis=0)) for rows, fold in pairs]
        return _mean_merit(guesses, directions, labels, folds)

    return max(ANCHOR_WEIGHTS, key=merit)


def _mean_merit(images: list[Array], classes: list[Array], labels: Array, folds: Sequence[Fold]) -> float:
    """Mean T1 + AUSUC, when each fold's checked `images` are scored by their dot products with its `classes`."""
    curves = (
        seen_unseen_curve(rows @ directions.T, labels[fold.scored], fold.seen(labels))
        for rows, directions, fold in zip(images, classes, folds, strict=True)
    )
    return float(np.mean([curve.merit() for curve in curves]))
