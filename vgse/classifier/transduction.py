"""Learning where each class lies from unlabelled images, without assuming that classes are equally common."""

import numpy as np

from vgse.arrays import Array, class_means, softmax, unit_rows
from vgse.classifier.scorer import Fusion
from vgse.models.scores import Cosine, Linear
from vgse.whitening import Whitening

ROUNDS = 12
SHARPNESS = 2.0
PRIOR_IMAGES = 5.0


def self_train(fusion: Fusion, features: Array, labels: Array, pool: Array) -> tuple[Linear, Array]:
    """Scores by class means that expectation-maximisation finds in `pool`, starting from `fusion`'s answers.

    `features` and `labels` are the training images. Class sizes are estimated along the way, so that a rare or absent
    class does not claim a common one's images. Also gives the pool's own scores, each without that image's vote.
    """
    whitening, logits, model = Whitening(features, labels), fusion.logits(pool), fusion.parts[0]
    n_classes = logits.shape[1]
    whitened = whitening.whiten(pool[:, : features.shape[1]])
    length = np.linalg.norm(whitened, axis=1).mean() + 1e-12
    points = whitened / length
    squares = np.square(points).sum(axis=1, keepdims=True)

    counts = np.bincount(labels, minlength=n_classes)[:, None].astype(np.float32)
    start = counts * whitening.whiten(class_means(features, labels, n_classes)) / length
    if isinstance(model, Cosine):
        start += unit_rows(model.directions @ model.projection.T @ whitening.factor) * PRIOR_IMAGES

    votes = softmax(logits)
    for _ in range(ROUNDS):
        sums = start + votes.T @ points
        dots = points @ sums.T
        lengths = np.square(sums).sum(axis=1) - 2 * votes * dots + votes**2 * squares
        cosines = (dots - votes * squares) / np.sqrt(np.maximum(lengths, 1e-12))
        sizes = np.log(votes.sum(axis=0) + 0.5)
        votes = softmax(logits + SHARPNESS * cosines / (cosines.std() + 1e-12) + sizes)
    weights = whitening.as_weights(unit_rows(sums)) / length
    return Linear(weights, -weights @ whitening.mean), cosines
