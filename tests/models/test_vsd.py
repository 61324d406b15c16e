import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from vgse.arrays import softmax
from vgse.classifier.calibration import Calibration, Evidence, calibrate, calibration_error
from vgse.classifier.transduction import self_train
from vgse.models.prototype import Prototype
from vgse.models.vsd.disentanglers import IRRELEVANT, Critic, RelationNetwork
from vgse.models.vsd.generator import vae_loss
from vgse.models.vsd.model import VsdGzsl
from vgse.pipeline.scoring import combine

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


def test_calibration_recovers_planted_weights_and_ignores_noise():
    rng, seen = np.random.default_rng(0), np.arange(12) < 6
    scores = rng.normal(size=(2, 6000, 12)).astype(np.float32)
    chances = softmax(1.5 * scores[0])
    labels = (chances.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1).clip(max=11)
    scores[0] += 2 * seen
    found = calibrate([Evidence(scores, labels, seen)])
    np.testing.assert_allclose([found.seen_weights, found.unseen_weights], [[1.5, 0], [1.5, 0]], atol=0.2)
    assert calibration_error(softmax(found.logits(scores, seen)), labels) < 3
    assert calibration_error(softmax(6 * scores[0]), labels) > 20


def test_self_training_helps_with_uneven_and_absent_classes():
    rng = np.random.default_rng(0)
    classes = rng.normal(size=(30, 8))
    centres = classes @ rng.normal(size=(8, 40)) / 3 + 0.9 * rng.normal(size=(30, 40))

    def draw(labels):
        return (centres[labels] + rng.normal(size=(len(labels), 40))).astype(np.float32)

    labels, seen = np.arange(400) % 20, np.arange(30) < 20
    features, pool = draw(labels), draw(np.repeat(np.arange(20, 28), [100, 10] * 4))
    cosine = Prototype(2.0).fit(features, labels, classes).classifier_
    scorer = combine(cosine, [], Calibration([10], [10], 1), seen)
    learned, _ = self_train(scorer, features, labels, pool)
    truth = np.repeat(np.arange(20, 28), 50)
    before, after = (
        np.mean(scores[:, 20:].argmax(axis=1) + 20 == truth)
        for scores in (scorer.logits(draw(truth)), learned.scores(draw(truth)))
    )
    assert after > before + 0.05
