"""A run's descriptions of unseen classes, matched to its attributes."""

import logging

import numpy as np

from vgse.arrays import Array
from vgse.data.names import some_names
from vgse.embeddings.descriptions import Descriptions
from vgse.errors import InputError
from vgse.knowledge.matching import attribute_groups, described_shares
from vgse.store.reader import StoredRun

log = logging.getLogger(__name__)


def matched_descriptions(run: StoredRun, has_examples: Array) -> Descriptions | None:
    """None if no unseen class is described. A class whose only knowledge matches nothing is refused."""
    matches = {label: found for label, found in run.description_matches.items() if not run.seen[label]}
    if not matches:
        return None
    model, names = run.part_model, np.array(run.names)
    groups = attribute_groups(model.part_of, model.is_colour)
    shares = np.stack([described_shares(matches.get(label, []), groups) for label in range(len(names))])
    is_unmatched = np.isin(range(len(names)), list(matches)) & np.isnan(shares).all(axis=1)
    if lost := names[is_unmatched & ~run.knowledge.covered.any(axis=1) & ~has_examples].tolist():
        raise InputError(
            f"The description of {some_names(lost)} matches no attribute, and nothing else is known of that class. "
            f"{_advice(run)}"
        )
    unread = [match.phrase for found in matches.values() for match in found if not (match.on or match.off)]
    if is_unmatched.any():
        log.warning(
            "The description of %s matches no attribute. %s", some_names(names[is_unmatched].tolist()), _advice(run)
        )
    elif unread and not any(run.model_names.part_words):
        log.warning("These phrases match no attribute: %s. %s", some_names(unread), _advice(run))
    reliance = run.summary("knowledge")["reliance"]
    return Descriptions(shares, np.array([reliance.get(name, 0) for name in run.names]) * ~is_unmatched, groups)


def _advice(run: StoredRun) -> str:
    parts, traits = (
        list(dict.fromkeys(filter(None, words))) for words in (run.model_names.part_words, run.model_names.trait_words)
    )
    if not parts:
        return (
            f"This run's parts have no names, so describe the whole object, in words such as {', '.join(traits[:13])}. "
            f"To name them, delete {run.path / 'name'} and run `vgse report {run.path} --set report.names=true`."
        )
    return f"Give a colour or pattern ({', '.join(traits[:13])}) with a part ({', '.join(parts)})."
