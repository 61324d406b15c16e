"""Choose, on held-out seen classes, how knowledge becomes an embedding."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from vgse.arrays import Array, class_means, unit_rows
from vgse.attributes.head import Head
from vgse.embeddings.profiles import Relation, class_embeddings, predict_profiles
from vgse.embeddings.selection import candidates, choose_relation
from vgse.knowledge.anchors import profile_map
from vgse.knowledge.vectors import LEAST_WEIGHT, Knowledge
from vgse.models.whitening import Space, Whitening, thinned
from vgse.parallel import side_by_side
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.trials import Trial, make_trial
from vgse.settings import Embed

HINT_WEIGHTS = (0.0, 0.3, 0.6, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Measured:
    """What one head and its training images show: the seen classes' mean profiles, and the map for hints."""

    profiles: Array
    hint_map: Array

    def predict(self, mix: Array, seen: Array, hint: Array | None, weight: float, options: Embed) -> Array:
        """Every class's profile, raised to `options.power`."""
        hinted = None
        if hint is not None and weight:
            hinted = (
                weight * unit_rows((hint - hint[seen].mean(axis=0)) @ self.hint_map) * hint.any(axis=1, keepdims=True)
            )
        return predict_profiles(self.profiles**options.power, mix, seen, hinted, options.rescale)


@dataclass(frozen=True)
class Relations:
    """`spaces` and `embeddings` have an entry for each fold. The embeddings have a row for each seen class."""

    space: Space
    measured: Measured
    spaces: list[Space]
    embeddings: list[Array]


def build(contents: Contents, folder: Path) -> Built:
    options, training, folds = contents.settings.embed, contents.training, contents.folds
    knowledge, features = contents.knowledge.subset(contents.seen), contents.image_features(training.keys)
    heads = [contents.head, *contents.load("cluster/fold_heads", list[Head])]
    chunks = [[head.profile(chunk) for head in heads] for chunk in contents.patch_chunks(training.keys)]
    parts = [np.arange(len(features)), *(fold.fit for fold in folds)]

    def study(turn: int) -> tuple[Space, Measured]:
        profiles, rows = np.concatenate([chunk[turn] for chunk in chunks]), parts[turn]
        space = Whitening(features, training.labels, rows).space()
        return space, _measure(features, training.labels, profiles, rows, knowledge, options)

    spaces, measured = zip(*side_by_side(study, range(len(parts)), "Relating"), strict=True)
    trials = [make_trial(fold, space, features, training.labels) for fold, space in zip(folds, spaces[1:], strict=True)]

    relation = _choose_relation(trials, features, knowledge, options)
    mixes, hint = [relation.mix(knowledge, trial.seen) for trial in trials], knowledge.hint(relation.sources)

    def profiles_at(weight: float) -> list[Array]:
        triples = zip(measured[1:], mixes, trials, strict=True)
        return [found.predict(mix, trial.seen, hint, weight, options) for found, mix, trial in triples]

    weight = 0.0
    if hint is not None:
        width = hint.shape[1]
        guesses = [
            (features[trial.check, :width] - trial.space.mean[:width]) @ found.hint_map
            for trial, found in zip(trials, measured[1:], strict=True)
        ]
        weight = max(HINT_WEIGHTS, key=lambda weight: sum(map(_profile_merit, trials, guesses, profiles_at(weight))))
    vectors = knowledge.joined(np.maximum(relation.sources, LEAST_WEIGHT))
    embeddings = [class_embeddings(options.embedding, profiles, vectors) for profiles in profiles_at(weight)]
    storage.save(folder / "relations", Relations(spaces[0], measured[0], list(spaces[1:]), embeddings))
    return {}, {"relation": asdict(relation), "hint_weight": weight}


def _measure(
    features: Array, labels: Array, profiles: Array, rows: Array, knowledge: Knowledge, options: Embed
) -> Measured:
    present, local = np.unique(labels[rows], return_inverse=True)
    hint_map = np.empty(0, np.float32)
    if knowledge.hints:
        some = rows[thinned(len(rows))]
        hint_map = profile_map(features[some, : knowledge.hints[0].shape[1]], profiles[some] ** options.power)
    return Measured(class_means(profiles[rows], local, len(present)), hint_map)


def _choose_relation(trials: list[Trial], features: Array, knowledge: Knowledge, options: Embed) -> Relation:
    """A relation is judged by how well its mix of the seen classes' mean features finds the held-out classes."""
    checked = [unit_rows(trial.space.project(features[trial.check])) for trial in trials]
    means = [unit_rows(class_means(trial.points, trial.labels, len(trial.seen))[trial.seen]) for trial in trials]

    @functools.cache
    def merit(relation: Relation) -> float:
        mixes = (relation.mix(knowledge, trial.seen) for trial in trials)
        directions = (unit_rows(mix @ (rows - rows.mean(axis=0))) for mix, rows in zip(mixes, means, strict=True))
        return float(np.mean([trial.merit(x @ d.T) for trial, x, d in zip(trials, checked, directions, strict=True)]))

    equal = (1 / len(knowledge.vectors),) * len(knowledge.vectors)
    found = candidates(options.relation, options.smo_floor, len(trials[0].seen), equal)
    return choose_relation(found, merit, options.fusion == "validated")


def _profile_merit(trial: Trial, guesses: Array, profiles: Array) -> float:
    """How well a plain outside model does with these profiles: a ridge from features to profiles, then the cosine."""
    return trial.merit(unit_rows(guesses) @ unit_rows(profiles - profiles[trial.seen].mean(axis=0)).T)
