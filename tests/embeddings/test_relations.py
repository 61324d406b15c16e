import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.kernel_ridge import KernelRidge

from vgse.arrays import softmax, unit_rows
from vgse.embeddings.anchors import anchor_directions
from vgse.embeddings.profiles import Relation
from vgse.embeddings.relations import class_table, fit_relations
from vgse.embeddings.selection import candidates, choose_relation
from vgse.embeddings.weights import kernel_ridge, smo, wavg
from vgse.encoders.text import encode_texts
from vgse.folds import make_folds
from vgse.knowledge.prompts import class_vectors
from vgse.knowledge.sources import Classes, read_source
from vgse.knowledge.vectors import Knowledge
from vgse.knowledge.wordnet import imagenet_classes
from vgse.settings import Embed


def vectors(seed, count, dimensions):
    return unit_rows(np.random.default_rng(seed).normal(size=(count, dimensions)))


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(2, 10), st.sampled_from([0, -1]))
def test_smo_is_feasible_and_as_close_as_a_general_optimiser(seed, count, dimensions, floor):
    *seen, target = vectors(seed, count + 1, dimensions)

    def residual(weights):
        return np.sum((target - weights @ np.array(seen)) ** 2)

    sums_to_one = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    best = minimize(
        residual, np.full(count, 1 / count), bounds=[(floor, 1)] * count, constraints=sums_to_one, tol=1e-10
    )
    (weights,) = smo(np.array(seen), target[None], floor)
    assert weights.sum() == pytest.approx(1)
    assert floor - 1e-6 <= weights.min() <= weights.max() <= 1 + 1e-6
    assert residual(weights) <= best.fun + 1e-4


def test_smo_finds_a_planted_mix():
    seen = vectors(0, 5, 20)
    np.testing.assert_allclose(smo(seen, [[0.7, 0.5, -0.2, 0, 0]] @ seen), [[0.7, 0.5, -0.2, 0, 0]], atol=1e-4)


def test_wavg_against_a_loop():
    seen, (target,) = vectors(0, 9, 4), vectors(1, 1, 4)
    nearest = sorted(range(9), key=lambda row: np.linalg.norm(seen[row] - target))[:5]
    expected = np.array([np.exp(-5 * np.linalg.norm(seen[row] - target)) * (row in nearest) for row in range(9)])
    np.testing.assert_allclose(wavg(seen, target[None])[0], expected / expected.sum())


@pytest.mark.parametrize(("locality", "kernel"), [(0, {}), (2, {"kernel": "rbf", "gamma": 1})])
def test_kernel_ridge_against_scikit_learn(locality, kernel):
    seen, targets, values = vectors(0, 12, 5), vectors(1, 3, 5), vectors(2, 12, 4)
    expected = KernelRidge(alpha=0.3, **kernel).fit(seen, values - values.mean(0)).predict(targets) + values.mean(0)
    np.testing.assert_allclose(kernel_ridge(seen, targets, 0.3, locality) @ values, expected, atol=1e-8)


def test_a_source_without_weight_still_places_the_class_that_only_it_covers():
    first, second, seen = vectors(0, 8, 6), vectors(1, 8, 6), np.arange(8) < 6
    first[7], first[6], second[7] = 0, first[2], second[4]
    mix = Relation("ridge", (1, 0), penalty=0.1).mix(Knowledge([first, second], [], np.array(False)), seen)
    assert mix[6:].argmax(axis=1).tolist() == [2, 4]
    np.testing.assert_allclose(mix.sum(axis=1), 1, atol=1e-5)


def test_fusion_keeps_a_helpful_source_and_drops_a_useless_one():
    def merit(relation):
        strong, helpful, noise = relation.sources
        return 50 * strong + 30 * helpful + 80 * strong * helpful - 10 * noise + (relation.method == "wavg")

    chosen = choose_relation(candidates("auto", None, 10, (1 / 3,) * 3), merit, fuse=True)
    assert chosen.method == "wavg"
    assert chosen.sources[0] >= chosen.sources[1] > chosen.sources[2] == 0


def test_anchors_predict_the_classifier_row_of_a_new_class():
    known, link = vectors(0, 305, 8), vectors(1, 8, 30)
    directions = anchor_directions(known[300:], known[:300], known[:300] @ link)
    assert (directions * unit_rows(known[300:] @ link)).sum(axis=1).min() > 0.95


def test_imagenet_classes_match_whole_names_only():
    synonyms = [["leopard", "Panthera pardus"], ["grand piano"]]
    assert imagenet_classes(["Leopards", "grand_piano", "piano"], synonyms) == ["Leopards", "grand_piano"]


def test_a_sentence_encoder_relates_names_by_meaning():
    classes = Classes(
        ["001.Killer_Whale", "dolphin", "fire+truck", "thing"], [True] * 4, {"thing": "a red fire engine"}
    )
    found = read_source("text:sentence-transformers/all-MiniLM-L6-v2", classes, [], "{}", "cpu").vectors
    assert (found @ found.T - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize(
    ("names", "ending"), [(["rose", "tulip", "daisy"], ", a type of flower."), (["rose", "truck", "beagle"], ".")]
)
def test_prompts_name_the_domain_only_when_the_seen_classes_share_one(names, ending):
    model, classes = "sentence-transformers/all-MiniLM-L6-v2", Classes([*names, "lotus"], [True] * 3 + [False], {})
    expected = encode_texts(model, [f"a photo of a lotus{ending}", f"a close-up photo of the lotus{ending}"])
    found = class_vectors(model, classes, "a photo of a {}.", "cpu")
    np.testing.assert_allclose(found[3], unit_rows(expected.sum(axis=0)), atol=1e-6)


@pytest.mark.parametrize("informative", ["knowledge", "anchors"])
def test_an_unseen_class_is_placed_by_whichever_of_knowledge_and_anchors_is_informative(informative):
    rng, seen, labels = np.random.default_rng(0), np.arange(36) < 30, np.repeat(np.arange(30), 10)
    centres, link = vectors(1, 36, 8), rng.normal(size=(8, 12))
    features = (centres[labels] + 0.1 * rng.normal(size=(300, 8))).astype(np.float32)
    source, anchors = (centres, vectors(2, 36, 8))[:: 1 if informative == "knowledge" else -1]
    knowledge, folds = Knowledge([source], [anchors], np.array(False)), make_folds(labels, 3, seed=0)
    profiles, options = softmax(features @ link), Embed(relation="ridge")

    relations, choice = fit_relations(features, labels, [profiles] * 4, folds, knowledge.subset(seen), options)
    table = class_table(relations.measured, choice, knowledge, seen, profiles[:0], labels[:0], options)

    assert (choice.anchor_weight >= 1) == (informative == "anchors")
    nearest = (table.embeddings[~seen] @ np.sqrt(softmax(centres[~seen] @ link)).T).argmax(axis=1)
    assert nearest.tolist() == list(range(6))
