"""Training the clustering head."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from vgse.arrays import Array
from vgse.attributes import losses
from vgse.attributes.head import SHARPNESS, Head
from vgse.attributes.neighbours import patch_neighbours, spherical_kmeans
from vgse.attributes.projection import fit_projection
from vgse.evaluation.metrics import balanced_weights
from vgse.training import seeded

BATCH = 1024
CENTRE_RATE = 0.003
READOUT_RATE = 0.03


@dataclass(frozen=True)
class Discovery:
    """The settings of attribute discovery. `method="kmeans"` stops at the centres from which the head starts."""

    attributes: int
    method: str
    dimensions: int
    neighbours: int
    steps: int
    neighbour_weight: float
    entropy_weight: float
    class_weight: float
    semantic_weight: float
    seed: int = 0
    device: str = "cpu"

    def fit(self, patches: Array, labels: Array | None = None, knowledge: Array | None = None) -> Head:
        """A head for `patches` (images, regions, channels).

        `labels` holds each image's row of `knowledge` (classes, dimensions). Without them, the class and semantic
        losses are left out.
        """
        head = Head(*fit_projection(patches, self.dimensions, np.random.default_rng(self.seed)), np.empty(0))
        chunks = np.array_split(patches, len(patches) // 1000 + 1)
        points = np.concatenate([head.embed(chunk.reshape(-1, chunk.shape[2])) for chunk in chunks])
        centres = spherical_kmeans(points, self.attributes, self.seed)
        if self.method == "head":
            with seeded(self.seed):
                centres = self._train(points, np.arange(len(points)) // patches.shape[1], centres, labels, knowledge)
        return replace(head, centres=centres)

    def _train(
        self, points: Array, images: Array, start: Array, labels: Array | None, knowledge: Array | None
    ) -> Array:
        def tensor(values: Array) -> torch.Tensor:
            return torch.tensor(values, device=self.device)

        rng = np.random.default_rng(self.seed)
        neighbours = patch_neighbours(points, images, self.neighbours, gpu=torch.device(self.device).index)
        odds = None if labels is None else balanced_weights(labels[images])
        batches = rng.choice(len(points), (self.steps, BATCH), p=odds)
        partners = neighbours[batches, rng.integers(self.neighbours, size=batches.shape)]

        inputs, centres = tensor(points), tensor(start).requires_grad_()
        optimiser = torch.optim.Adam([centres], lr=CENTRE_RATE, fused=True)
        if labels is not None and knowledge is not None:
            patch_labels, targets = tensor(labels[images]), tensor(_compact(knowledge))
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
                loss += self.class_weight * losses.class_loss(own, classifier, patch_labels[batch])
                loss += self.semantic_weight * losses.semantic_loss(own, regressor, targets[patch_labels[batch]])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return functional.normalize(centres).detach().cpu().numpy()


def _compact(knowledge: Array) -> Array:
    """The same vectors in the space that they span, which keeps every distance and has at most a column a class."""
    left, lengths, _ = np.linalg.svd(knowledge, full_matrices=False)
    return (left * lengths * knowledge.any(axis=1, keepdims=True)).astype(np.float32)
