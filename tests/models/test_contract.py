"""What every registered model promises."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from vgse.arrays import unit_rows
from vgse.models.registry import MODELS, make_model

QUICK = {"steps": 90}


@pytest.fixture(params=MODELS)
def model(request):
    model = make_model(request.param)
    return model.set_params(**{key: value for key, value in QUICK.items() if key in model.get_params()})


def as_discovered(classes):
    """Unit rows of square-rooted shares, far wider than there are classes, as a run's embeddings are."""
    shares = np.exp((classes - 0.5) @ np.random.default_rng(1).normal(size=(classes.shape[1], 60)))
    return unit_rows(np.sqrt(shares))


@pytest.mark.parametrize("table", [lambda classes: 100 * classes, as_discovered], ids=["human", "discovered"])
def test_recognises_planted_unseen_classes(model, world, table):
    model.fit(world.features, world.labels, table(world.classes))
    tested = np.isin(world.test_labels, world.unseen)
    assert (model.predict(world.test_features[tested], world.unseen) == world.test_labels[tested]).mean() > 0.6
    assert (model.predict(world.test_features[~tested], world.seen) == world.test_labels[~tested]).mean() > 0.3


def test_a_search_gives_what_separate_fits_give(model, world):
    inputs = world.features.copy(), world.labels.copy(), world.classes.copy()
    for array in inputs:
        array.flags.writeable = False
    grid = list(ParameterGrid(model.grid))
    settings = [grid[0], grid[-1]] if model.grid else grid
    before = model.get_params()

    for setting, searched in zip(settings, list(model.fit_each(settings, *inputs)), strict=True):
        alone = clone(model).set_params(**setting)
        assert alone.fit(*inputs) is alone
        scores = alone.decision_function(world.test_features)
        assert scores.shape == (len(world.test_features), len(world.classes))
        np.testing.assert_allclose(searched.decision_function(world.test_features), scores, rtol=1e-4, atol=1e-4)
        # An image's scores owe nothing to the images beside it.
        np.testing.assert_allclose(alone.decision_function(world.test_features[:1]), scores[:1], rtol=1e-3, atol=1e-3)
    assert model.get_params() == before


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 2], [0, 0, 1, 1, 2, 2]], ids=["one-class", "one-image", "twins"])
def test_scores_are_finite_on_tiny_and_degenerate_data(model, labels):
    rng = np.random.default_rng(0)
    features = np.c_[rng.normal(size=(len(labels), 9)), np.ones(len(labels))].astype(np.float32)
    classes = np.array([[1.0, 0, 1], [1, 0, 1], [0, 1, 1], [0, 0, 0]])
    scores = model.fit(features, np.array(labels), classes).decision_function(100 * features)
    assert scores.shape == (len(labels), 4)
    assert np.isfinite(scores).all()
