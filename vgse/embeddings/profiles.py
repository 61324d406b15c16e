"""Class embeddings: measured for seen classes, and predicted from relations for the others."""

from dataclasses import dataclass

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.embeddings.weights import kernel_ridge, smo, wavg
from vgse.knowledge.vectors import Knowledge


@dataclass(frozen=True)
class Relation:
    """How classes are mixed: a method with its settings, and a weight for each knowledge source."""

    method: str
    sources: tuple[float, ...]
    penalty: float = 1.0
    locality: float = 0.0
    floor: float = -1.0

    def mix(self, knowledge: Knowledge, seen: Array) -> Array:
        """Each class as a mix of the seen ones, as (classes, seen classes). Every row sums to 1.

        A class that no source covers is their plain mean: only its own examples can tell it apart.
        """
        mix = np.full((len(seen), seen.sum()), 1 / seen.sum())
        mix[seen] = np.eye(seen.sum())
        for targets, weights in knowledge.by_coverage(self.sources, ~seen):
            vectors = knowledge.joined(weights, around=seen if self.method == "ridge" else None)
            donors = seen & vectors.any(axis=1)
            if donors.any():
                mix[targets] = 0
                mix[np.ix_(targets, donors[seen])] = self._weights(vectors[donors], vectors[targets])
        return mix.astype(np.float32)

    def _weights(self, donors: Array, targets: Array) -> Array:
        if self.method == "smo":
            return smo(donors, targets, self.floor)
        return (
            wavg(donors, targets)
            if self.method == "wavg"
            else kernel_ridge(donors, targets, self.penalty, self.locality)
        )


def predict_profiles(measured: Array, mix: Array, seen: Array, anchored: Array | None, rescale: bool) -> Array:
    """Every class's profile, from the seen classes' `measured` ones.

    `anchored` is a second guess at each class's difference from the mean, whose length is its weight against the mix.
    A mix is duller than a real class, so `rescale` moves it as far from the mean as seen classes are.
    """
    mean = measured.mean(axis=0)
    differences = mix @ (measured - mean)
    lengths = np.linalg.norm(differences, axis=1, keepdims=True)
    directions = unit_rows(differences) if anchored is None else unit_rows(unit_rows(differences) + anchored)
    profiles = mean + directions * (lengths[seen].mean() if rescale else lengths)
    profiles[seen] = measured
    return profiles


def class_embeddings(kind: str, profiles: Array, knowledge: Array) -> Array:
    """Unit rows: the `profile`, the `knowledge`, or the two `joined`.

    A class without knowledge takes the mean of the others', so that it has no zero vector.
    """
    covered = knowledge.any(axis=1, keepdims=True)
    knowledge = unit_rows(np.where(covered, knowledge, knowledge.sum(axis=0)))
    parts = {"profile": [profiles], "knowledge": [knowledge], "joined": [unit_rows(profiles), knowledge]}[kind]
    return unit_rows(np.hstack(parts)).astype(np.float32)
