"""Choosing the relation and the sources' weights by their results on held-out seen classes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vgse.embeddings.profiles import Relation

MOST_CLASSES_FOR_SMO = 200  # Its programmes take minutes past this, so it is then used only when asked for.
SHARES = (0.1, 0.25, 0.5)
LEAST_GAIN = 1.0


def candidates(method: str, floor: float | None, n_classes: int, sources: tuple[float, ...]) -> list[Relation]:
    """The relations that `method` allows, in order of preference: a tie goes to the earlier one."""
    found = [Relation("ridge", sources, penalty) for penalty in (1, 0.3, 0.1, 0.03, 3)]
    found += [Relation("ridge", sources, penalty=0.3, locality=2), Relation("wavg", sources)]
    if method == "smo" or n_classes <= MOST_CLASSES_FOR_SMO:
        found += [Relation("smo", sources, floor=value) for value in ((0, -1) if floor is None else (floor,))]
    return [relation for relation in found if method in ("auto", relation.method)]


def choose_relation(options: list[Relation], merit: Callable[[Relation], float], fuse: bool) -> Relation:
    """The option of most `merit`. To `fuse`, start from the best source, and add each one that gains a point."""
    n_sources = len(options[0].sources)
    if fuse and n_sources > 1:
        singles = [
            choose_relation([replace(option, sources=tuple(single.tolist())) for option in options], merit, fuse=False)
            for single in np.eye(n_sources)
        ]
        best, *others = sorted(singles, key=merit, reverse=True)
        for other in others:
            shares = [(1 - share) * np.array(best.sources) + share * np.array(other.sources) for share in SHARES]
            blend = max((replace(best, sources=tuple(weights.tolist())) for weights in shares), key=merit)
            best = blend if merit(blend) >= merit(best) + LEAST_GAIN else best
        options = [replace(option, sources=best.sources) for option in options]
    return max(options, key=merit)
