from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def plant():
    """Makes images whose features are their class's row of `centres` plus noise. Test images cover every class."""

    def make(centres, seen, per_class=30, noise=0.3, seed=0):
        rng = np.random.default_rng(seed)
        centres = np.asarray(centres, float)
        labels, test_labels = np.repeat(seen, per_class), np.repeat(np.arange(len(centres)), 40)
        features, test_features = (
            (centres[rows] + noise * rng.normal(size=centres[rows].shape)).astype(np.float32)
            for rows in (labels, test_labels)
        )
        return SimpleNamespace(features=features, labels=labels, test_features=test_features, test_labels=test_labels)

    return make


@pytest.fixture(scope="session")
def world(plant):
    """20 seen and 4 unseen classes, whose features are a linear function of 8 correlated attributes."""
    rng = np.random.default_rng(0)
    unseen, causes = np.array([0, 7, 13, 23]), rng.uniform(-1, 1, (24, 3))
    causes[unseen] = 0.6 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    classes = 0.5 + causes @ rng.normal(size=(3, 8)) / 4 + 0.05 * rng.normal(size=(24, 8))
    seen = np.setdiff1d(np.arange(24), unseen)
    data = plant(classes @ rng.normal(size=(8, 20)), seen)
    return SimpleNamespace(**vars(data), classes=classes, seen=seen, unseen=unseen)
