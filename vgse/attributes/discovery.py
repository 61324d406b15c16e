"""Training the clustering head."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from vgse.arrays import Array, balanced_weights
from vgse.attributes import losses
from vgse.attributes.head import Head
from vgse.attributes.neighbours import patch_neighbours, spherical_kmeans
from vgse.attributes.projection import fit_projection
from vgse.training import seeded

BATCH = 1024
CENTRE_RATE = 0.003
READOUT_RATE = 0.1
SHARPNESS = 12.0  # Softer than the finished head's, so that a centre also learns from the patches that it nearly wins.
STARTING_PATCHES = 20_000
TALLY_DECAY = 0.9


@dataclass(frozen=True)
class Discovery:
    """The settings of attribute discovery. `method="kmeans"` is the baseline: plain k-means in the head's space."""

    attributes: int
    method: str
    dimensions: int
    neighbours: int
    other_classes: bool
    centre_focus: float
    steps: int
    neighbour_weight: float
    entropy_weight: float
    class_weight: float
    semantic_weight: float
    sharing_weight: float
    seed: int = 0
    device: str = "cpu"

    def fit(self, patches: Array, labels: Array | None = None, knowledge: Array | None = None) -> Head:
        """A head for `patches` (images, regions, channels).

        `labels` holds each image's row of `knowledge` (classes, dimensions). Without them, the class, semantic
        and sharing losses are left out.
        """
        head = Head(*fit_projection(patches, self.dimensions, np.random.default_rng(self.seed)), np.empty(0))
        chunks = np.array_split(patches, len(patches) // 1000 + 1)
        points = np.concatenate([head.embed(chunk.reshape(-1, chunk.shape[2])) for chunk in chunks])
        if self.method == "kmeans":
            return replace(head, centres=spherical_kmeans(points, self.attributes, self.seed))
        with seeded(self.seed):
            return replace(head, centres=self._train(points, patches.shape[1], labels, knowledge))

    def _draws(self, points: Array, regions: int, labels: Array | None) -> tuple[Array, Array, Array]:
        """The starting centres, then each step's patches and a neighbour for each. `labels` is by patch here.

        Every class is drawn equally often, and the middle of the frame more often than its border.
        """
        rng, images = np.random.default_rng(self.seed), np.arange(len(points)) // regions
        odds = np.resize(_centrality(regions) ** self.centre_focus, len(points))
        odds *= 1 if labels is None else balanced_weights(labels)
        odds /= odds.sum()
        first = rng.choice(len(points), STARTING_PATCHES, p=odds)
        batches = rng.choice(len(points), (self.steps, BATCH), p=odds)
        neighbours = patch_neighbours(
            points, images, self.neighbours, labels if self.other_classes else None, gpu=torch.device(self.device).index
        )
        partners = neighbours[batches, rng.integers(self.neighbours, size=batches.shape)]
        return spherical_kmeans(points[first], self.attributes, self.seed), batches, partners

    def _train(self, points: Array, regions: int, labels: Array | None, knowledge: Array | None) -> Array:
        def tensor(values: Array) -> torch.Tensor:
            return torch.tensor(values, device=self.device)

        labels = None if labels is None else np.repeat(labels, regions)
        start, batches, partners = self._draws(points, regions, labels)
        inputs, centres = tensor(points), tensor(start).requires_grad_()
        optimiser = torch.optim.Adam([centres], lr=CENTRE_RATE, fused=True)
        if labels is not None and knowledge is not None:
            patch_labels, targets = tensor(labels), tensor(_compact(knowledge))
            tally = torch.zeros(len(targets), len(start), device=self.device)
            classifier = torch.zeros(len(start), len(targets), device=self.device, requires_grad=True)
            regressor = torch.zeros(len(start), targets.shape[1], device=self.device, requires_grad=True)
            optimiser.add_param_group({"params": [classifier], "lr": READOUT_RATE})
            optimiser.add_param_group({"params": [regressor]})

        for batch, partner in zip(tensor(batches), tensor(partners), strict=True):
            logits = inputs[torch.cat([batch, partner])] @ (SHARPNESS * functional.normalize(centres)).T
            own, others = logits.softmax(dim=1).chunk(2)
            loss = self.neighbour_weight * losses.neighbour_loss(own, others)
            loss += self.entropy_weight * losses.entropy_loss(own)
            if labels is not None and knowledge is not None:
                classes, won = patch_labels[batch], own.argmax(dim=1)
                counts = torch.bincount(classes * len(start) + won, minlength=tally.numel())
                tally = TALLY_DECAY * tally + counts.view_as(tally)
                loss += self.class_weight * losses.class_loss(own, classifier, classes)
                loss += self.semantic_weight * losses.semantic_loss(own, regressor, targets[classes])
                loss += self.sharing_weight * losses.sharing_loss(own, classes, tally)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return functional.normalize(centres).detach().cpu().numpy()


def _centrality(regions: int) -> Array:
    """A bell over the grid of regions: 1 in the middle of the frame, and 1/e a third of the frame away."""
    side = math.isqrt(regions)
    offsets = 3 * ((np.arange(side) + 0.5) / side - 0.5)
    return np.exp(-(offsets[:, None] ** 2 + offsets**2)).ravel()


def _compact(knowledge: Array) -> Array:
    """The same vectors in the space that they span, which keeps every distance and has at most a column a class."""
    left, lengths, _ = np.linalg.svd(knowledge, full_matrices=False)
    return (left * lengths * knowledge.any(axis=1, keepdims=True)).astype(np.float32)
