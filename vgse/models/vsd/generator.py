"""The conditional VAE that generates features for a class."""

import torch
from torch import Tensor, nn

LATENT = 20
HIDDEN = 128


def mlp(inputs: int, outputs: int, hidden: int = HIDDEN) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, outputs))


def noise_like(values: Tensor) -> Tensor:
    return torch.randn(values.shape).to(values.device)


def vae_loss(features: Tensor, rebuilt: Tensor, mean: Tensor, log_variance: Tensor, kl_weight: float) -> Tensor:
    """Half the summed squared error, plus the weighted KL divergence from the unit Gaussian, per image."""
    divergence = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum()
    return (0.5 * (rebuilt - features).square().sum() + kl_weight * divergence) / len(features)


class Generator(nn.Module):
    """Learns how features vary around their class's `centre`, which the closed form supplies.

    Learning the centres too would ask a network to generalise from a few dozen classes, which it does worse.
    """

    def __init__(self, features: int, attributes: int) -> None:
        super().__init__()
        self.encoder = mlp(features + attributes, 2 * LATENT)
        self.decoder = mlp(LATENT + attributes, features)

    def forward(self, features: Tensor, classes: Tensor, centres: Tensor, kl_weight: float) -> tuple[Tensor, Tensor]:
        """The reconstruction of `features`, and the VAE's loss."""
        mean, log_variance = self.encoder(torch.cat([features - centres, classes], dim=1)).chunk(2, dim=1)
        rebuilt = self._decode(mean + (0.5 * log_variance).exp() * noise_like(mean), classes, centres)
        return rebuilt, vae_loss(features, rebuilt, mean, log_variance, kl_weight)

    def sample(self, classes: Tensor, centres: Tensor) -> Tensor:
        """A feature for each row, with the unit observation noise that the loss assumes."""
        latent = torch.randn(len(classes), LATENT).to(classes.device)
        return self._decode(latent, classes, centres) + noise_like(centres)

    def _decode(self, latent: Tensor, classes: Tensor, centres: Tensor) -> Tensor:
        return centres + self.decoder(torch.cat([latent, classes], dim=1))
