"""Discovering the looks of each part: its patterns and shapes, such as a hooked beak or a streaked breast."""

from dataclasses import replace

import numpy as np
import scipy.linalg
import torch
from torch.nn import functional

from vgse.arrays import Array, balanced_weights, class_means, unit_rows
from vgse.attributes import losses
from vgse.attributes.neighbours import agreed_centres, patch_neighbours, spherical_kmeans
from vgse.attributes.parts import LOOK_SHARPNESS, FoundParts, Looks
from vgse.settings import Cluster

DIMENSIONS, KEPT_DIMENSIONS = 48, 96  # of a part's space, and of the image features that the looks should keep
BATCH, CENTRE_RATE, READOUT_RATE = 384, 0.03, 0.05
NEIGHBOUR_SHARE, ENTROPY_SHARE = 0.3, 2.0  # of the weights that these losses have for the parts


def fit_looks(
    found: FoundParts, images: Array, labels: Array | None, count: int, options: Cluster, seed: int, device: str
) -> Looks:
    """`count` looks for each part. `images` and `labels` are the pictures' features, and their classes if any."""
    in_view = found.presence >= np.minimum(0.5, np.sort(found.presence, axis=0)[-max(count, 2) :][0])
    spaces = [
        _look_space(found.features[rows, part], None if labels is None else labels[rows])
        for part, rows in enumerate(in_view.T)
    ]
    looks = Looks(*map(np.stack, zip(*spaces, strict=True)), np.empty(0))  # type: ignore[call-arg]
    points = looks.embed(found.features)
    cluster = spherical_kmeans if options.method == "kmeans" else agreed_centres
    centres = np.stack([cluster(own[rows], count, seed) for own, rows in zip(points, in_view.T, strict=True)])
    if options.method == "head" and count > 1:
        centres = _train(points, found.presence.T, centres, _compact(images), labels, options, seed, device)
    return replace(looks, centres=centres)


def _look_space(features: Array, labels: Array | None) -> tuple[Array, Array]:
    """One part's mean feature and a projection. With classes, it plays down pose and light, which vary within them."""
    mean, width = features.mean(axis=0), features.shape[1]
    centred = features - mean
    within = centred if labels is None else features - class_means(features, labels, labels.max() + 1)[labels]
    spread = within.T @ within
    spread[np.diag_indices(width)] += np.square(centred if not within.any() else within).sum() / width + 1e-9
    kept = (width - min(DIMENSIONS, width), width - 1)
    return mean, scipy.linalg.eigh(centred.T @ centred, spread, subset_by_index=kept)[1].astype(np.float32)


def _compact(images: Array) -> Array:
    """The image features' widest directions, half whitened, as unit rows."""
    centred = images.astype(np.float32) - images.mean(axis=0, dtype=np.float32)
    width = centred.shape[1]
    kept = (width - min(KEPT_DIMENSIONS, width), width - 1)
    variances, directions = scipy.linalg.eigh(centred.T @ centred, subset_by_index=kept)
    return unit_rows(centred @ (directions / np.maximum(variances, 1e-4 * variances[-1] + 1e-12) ** 0.25))


def _train(
    points: Array,
    presence: Array,
    start: Array,
    targets: Array,
    labels: Array | None,
    options: Cluster,
    seed: int,
    device: str,
) -> Array:
    """The clustering head for all the parts at once, so that their looks complement one another.

    `points` is (parts, pictures, dimensions), `presence` (parts, pictures), and `start` (parts, looks, dimensions).
    """

    def tensor(values: Array) -> torch.Tensor:
        return torch.tensor(values, device=device)

    rng, pictures, gpu = np.random.default_rng(seed), np.arange(points.shape[1]), torch.device(device).index
    neighbours = np.stack([patch_neighbours(own, pictures, options.neighbours, gpu=gpu) for own in points])
    inputs, weights, wanted, parts = tensor(points), tensor(presence), tensor(targets), np.arange(len(points))[:, None]
    centres = tensor(start).requires_grad_()
    classifier = tensor(np.zeros((start[..., 0].size, 1 if labels is None else labels.max() + 1), np.float32))
    groups: list[dict] = [{"params": [centres]}, {"params": [classifier.requires_grad_()], "lr": READOUT_RATE}]
    optimiser = torch.optim.Adam(groups, fused=True)
    odds = None if labels is None else balanced_weights(labels)
    for step, batch in enumerate(rng.choice(pictures, (options.steps, BATCH), p=odds)):
        directions = LOOK_SHARPNESS * functional.normalize(centres, dim=2).mT
        own = (inputs[:, batch] @ directions).softmax(dim=2)
        others = (inputs[parts, neighbours[:, batch, step % options.neighbours]] @ directions).softmax(dim=2)
        loss = NEIGHBOUR_SHARE * options.neighbour_weight * losses.neighbour_loss(own, others, weights[:, batch])
        loss += ENTROPY_SHARE * options.entropy_weight * losses.entropy_loss(own, weights[:, batch])
        strengths = (own * weights[:, batch, None]).transpose(0, 1)
        strengths = strengths - strengths.mean(dim=0)
        loss += options.retention_weight * losses.retention_loss(strengths.flatten(1), wanted[batch])
        if labels is not None:  # With half of the parts hidden, no class can rest on one look.
            shown = strengths * tensor(rng.random((BATCH, len(points), 1)) < 0.5)
            loss += options.class_weight * losses.class_loss(shown.flatten(1), classifier, tensor(labels[batch]))
        optimiser.param_groups[0]["lr"] = CENTRE_RATE * (1 - step / options.steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return unit_rows(centres.detach().cpu().numpy())
