import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vgse.attributes import losses

PATCHES, ATTRIBUTES, CLASSES = 7, 5, 3
seeds = st.integers(0, 10_000)


def assignments(rng):
    return rng.dirichlet(np.ones(ATTRIBUTES), PATCHES)


def value(loss, *arrays):
    return loss(*map(torch.tensor, arrays)).item()


@given(seeds)
def test_neighbour_loss_is_minus_log_chance_of_agreeing(seed):
    rng = np.random.default_rng(seed)
    own, others = assignments(rng), assignments(rng)
    expected = -sum(math.log(np.dot(a, b)) for a, b in zip(own, others, strict=True)) / PATCHES
    assert value(losses.neighbour_loss, own, others) == pytest.approx(expected)


@given(seeds)
def test_entropy_loss_is_minus_entropy_of_use(seed):
    own = assignments(np.random.default_rng(seed))
    use = [sum(column) / PATCHES for column in own.T]
    assert value(losses.entropy_loss, own) == pytest.approx(sum(share * math.log(share) for share in use))
    assert value(losses.entropy_loss, own) >= -math.log(ATTRIBUTES)


@given(seeds)
def test_class_loss_is_cross_entropy(seed):
    rng = np.random.default_rng(seed)
    own, classifier = assignments(rng), rng.normal(size=(ATTRIBUTES, CLASSES))
    labels = rng.integers(CLASSES, size=PATCHES)
    odds = np.exp(own @ classifier)
    expected = -sum(math.log(row[label] / sum(row)) for row, label in zip(odds, labels, strict=True)) / PATCHES
    assert value(losses.class_loss, own, classifier, labels) == pytest.approx(expected)


@given(seeds)
def test_semantic_loss_is_unsquared_distance_to_covered_classes(seed):
    rng = np.random.default_rng(seed)
    own, regressor, knowledge = assignments(rng), rng.normal(size=(ATTRIBUTES, 4)), rng.normal(size=(PATCHES, 4))
    knowledge[0] = 0
    expected = sum(math.dist(own[row] @ regressor, knowledge[row]) for row in range(1, PATCHES)) / PATCHES
    assert value(losses.semantic_loss, own, regressor, knowledge) == pytest.approx(expected)


@given(seeds)
def test_sharing_loss_charges_only_attributes_that_one_class_holds(seed):
    rng = np.random.default_rng(seed)
    own, labels = assignments(rng), rng.integers(CLASSES, size=PATCHES)
    tally = rng.uniform(0.1, 1, (CLASSES, ATTRIBUTES))
    expected = 0
    for attribute, column in enumerate(tally.T):
        share = max(column) / sum(column)
        for patch, label in enumerate(labels):
            gain = (label == np.argmax(column)) - share
            expected += own[patch, attribute] * max(0, share - losses.MOST_IN_ONE_CLASS) * gain / PATCHES
    assert value(losses.sharing_loss, own, labels, tally) == pytest.approx(expected)
    assert value(losses.sharing_loss, own, labels, np.ones_like(tally)) == 0


def test_losses_stay_finite_on_certain_assignments():
    certain = np.eye(ATTRIBUTES)
    assert math.isfinite(value(losses.neighbour_loss, certain, np.roll(certain, 1, axis=0)))
    assert value(losses.entropy_loss, certain[[0, 0]]) == 0
    assert value(losses.sharing_loss, certain[:2], np.array([0, 1]), np.zeros((CLASSES, ATTRIBUTES))) == 0
