"""Scores for classes that have a description. Validation cannot weigh them, since no seen class need have one."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from vgse.arrays import Array, class_means
from vgse.classifier.scorer import Fusion
from vgse.models.scores import Linear
from vgse.whitening import shrunk_factor

SHRINKAGE = 1.0
WEIGHT_BESIDE = 0.25  # Logits for each standard deviation of the score, for a class that is also known in another way.
WEIGHT_ALONE = 0.3  # The same for one that is not, as a share of the standard deviation of a seen class's logit.
READING_SHARE = 0.5
CLAIM_EACH, CLAIM_ALL = 0.01, 0.05  # Of the training images, for the classes that have only a description.


@dataclass(frozen=True)
class Described:
    """Arrays with a row for each class, which is zero if it has no description.

    Attributes:
        contrasts: How the description differs from the average class, over the extra features.
        readings: An image-text encoder's direction for the description, in the features' leading columns.
        is_alone: Whether the description is all that is known of the class.
    """

    contrasts: Array
    readings: Array
    is_alone: Array

    def added_to(self, fusion: Fusion, rows: Array, labels: Array, with_own_score: bool) -> Fusion:
        """`fusion`, with the descriptions' own score if wanted. `rows` are training images, with extra features.

        For a class that has only a description, the model's score is put on the same scale, and the bias is the highest
        that takes few training images from their own classes.
        """
        direct, weights = self._score(rows, labels) if with_own_score else None, fusion.weights.copy()
        alone, model = self.is_alone, fusion.parts[0].scores(rows)
        weight = np.float32(WEIGHT_ALONE * fusion.logits(rows)[:, np.unique(labels)].std(axis=0).mean())
        # A model of attributes alone has the description in its own weights, and stands for both scores.
        weights[0, alone] = (weight * (1 if direct else 2) / np.maximum(model.std(axis=0), 1e-6))[alone]
        fusion = replace(fusion, weights=weights)
        if direct:
            factors = np.where(alone, weight, np.float32(WEIGHT_BESIDE))
            fusion = Fusion([*fusion.parts, direct], np.vstack([weights, factors]), fusion.bias)
        if not alone.any():
            return fusion
        logits, bias = fusion.logits(rows), fusion.bias.copy()
        means = logits[:, alone].mean(axis=0)
        bias[alone] += self._level(logits, (logits[:, alone] - means).max(axis=1), labels) - means
        return replace(fusion, bias=bias)

    def _level(self, logits: Array, best: Array, labels: Array) -> float:
        """What to add to `best`, each training image's top score among the classes that have only a description.

        Other unseen classes must keep their pictures too. A training image without its own class stands for those.
        """
        rivals, count = np.where(self.is_alone, -np.inf, logits), self.is_alone.sum()
        level = np.quantile(rivals.max(axis=1) - best, min(CLAIM_ALL, CLAIM_EACH * count))
        if others := len(self.is_alone) - len(np.unique(labels)) - count:
            rivals[np.arange(len(labels)), labels] = -np.inf
            level = min(level, np.quantile(rivals.max(axis=1) - best, count / (count + others)))
        return float(level)

    def _score(self, rows: Array, labels: Array) -> Linear:
        """How well an image's attributes agree with each description. Those that vary within classes count less."""
        start = rows.shape[1] - self.contrasts.shape[1]
        deviations = rows[:, start:] - class_means(rows[:, start:], labels, len(self.contrasts))[labels]
        weights = np.zeros((len(self.contrasts), rows.shape[1]), np.float32)
        for label in np.flatnonzero(self.contrasts.any(axis=1)):
            said = np.flatnonzero(self.contrasts[label])
            factor = shrunk_factor(deviations[:, said], SHRINKAGE)
            weights[label, start + said] = scipy.linalg.cho_solve((factor, True), self.contrasts[label, said])
        own, read = (Linear.standardised(table, rows) for table in (weights, self.readings))
        own.weights[:, : read.weights.shape[1]] += READING_SHARE * read.weights
        return Linear(own.weights, own.bias + READING_SHARE * read.bias)
