"""Explaining a prediction by the attributes of the object's parts."""

from dataclasses import dataclass, replace

import numpy as np

from vgse.arrays import Array, softmax
from vgse.atlas.part_photos import NO_PART, main_pieces, part_photo
from vgse.atlas.part_sample import IN_VIEW, claimed_colours, shows_claims
from vgse.atlas.photos import Photo
from vgse.atlas.tables import Label
from vgse.atlas.telling import best_of_each_part, distinction
from vgse.data.images import ImageSource
from vgse.encoders.extraction import Picture
from vgse.store.reader import StoredRun

DRAWN_SIZE = 480
DESCRIBED, LEAST_STRENGTH = 5, 0.3
UNNAMED_TRAIT, UNNAMED_PART = 0.15, 0.7  # What is left of an attribute's merit, without a word for each.


@dataclass(frozen=True)
class Term:
    """One attribute in an explanation. `region` is the one that shows it best, or None if its part has no outline."""

    attribute: int
    part: int
    region: int | None
    strength: float
    support: float


@dataclass(frozen=True)
class PartExplanation:
    """Why a picture got the class `label`. `terms` come in falling order of support.

    With a `bias`, it and the terms' support add up to the class's logit. Without, the terms only describe the match.
    """

    photo: Photo
    label: int
    probability: float
    terms: list[Term]
    bias: float | None


def explain_parts(
    run: StoredRun, source: ImageSource, picture: Picture, candidates: Array, names: list[Label]
) -> PartExplanation:
    """The explanation of the `picture` that the run's encoders made of `source`, among the classes `candidates`."""
    model, patches = run.part_model, picture.patches
    chances = softmax(run.scorer.logits(run.classifier_row(picture)[None])[0, candidates])
    label, found = int(candidates[chances.argmax()]), model.find(patches)
    photo = part_photo(source, DRAWN_SIZE, patches.box[0], patches.box_mask[0], found.winners[0])
    sureness = np.square(found.typicality[0].clip(0))[patches.box_mask[0]]  # that each pixel is of its part
    photo = replace(photo, mask=main_pieces(photo.mask, sureness**2))  # A second piece would have no label.
    strengths, assignments = model.strengths(found)[0], model.assign(patches)[0]

    if (weights := _sum_weights(run)) is not None:
        support, bias = weights[label] * np.sqrt(strengths), float(run.scorer.linear.bias[label])
        chosen = sorted(np.flatnonzero(weights[label]).tolist(), key=lambda attribute: -support[attribute])
    else:
        support, bias = _favour(run, strengths, label, candidates), None
        is_clear = (strengths >= LEAST_STRENGTH) & (found.areas[0, model.part_of] >= IN_VIEW)
        colours = claimed_colours(run)
        allowed = [n for n in np.flatnonzero(is_clear).tolist() if shows_claims(photo, model.part_of[n], colours[n])]
        sums, sizes = (np.bincount(photo.mask.ravel(), each, NO_PART) for each in (sureness.ravel(), None))
        merits = support * _wording(run, names) * (sums / np.maximum(sizes, 1))[model.part_of]
        chosen = sorted(best_of_each_part(merits, model, DESCRIBED, allowed), key=lambda attribute: -support[attribute])

    def term(attribute: int) -> Term:
        part = int(model.part_of[attribute])
        outlined = np.bincount(patches.box_mask[0][photo.mask == part], minlength=len(assignments))
        fits = outlined * (found.winners[0] == part) * (assignments[:, attribute] + 1e-6)
        region = int(fits.argmax()) if fits.any() else None
        return Term(attribute, part, region, float(strengths[attribute]), float(support[attribute]))

    return PartExplanation(photo, label, float(chances.max()), list(map(term, chosen)), bias)


def _sum_weights(run: StoredRun) -> Array | None:
    """The weights on the attributes, if the classifier reads nothing else."""
    weights, scorer = run.attribute_weights, run.scorer
    if weights is None or scorer.cosine.directions.size or scorer.linear.weights[:, : -weights.shape[1]].any():
        return None
    return weights


def _favour(run: StoredRun, strengths: Array, label: int, candidates: Array) -> Array:
    """High for an attribute that is strong in the picture and in the class, and rare in the other candidates."""
    rivals = candidates if len(candidates) > 1 else np.arange(len(run.names))
    profiles = run.classes.profiles
    return np.sqrt(strengths * profiles[label]) * distinction(profiles[rivals])[np.searchsorted(rivals, label)]


def _wording(run: StoredRun, names: list[Label]) -> Array:
    """For each attribute, 1 if its name is all words, and less if it is like "wing, look 3" or "part 7, blue"."""
    words = run.model_names
    traits = np.where([", look " in name for name in words.attributes], UNNAMED_TRAIT, 1)
    parts = np.where(np.array(words.part_words) == "", UNNAMED_PART, 1)[run.part_model.part_of]
    return np.where([name.named_by == "user" for name in names], 1, traits * parts)
