"""The relative-attribute models."""

import numpy as np
from scipy.optimize import minimize

from vgse.data.layouts.relative import read_relative
from vgse.evaluation.ordering import pair_accuracy
from vgse.models.classical.base import ReducedSet
from vgse.models.relative.forest import RfRelative
from vgse.models.relative.kernel import KernelRelative
from vgse.models.relative.linear import Relative
from vgse.models.relative.rankers import fit_rankers, rank_means
from vgse.models.relative.shared import SharedRelative


def test_rankers_minimise_the_ranking_loss_over_all_pairs():
    rng = np.random.default_rng(0)
    labels, strengths = np.repeat(np.arange(4), 10), np.array([[1.0], [2], [2], [6]])
    features = (strengths[labels] * [0.5, -0.2, 0] + 0.4 * rng.normal(size=(40, 3))).astype(np.float32)
    gaps, order = features[:, None] - features, np.sign(strengths[labels] - strengths[labels].T)

    def objective(weights):
        margins = gaps @ weights
        return np.where(order == 0, margins**2, np.maximum(0, 1 - order * margins) ** 2).sum() / 40 + weights @ weights

    found = fit_rankers(features, labels, strengths, penalty=1, seed=0)
    np.testing.assert_allclose(found[:, 0], minimize(objective, np.zeros(3)).x, atol=0.03)


def test_an_unseen_class_lies_between_or_beyond_its_neighbours():
    strengths = np.array([[10], [20], [30], [21], [20], [0], [99]])
    ranks = np.array([[0.0], [1], [5]])
    means = rank_means(ranks, ReducedSet(ranks, np.arange(3), strengths, None))
    assert means.ravel().tolist() == [0, 1, 5, 3, 1, -2.5, 7.5]


def test_orderings_separate_classes_that_yes_or_no_cannot(plant):
    strengths = np.arange(9.0)[:, None]
    data = plant(strengths * [1, -1, 0], np.arange(0, 9, 2), noise=0.2)
    predicted = Relative().fit(data.features, data.labels, strengths).predict(data.test_features)
    assert (predicted == data.test_labels).mean() > 0.95


def test_shared_features_shed_directions_that_only_one_attribute_uses(plant):
    # Two causes lie behind every attribute, but the table is noisy, and each class has quirks that can fit that noise.
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(40, 2))
    truth = causes @ rng.normal(size=(2, 60))
    table = truth + 1.5 * rng.normal(size=truth.shape)
    data = plant(np.c_[causes, 0.4 * rng.normal(size=(40, 14))], np.arange(20), per_class=10, noise=0.1)
    unseen = np.flatnonzero(data.test_labels >= 20)[::10]
    *plain, shared = (
        pair_accuracy(
            model.fit(data.features, data.labels, table).ranks(data.test_features[unseen]),
            truth[data.test_labels[unseen]],
        )
        for model in (Relative(0.3), Relative(3), SharedRelative(3, n_shared=2))
    )
    assert shared > max(plain) + 5


def test_the_forest_follows_a_class_with_several_modes(plant):
    # Classes 0 and 1 have the same mean and covariance, but 0 is on the axes and 1 on the diagonals.
    modes = np.array(
        [[2, 0], [-2, 0], [0, 2], [0, -2], *(2**0.5 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])), [6, 0], [0, 6]]
    )
    owners = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2, 3])
    strengths = np.array([[0, 0], [0, 0], [2, 0], [0, 2], [2, 2]])
    data = plant(modes, np.arange(10), noise=0.15)
    tested = data.test_labels < 8
    gaussian, forest = (
        (
            model.fit(data.features, owners[data.labels], strengths).predict(data.test_features[tested], [0, 1])
            == owners[data.test_labels[tested]]
        ).mean()
        for model in (Relative(), RfRelative(leaf_size=3))
    )
    assert gaussian < 0.7
    assert forest > 0.95


def test_kernel_rankers_order_rings_by_radius():
    rng = np.random.default_rng(0)
    labels, angles = np.arange(400) % 4, rng.uniform(0, 2 * np.pi, 400)
    features, radii = (1 + labels[:, None]) * np.c_[np.cos(angles), np.sin(angles)], np.arange(4.0)[:, None]
    linear, kernel = (
        pair_accuracy(kind(0.3).fit(features[:200], labels[:200], radii).ranks(features[200:]), radii[labels[200:]])
        for kind in (Relative, KernelRelative)
    )
    assert linear < 60
    assert kernel > 95


def test_rankers_order_pubfig_s_faces(real_data):
    data = read_relative(real_data / "pubfig/data.mat")
    train, test = data.for_training, ~data.for_training
    model = Relative().fit(data.features[train], data.labels[train], data.orderings)
    assert pair_accuracy(model.ranks(data.features[test]), data.orderings[data.labels[test]]) > 78
