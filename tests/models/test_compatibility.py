"""The compatibility models, against their papers' formulas written plainly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_sylvester
from scipy.optimize import approx_fprime

from vgse.arrays import softmax, unit_rows
from vgse.models.classical.ale import Ale
from vgse.models.classical.conse import Conse
from vgse.models.classical.devise import Devise
from vgse.models.classical.eszsl import Eszsl
from vgse.models.classical.linear_softmax import LinearSoftmax
from vgse.models.classical.sae import Sae
from vgse.models.classical.sje import Sje


def hinges(scores, true):
    return [max(0, 1 + score - scores[true]) for other, score in enumerate(scores) if other != true]


def ale_loss(scores, true):
    violated = [hinge for hinge in hinges(scores, true) if hinge > 0]
    return sum(1 / rank for rank in range(1, len(violated) + 1)) * np.mean(violated or [0])


LOSSES = {
    Sje: lambda scores, true: max(hinges(scores, true)),
    Ale: ale_loss,
    Devise: lambda scores, true: sum(hinges(scores, true)) / len(scores),
    LinearSoftmax: lambda scores, true: -np.log(softmax(softmax(scores))[true]),
}


def prepared(model, world):
    classes = unit_rows(world.classes - world.classes[world.seen].mean(axis=0))
    return model.reduction_(world.features).astype(float), model.reduction_(world.test_features), classes


@pytest.mark.parametrize("kind", LOSSES)
@given(seed=st.integers(0, 10**6), true=st.integers(0, 5))
def test_steps_follow_the_gradient_of_the_paper_s_loss(kind, seed, true):
    scores = np.random.default_rng(seed).normal(size=6)
    slopes = kind()._slopes(scores[None], np.eye(6)[[true]])
    np.testing.assert_allclose(slopes[0], approx_fprime(scores, LOSSES[kind], 1e-7, true), atol=1e-4)


def test_each_model_does_best_by_its_own_loss(plant):
    classes = np.random.default_rng(0).normal(size=(12, 10))
    data = plant(classes, np.arange(12), per_class=10, noise=1.5)
    fitted = [Sje(rate=10), Ale(rate=30), Devise(rate=100), LinearSoftmax()]
    scores = [model.fit(data.features, data.labels, classes).decision_function(data.features) for model in fitted]
    for own, loss in enumerate(LOSSES.values()):
        assert np.argmin([sum(map(loss, table, data.labels)) for table in scores]) == own


def test_eszsl_is_its_closed_form(world):
    model = Eszsl(feature_penalty=2, class_penalty=0.5).fit(world.features, world.labels, world.classes)
    x, test, classes = prepared(model, world)
    y, s = world.labels[:, None] == world.seen, classes[world.seen]
    weights = np.linalg.inv(x.T @ x + 2 * np.eye(20)) @ x.T @ y @ s @ np.linalg.inv(s.T @ s + 0.5 * np.eye(8))
    np.testing.assert_allclose(model.decision_function(world.test_features), test @ weights @ classes.T, atol=1e-4)


@pytest.mark.parametrize("space", ["attributes", "features"])
def test_sae_solves_its_sylvester_equation(world, space):
    model = Sae(encoding=3, space=space).fit(world.features, world.labels, world.classes)
    x, test, classes = prepared(model, world)
    s = classes[world.labels]
    weights = solve_sylvester(s.T @ s, 3 * x.T @ x, 4 * s.T @ x)
    images, classes = (test @ weights.T, classes) if space == "attributes" else (test, classes @ weights)
    np.testing.assert_allclose(
        model.decision_function(world.test_features), unit_rows(images) @ unit_rows(classes).T, atol=1e-3
    )


def test_conse_finds_a_class_that_blends_two_seen_ones(plant):
    table = np.vstack([np.eye(6), [1, 1, 0, 0, 0, 0]])
    data = plant(table, np.arange(6), noise=0.05)
    blends = data.test_features[data.test_labels == 6]
    assert (Conse(top=2).fit(data.features, data.labels, table).predict(blends) == 6).mean() > 0.9
    assert set(Conse(top=1).fit(data.features, data.labels, table).predict(blends)) == {0, 1}
