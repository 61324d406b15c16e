"""What the atlas says about classes and test results, as JSON values. Pictures are rows of the run's image table."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.telling import best_of_each_part, distinction
from vgse.attributes.quality import cross_counts
from vgse.curves import seen_unseen_curve
from vgse.data.names import name_key
from vgse.data.tables.classes import read_class_table
from vgse.data.tables.sheets import TABLE_SUFFIXES
from vgse.errors import InputError
from vgse.store.reader import StoredRun

CHUNK = 1024
LISTED, PER_KIND = 8, 5
CONFUSIONS, PER_CONFUSION = 8, 3
CURVE_POINTS = 200
LONGEST_DESCRIPTION = 600


def strongest(weights: Array) -> list[tuple[int, float]]:
    """The places and values of the largest positive weights."""
    best = np.argsort(-weights, kind="stable")[:LISTED]
    return [(int(place), round(float(weights[place]), 4)) for place in best if weights[place] >= 1e-4]


def telling_attributes(run: StoredRun) -> list[list[int]]:
    """For each class, the attributes that most tell it from the others. With parts, colours and then looks."""
    profiles = run.classes.profiles
    scores = profiles * distinction(profiles)
    if not run.spec.has_parts:
        return [[number for number, _ in strongest(row)] for row in scores]
    model = run.part_model
    kinds = np.flatnonzero(model.is_colour), np.flatnonzero(~model.is_colour)
    return [[best for kind in kinds for best in best_of_each_part(row, model, PER_KIND, kind)] for row in scores]


def class_pages(run: StoredRun, telling: list[list[int]], pictures: dict[int, list[int]]) -> list[dict[str, Any]]:
    """`telling` and `pictures` list the attributes and the images to show for each class."""
    table, donors, descriptions = run.classes, np.flatnonzero(run.seen), _descriptions(run)
    examples = np.bincount(run.images("example")["label"], minlength=len(run.names))
    mixes = table.mix * (~run.seen & (examples == 0))[:, None]  # Example pictures count for at least as much as a mix.
    return [
        {
            "name": name,
            "seen": bool(run.seen[label]),
            "examples": int(examples[label]),
            "description": descriptions.get(name_key(name), "")[:LONGEST_DESCRIPTION],
            "matched": [(one.phrase, one.on, one.off) for one in run.description_matches.get(label, [])],
            "photos": pictures.get(label, []),
            "attributes": [(number, round(float(table.profiles[label, number]), 4)) for number in telling[label]],
            "mix": [(int(donors[donor]), weight) for donor, weight in strongest(mixes[label])],
        }
        for label, name in enumerate(run.names)
    ]


def _descriptions(run: StoredRun) -> dict[str, str]:
    found: dict[str, Any] = {}
    for source in map(Path, run.settings.knowledge):
        if source.suffix.lower() in TABLE_SUFFIXES:
            with suppress(InputError):  # The run does not need the file any more.
                found |= {name: text for name, text in read_class_table(source).items() if isinstance(text, str)}
    found |= {added.name: added.description for added in run.index.added if added.description}
    return {name_key(name): text for name, text in found.items()}


def result_views(run: StoredRun) -> dict[str, Any]:
    """The metrics and, where there are test images, the curve, each class's accuracy and the worst confusions."""
    test, seen = run.images("test"), run.seen
    found: dict[str, Any] = {"metrics": run.metrics, "curve": [], "accuracy": [], "confusions": []}
    if test.empty:
        return found
    keys, labels = test["key"].tolist(), test["label"].to_numpy()
    chunks = (run.classifier_rows(keys[start : start + CHUNK]) for start in range(0, len(keys), CHUNK))
    logits = np.concatenate([run.scorer.logits(features) for features in chunks])
    if len(set(seen[labels])) == 2:
        curve = seen_unseen_curve(logits, labels, seen)
        kept = np.unique(np.linspace(0, len(curve.seen) - 1, CURVE_POINTS).astype(int))
        found["curve"] = np.c_[curve.unseen, curve.seen][kept].round(2).tolist()
    predicted = logits.argmax(axis=1)
    counts = cross_counts(labels, predicted, (len(seen), len(seen)))
    found["accuracy"] = [
        {"label": int(label), "right": int(counts[label, label]), "images": int(counts[label].sum())}
        for label in np.unique(labels)
    ]
    found["confusions"] = _confusions(test.assign(predicted=predicted), counts)
    return found


def _confusions(test: pd.DataFrame, counts: Array) -> list[dict[str, Any]]:
    """The largest shares of a class that went to one other class. A share of very few images counts for less."""
    shares = counts / (counts.sum(axis=1, keepdims=True) + 5)
    np.fill_diagonal(shares, 0)
    worst = zip(
        *np.unravel_index(np.argsort(-shares, axis=None, kind="stable")[:CONFUSIONS], shares.shape), strict=True
    )
    return [
        {
            "label": int(label),
            "predicted": int(other),
            "count": int(counts[label, other]),
            "images": int(counts[label].sum()),
            "photos": test.index[(test["label"] == label) & (test["predicted"] == other)][:PER_CONFUSION].tolist(),
        }
        for label, other in worst
        if shares[label, other]
    ]
