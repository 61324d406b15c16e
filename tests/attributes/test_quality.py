import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.arrays import unit_rows
from vgse.attributes import quality

seeds = st.integers(0, 10_000)


@given(seeds)
def test_coherence_is_the_mean_cosine_of_pairs(seed):
    rng = np.random.default_rng(seed)
    points, winners = unit_rows(rng.normal(size=(12, 4))), rng.integers(4, size=12)
    for attribute, found in enumerate(quality.coherence(points, winners, 5)):
        pairs = [a @ b for a, b in itertools.combinations(points[winners == attribute], 2)]
        assert found == pytest.approx(np.mean(pairs) if pairs else np.nan, nan_ok=True)


def test_sharing_counts_effective_classes():
    top_share, classes = quality.sharing(np.array([[5, 5, 5, 5], [9, 0, 0, 0], [2, 1, 1, 0], [0, 0, 0, 0]]))
    np.testing.assert_allclose(top_share, [0.25, 1, 0.5, np.nan])
    np.testing.assert_allclose(classes, [4, 1, 2**1.5, np.nan])


@given(seeds)
def test_stability_is_the_best_jaccard_overlap(seed):
    winners, *others = np.random.default_rng(seed).integers(3, size=(3, 40))

    def best(own, other):
        return max((own & (other == match)).sum() / (own | (other == match)).sum() for match in set(other))

    expected = [np.mean([best(winners == attribute, other) for other in others]) for attribute in range(3)]
    np.testing.assert_allclose(quality.stability(winners, others, 3), expected)
    np.testing.assert_allclose(quality.stability(winners, [(winners + 1) % 3], 3), 1)


def test_members_are_the_best_of_different_images():
    winners, images = np.array([0, 0, 0, 0, 2]), np.array([7, 7, 8, 9, 9])
    groups = quality.members(winners, np.array([0.8, 0.9, 0.1, 0.5, 0.3]), images, count=4, most=2)
    assert [group.tolist() for group in groups] == [[1, 3], [], [4], []]


@pytest.mark.parametrize(("noise", "expected"), [(0.01, 1), (1000, 0.2)])
def test_odd_patch_runs_from_chance_to_certainty(noise, expected):
    owners = np.repeat(np.arange(60), 20)
    judged = np.eye(60)[owners] + noise * np.random.default_rng(0).normal(size=(len(owners), 60))
    found = quality.odd_patch(np.arange(len(owners)).reshape(60, 20), judged, np.arange(len(owners)))
    assert found.mean() == pytest.approx(expected, abs=0.03)


def test_odd_patch_gives_nothing_for_ties_small_groups_or_shared_images():
    groups = [np.arange(4), np.arange(4, 8), np.arange(8, 10)]
    np.testing.assert_array_equal(quality.odd_patch(groups, np.ones((10, 3)), np.arange(10)), [0, 0, np.nan])
    assert np.isnan(quality.odd_patch(groups[:2], np.eye(8), np.arange(8) % 4)).all()
