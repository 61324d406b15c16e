"""DAP, IAP and their extensions."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LogisticRegression

from vgse.arrays import softmax, unit_rows
from vgse.models.classical.dap import Dap
from vgse.models.classical.ha_dap import HaDap
from vgse.models.classical.iap import Iap
from vgse.models.classical.rp_iawp import RpIawp
from vgse.models.classical.sparse_coding import encode, learn_atoms
from vgse.models.classical.structured_dap import StructuredDap
from vgse.models.classical.tree_crf import chow_liu_tree


def lampert_scores(probabilities, table, seen):
    prior, p = table[seen].mean(axis=0), probabilities[:, None]
    return np.log(np.prod((table * p + (1 - table) * (1 - p)) / (table * prior + (1 - table) * (1 - prior)), axis=2))


def accuracy(model, data, among):
    tested = np.isin(data.test_labels, among)
    return (model.predict(data.test_features[tested], among) == data.test_labels[tested]).mean()


def test_dap_is_lampert_s_rule_on_one_classifier_an_attribute(world):
    table = (world.classes > 0.5).astype(float)
    model = Dap(penalty=2).fit(world.features, world.labels, table)
    train, test = model.reduction_(world.features), model.reduction_(world.test_features)
    columns = [LogisticRegression(C=0.5).fit(train, has).predict_proba(test)[:, 1] for has in table[world.labels].T]
    expected = lampert_scores(np.transpose(columns), table, world.seen)
    np.testing.assert_allclose(model.decision_function(world.test_features), expected, rtol=0.02, atol=0.15)


def test_iap_is_lampert_s_rule_on_a_seen_class_classifier(world):
    table = (world.classes > 0.5).astype(float)
    model = Iap(penalty=2).fit(world.features, world.labels, table)
    classifier = LogisticRegression(C=0.5).fit(model.reduction_(world.features), world.labels)
    posterior = classifier.predict_proba(model.reduction_(world.test_features))
    expected = lampert_scores(posterior @ table[world.seen], table, world.seen)
    np.testing.assert_allclose(model.decision_function(world.test_features), expected, rtol=0.02, atol=0.15)


def test_rp_iawp_with_equal_weights_is_iap(world):
    plain, weighted = (model.fit(world.features, world.labels, world.classes) for model in (Iap(), RpIawp(relevance=0)))
    np.testing.assert_allclose(
        weighted.decision_function(world.test_features), plain.decision_function(world.test_features), atol=1e-3
    )


def test_rp_iawp_lets_a_rare_attribute_outweigh_common_ones(plant):
    common = np.array(list(itertools.product([0, 1], repeat=4)))
    seen = np.c_[np.eye(16)[0], common]
    # Class 16 looks like seen class 0, the only other with the rare attribute; class 17 shares its common ones.
    table = np.vstack([seen, [1, 1, 1, 0, 0], [0, 0, 0, 0, 0]])
    data = plant(np.eye(16)[[*range(16), 0, 15]], np.arange(16), noise=0.1)
    images = data.test_features[data.test_labels == 16]
    for model, expected in [(Iap(), 17), (RpIawp(relevance=1), 16)]:
        assert (model.fit(data.features, data.labels, table).predict(images, [16, 17]) == expected).mean() > 0.9


@given(st.integers(0, 10**6), st.integers(1, 7))
def test_belief_propagation_equals_enumeration(seed, n_nodes):
    rng = np.random.default_rng(seed)
    tree = chow_liu_tree(rng.integers(0, 2, (9, n_nodes)))
    fields, couplings = 3 * rng.normal(size=(n_nodes, 4)), np.r_[0, 3 * rng.normal(size=n_nodes - 1)]
    states = np.array(list(itertools.product([0, 1], repeat=n_nodes)))
    pairs = states * states[:, tree.parents]
    weights = np.exp(states @ fields + (pairs @ couplings)[:, None])

    log_partition, single, both = tree.infer(fields, couplings)
    np.testing.assert_allclose(log_partition, np.log(weights.sum(axis=0)), atol=1e-9)
    np.testing.assert_allclose(single, states.T @ weights / weights.sum(axis=0), atol=1e-9)
    np.testing.assert_allclose(both[1:], (pairs.T @ weights / weights.sum(axis=0))[1:], atol=1e-9)
    np.testing.assert_allclose(tree.infer(fields, 0 * couplings)[1], 1 / (1 + np.exp(-fields)), atol=1e-9)


def test_the_tree_recovers_a_planted_chain():
    chain = np.cumsum(np.random.default_rng(0).random((500, 5)) < [0.5, 0.15, 0.15, 0.15, 0.15], axis=1) % 2
    assert chow_liu_tree(chain[:, [0, 3, 1, 4, 2]]).parents.tolist() == [0, 4, 0, 1, 2]


def test_the_tree_does_not_count_correlated_attributes_many_times(plant):
    causes = np.array(list(itertools.product([0, 1], repeat=4)))
    table = causes[:, [0] * 12 + [1, 2, 3]]
    unseen = np.array([3, 12])  # They differ in every cause, of which the repeated one is the hardest to see.
    data = plant(causes * [0.6, 1, 1, 1], np.setdiff1d(np.arange(16), unseen), per_class=80, noise=0.6)
    plain, structured = (model.fit(data.features, data.labels, table) for model in (Dap(), StructuredDap()))
    assert accuracy(structured, data, unseen) > accuracy(plain, data, unseen) + 0.1
    assert structured.gains_[:12].sum() < 3 * structured.gains_[12:].mean()
    shares = softmax(structured.decision_function(data.features[:1000])).mean(axis=0)
    np.testing.assert_allclose(shares, 1 / 16, atol=0.02)


def test_sparse_codes_solve_the_lasso():
    rng = np.random.default_rng(0)
    atoms, features = unit_rows(rng.normal(size=(12, 20))), rng.normal(size=(5, 20))
    lasso = Lasso(0.3 / 20, fit_intercept=False, positive=True, tol=1e-9).fit(atoms.T, features.T)
    np.testing.assert_allclose(encode(features, atoms, 0.3), lasso.coef_, atol=5e-3)


def test_dictionary_learning_finds_planted_atoms():
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.normal(size=(4, 30)))
    features = (rng.random((400, 4)) < 0.3) @ atoms + 0.1 * rng.normal(size=(400, 30))
    assert (atoms @ learn_atoms(features, 8, 0.2, seed=0).T).max(axis=1).min() > 0.9


def test_ha_dap_tells_apart_seen_classes_with_the_same_semantic_attributes(plant):
    table = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]])
    data = plant(np.eye(5, 8), np.arange(4), noise=0.15)
    assert accuracy(Dap().fit(data.features, data.labels, table), data, [0, 1]) == 0.5
    assert accuracy(HaDap(n_atoms=12).fit(data.features, data.labels, table), data, [0, 1]) > 0.95
