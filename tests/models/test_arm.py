import numpy as np
import pytest

from vgse.models.classical.arm import ArmBinary, ArmReal
from vgse.models.classical.plsa import fit_topics, infer_mixtures


def test_plsa_recovers_planted_topics_and_mixtures():
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(3), np.full((4, 1), 0.25))
    mixtures = rng.dirichlet(np.full(3, 0.3), 200)
    words = np.array([rng.choice(12, 100, p=topics @ mixture) for mixture in mixtures])
    found = fit_topics(words, 12, rng.dirichlet(np.ones(3), 200))
    order = (topics.T @ found).argmax(axis=1)
    np.testing.assert_allclose(found[:, order], topics, atol=0.03)
    assert np.abs(infer_mixtures(words, found)[:, order] - mixtures).mean() < 0.04


@pytest.mark.parametrize("kind", [ArmBinary, ArmReal])
def test_an_unseen_class_takes_the_topics_of_both_its_related_classes(kind, plant):
    table = np.vstack([np.eye(6), [1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0]])
    data = plant(table[:6], np.arange(6), noise=0.1)
    model = kind().fit(data.features, data.labels, table)
    assert np.sort(model.pairs_).tolist() == [[0, 1], [0, 2], [3, 4]]
    for look_alike, expected in [(1, 6), (2, 7), (3, 8), (4, 8)]:
        assert (model.predict(data.test_features[data.test_labels == look_alike], [6, 7, 8]) == expected).mean() > 0.9


def test_only_real_relations_see_strengths(plant):
    seen = [[9, 6, 0, 0], [9, 6, 0, 1], [6, 9, 0, 0], [6, 9, 1, 0], [0, 0, 9, 9]]
    table = np.array([*seen, [6, 9, 0, 0]], float)
    data = plant(np.eye(6), np.arange(5))
    assert ArmBinary().fit(data.features, data.labels, table).pairs_.tolist() == [[0, 1]]
    assert ArmReal().fit(data.features, data.labels, table).pairs_.tolist() == [[2, 3]]
