"""The two disentanglers, their total-correlation critics, and the relation network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vgse.models.vsd.generator import mlp

IRRELEVANT = 16
RELATION_HIDDEN = 32


class VisualDisentangler(nn.Module):
    """Splits a feature into a semantic-consistent part, which starts as the feature itself, and an irrelevant part."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.consistent = nn.Parameter(torch.eye(features))
        self.irrelevant = mlp(features, IRRELEVANT)
        self.decoder = mlp(features + IRRELEVANT, features)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return features @ self.consistent, self.irrelevant(features)

    def decode(self, consistent: Tensor, irrelevant: Tensor) -> Tensor:
        return consistent + self.decoder(torch.cat([consistent, irrelevant], dim=1))


class SemanticDisentangler(nn.Module):
    """Splits a class vector into a feature-relevant part, near the class's centre, and a feature-irrelevant part."""

    def __init__(self, features: int, attributes: int) -> None:
        super().__init__()
        self.encoder = mlp(attributes, features + IRRELEVANT)
        self.decoder = mlp(features + IRRELEVANT, attributes)

    def forward(self, classes: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        relevant, irrelevant = self.encoder(classes).split([centres.shape[1], IRRELEVANT], dim=1)
        return centres + relevant, irrelevant

    def decode(self, relevant: Tensor, irrelevant: Tensor) -> Tensor:
        return self.decoder(torch.cat([relevant, irrelevant], dim=1))


class Critic(nn.Module):
    """Tells true pairs of parts from shuffled ones. Its logit estimates their total correlation (Kim and Mnih 2018)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.network = mlp(features + IRRELEVANT, 1, hidden=32)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.network(torch.cat([first, second], dim=1))

    def total_correlation(self, first: Tensor, second: Tensor) -> Tensor:
        """The penalty on the encoders. It cannot be negative, so fooling the critic earns nothing."""
        return self(first, second).mean().clamp(min=0)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        """The critic's own cross-entropy, which never reaches the encoders."""
        first, second = first.detach(), second.detach()
        shuffled = second[torch.randperm(len(second)).to(second.device)]
        return functional.softplus(-self(first, second)).mean() + functional.softplus(self(first, shuffled)).mean()


class RelationNetwork(nn.Module):
    """Scores every image against every class.

    A linear layer on a joined pair is a layer on the image plus a layer on the class, so each is computed just once.
    """

    def __init__(self, features: int, attributes: int) -> None:
        super().__init__()
        self.images = nn.Linear(features, RELATION_HIDDEN)
        self.classes = nn.Linear(attributes, RELATION_HIDDEN, bias=False)
        self.output = nn.Linear(RELATION_HIDDEN, 1)

    def forward(self, consistent: Tensor, classes: Tensor) -> Tensor:
        return self.output((self.images(consistent)[:, None] + self.classes(classes)).relu_()).squeeze(2).sigmoid()

    def loss(self, consistent: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
        """The mean squared error against one-hot targets, over the classes in the batch."""
        present = labels.unique()
        return functional.mse_loss(self(consistent, classes[present]), (labels[:, None] == present).float())
