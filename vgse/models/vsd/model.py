"""VSD-GZSL (Han et al. 2023) and SDGZSL (Chen et al. 2021).

VSD-GZSL's equations were not published in a form that we could read, so its terms are this project's reading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from vgse.arrays import Array, balanced_weights, class_means, seen_mask
from vgse.models.linear import PENALTIES, CosineModel, State, prototypes
from vgse.models.tables import directions
from vgse.models.vsd.classifier import fit_directions
from vgse.models.vsd.disentanglers import Critic, RelationNetwork, SemanticDisentangler, VisualDisentangler
from vgse.models.vsd.generator import Generator
from vgse.training import seeded

BATCH = 64
RATE = 1e-3
ENCODER_RATE = 1e-4
GENERATED_PER_CLASS = 100


class Networks(nn.Module):
    def __init__(self, features: int, attributes: int) -> None:
        super().__init__()
        self.generator = Generator(features, attributes)
        self.visual = VisualDisentangler(features)
        self.semantic = SemanticDisentangler(features, attributes)
        self.relation = RelationNetwork(features, attributes)
        self.visual_critic = Critic(features)
        self.semantic_critic = Critic(features)


@dataclass(frozen=True)
class Inputs:
    """Tensors scaled so that features vary by about 1 within a class. `classes` and `centres` have a row a class."""

    features: Tensor
    labels: Tensor
    classes: Tensor
    centres: Tensor


@dataclass(eq=False, repr=False)
class VsdGzsl(CosineModel):
    """A conditional VAE with visual and semantic disentanglers. A weight of 0 switches its term off."""

    grid: ClassVar[dict[str, list[Any]]] = {"penalty": PENALTIES, "classifier_steps": [10, 3, 30]}

    penalty: float = 0.1
    steps: int = 150
    classifier_steps: int = 10
    visual_weight: float = 1.0
    semantic_weight: float = 1.0
    visual_tc_weight: float = 0.1
    semantic_tc_weight: float = 0.1
    relation_weight: float = 1.0
    cross_modal_weight: float = 1.0
    seed: int = 0
    device: str = "cpu"

    def checkpoints(self) -> Sequence[int]:
        return sorted({-(-self.steps * thirds // 3) for thirds in (1, 2, 3)})

    def learn(self, points: Array, labels: Array, classes: Array) -> Iterator[State]:
        inputs, states = self._inputs(points, labels, classes), []
        batches = np.random.default_rng(self.seed).choice(len(labels), (self.steps, BATCH), p=balanced_weights(labels))
        with seeded(self.seed):
            networks = Networks(points.shape[1], classes.shape[1]).to(self.device)
            critics = [*networks.visual_critic.parameters(), *networks.semantic_critic.parameters()]
            others = [value for value in networks.parameters() if all(value is not critic for critic in critics)]
            encoder = networks.visual.consistent
            groups: list[dict[str, Any]] = [{"params": [value for value in others if value is not encoder] + critics}]
            optimiser = torch.optim.Adam([*groups, {"params": [encoder], "lr": ENCODER_RATE}], lr=RATE, fused=True)
            for step, batch in enumerate(torch.tensor(batches, device=self.device), start=1):
                loss, critic_loss = self._losses(networks, inputs, batch, warmth=min(1, step / 50))
                optimiser.zero_grad()
                loss.backward(inputs=others)
                if critic_loss.requires_grad:
                    critic_loss.backward()
                optimiser.step()
                if step in self.checkpoints():
                    states.append({key: value.cpu().numpy().copy() for key, value in networks.state_dict().items()})
        return iter(states)

    def _losses(self, networks: Networks, inputs: Inputs, batch: Tensor, warmth: float) -> tuple[Tensor, Tensor]:
        """The model's loss, and the critics'. Real and reconstructed features both pass the visual disentangler."""
        real, labels = inputs.features[batch], inputs.labels[batch]
        classes, centres = inputs.classes[labels], inputs.centres[labels]
        rebuilt, loss = networks.generator(real, classes, centres, warmth)
        critic_loss = torch.zeros((), device=self.device)
        consistent, irrelevant = networks.visual(torch.cat([real, rebuilt]))
        relevant, spare = networks.semantic(classes, centres)
        if self.visual_weight:
            loss += self.visual_weight * mse_loss(networks.visual.decode(consistent, irrelevant), real.repeat(2, 1))
        if self.relation_weight:
            loss += self.relation_weight * networks.relation.loss(consistent, labels.repeat(2), inputs.classes)
        if self.semantic_weight:
            loss += self.semantic_weight * mse_loss(networks.semantic.decode(relevant, spare), classes)
        if self.cross_modal_weight:
            loss += self.cross_modal_weight * mse_loss(networks.visual.decode(relevant, irrelevant[: len(real)]), real)
        for weight, critic, parts in (
            (self.visual_tc_weight, networks.visual_critic, (consistent, irrelevant)),
            (self.semantic_tc_weight, networks.semantic_critic, (relevant, spare)),
        ):
            if weight:
                loss += warmth * weight * critic.total_correlation(*parts)
                critic_loss += critic.loss(*parts)
        return loss, critic_loss

    def class_directions(self, state: State, points: Array, labels: Array, classes: Array) -> tuple[Array, Array]:
        """Train the classifier. Semantics enter as one more training row for each class, never as a test-time input."""
        inputs = self._inputs(points, labels, classes)
        unseen = torch.tensor(np.flatnonzero(~seen_mask(labels, len(classes))), device=self.device)
        wanted = unseen.repeat_interleave(GENERATED_PER_CLASS)
        with seeded(self.seed):
            networks = Networks(points.shape[1], classes.shape[1]).requires_grad_(False)
            networks.load_state_dict({key: torch.tensor(value) for key, value in state.items()})
            networks.to(self.device)
            generated = networks.generator.sample(inputs.classes[wanted], inputs.centres[wanted])
            encoder = networks.visual.consistent.detach()
            rows, row_labels = [inputs.features @ encoder, generated @ encoder], [inputs.labels, wanted]
            if self.semantic_weight or self.cross_modal_weight:
                rows.append(networks.semantic(inputs.classes, inputs.centres)[0])
                row_labels.append(torch.arange(len(classes), device=self.device))
            start = inputs.centres @ encoder
            found = fit_directions(torch.cat(rows), torch.cat(row_labels), start, self.classifier_steps)
        return encoder.cpu().numpy(), found.cpu().numpy()

    def _inputs(self, points: Array, labels: Array, classes: Array) -> Inputs:
        seen, means = seen_mask(labels, len(classes)), class_means(points, labels, len(classes))
        spread = max((points - means[labels]).std(), 0.1 * points.std(), 1e-12)
        centres = prototypes(points, labels, classes, self.penalty) * np.linalg.norm(means[seen], axis=1).mean()
        centres[seen] = means[seen]
        vectors = directions(classes, seen) * np.sqrt(classes.shape[1])
        features, vectors, centres = (
            torch.tensor(values, dtype=torch.float32, device=self.device)
            for values in (points / spread, vectors, centres / spread)
        )
        return Inputs(features, torch.tensor(labels, dtype=torch.int64, device=self.device), vectors, centres)


@dataclass(eq=False, repr=False)
class Sdgzsl(VsdGzsl):
    """VSD-GZSL without its semantic disentangler and cross-modal reconstruction."""

    semantic_weight: float = 0.0
    semantic_tc_weight: float = 0.0
    cross_modal_weight: float = 0.0
