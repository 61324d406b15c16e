import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from vgse.models.vsd.disentanglers import IRRELEVANT, Critic, RelationNetwork
from vgse.models.vsd.generator import vae_loss
from vgse.models.vsd.model import VsdGzsl

TERMS = {
    "visual_weight": "visual.decoder.0.weight",
    "semantic_weight": "semantic.decoder.0.weight",
    "visual_tc_weight": "visual_critic.network.0.weight",
    "semantic_tc_weight": "semantic_critic.network.0.weight",
    "relation_weight": "relation.images.weight",
    "cross_modal_weight": "semantic.encoder.0.weight",
}


def test_the_vae_loss_against_torchs_distributions():
    features, rebuilt, mean, log_variance = torch.randn(4, 6, 5, generator=torch.Generator().manual_seed(0))
    divergence = kl_divergence(Normal(mean, log_variance.exp().sqrt()), Normal(0, 1)).sum(dim=1)
    surprise = (Normal(rebuilt, 1).log_prob(rebuilt) - Normal(rebuilt, 1).log_prob(features)).sum(dim=1)
    assert vae_loss(features, rebuilt, mean, log_variance, 0.3).item() == pytest.approx(
        (surprise + 0.3 * divergence).mean().item(), rel=1e-5
    )


@torch.no_grad()
def test_the_split_relation_network_equals_one_on_joined_pairs():
    torch.manual_seed(0)
    network, images, classes, labels = RelationNetwork(5, 3), torch.randn(4, 5), torch.randn(6, 3), [4, 1, 4, 2]
    weights = torch.cat([network.images.weight, network.classes.weight], dim=1)
    errors = [
        network.output((weights @ torch.cat([image, classes[other]]) + network.images.bias).relu()).sigmoid()
        - int(label == other)
        for image, label in zip(images, labels, strict=True)
        for other in (1, 2, 4)
    ]
    assert network.loss(images, torch.tensor(labels), classes).item() == pytest.approx(
        torch.cat(errors).square().mean().item(), rel=1e-5
    )


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_critic_estimates_the_mutual_information_of_gaussians(correlation):
    torch.manual_seed(0)

    def parts(count):
        first, second = torch.randn(count, 1), torch.randn(count, IRRELEVANT)
        second[:, :1] = correlation * first + (1 - correlation**2) ** 0.5 * second[:, :1]
        return first, second

    critic = Critic(1)
    optimiser = torch.optim.Adam(critic.parameters(), 0.01)
    for _ in range(300):
        optimiser.zero_grad()
        critic.loss(*parts(512)).backward()
        optimiser.step()
    assert critic.total_correlation(*parts(5000)).item() == pytest.approx(-np.log(1 - correlation**2) / 2, abs=0.12)


@pytest.mark.parametrize("term", TERMS)
def test_each_term_trains_its_network_and_only_when_it_is_on(term):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(40, 6)), np.arange(40) % 4, rng.normal(size=(4, 3))
    plain = dict.fromkeys(TERMS, 0.0)
    early, *_, late = VsdGzsl(steps=6, **plain).learn(*data)
    *_, switched_on = VsdGzsl(steps=6, **plain | {term: 1.0}).learn(*data)
    assert np.array_equal(early[TERMS[term]], late[TERMS[term]])
    assert not np.array_equal(switched_on[TERMS[term]], late[TERMS[term]])
