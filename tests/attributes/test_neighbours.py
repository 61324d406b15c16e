import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.arrays import unit_rows
from vgse.attributes.neighbours import EXACT_UP_TO, nearest, patch_neighbours


def lumpy_points(count, seed=0):
    """Overlapping clumps, as patch features are."""
    rng = np.random.default_rng(seed)
    clumps = rng.normal(size=(60, 32))
    return unit_rows(clumps[rng.integers(60, size=count)] + rng.normal(size=(count, 32))).astype(np.float32)


def test_small_sets_are_searched_exactly():
    points = lumpy_points(300)
    cosines = points @ points.T
    found = np.take_along_axis(cosines, nearest(points, 8), axis=1)
    np.testing.assert_allclose(found, -np.sort(-cosines)[:, :8], atol=1e-5)


@pytest.mark.parametrize("blur", [0, 0.5])
def test_approximate_search_recalls_nine_tenths(blur):
    points = lumpy_points(EXACT_UP_TO + 2000)
    points += np.random.default_rng(0).normal(0, blur, points.shape)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    truth = np.argsort(-points[:300] @ points.T)[:, :20]
    recall = np.mean([np.isin(true, found).mean() for true, found in zip(truth, nearest(points, 20), strict=False)])
    assert recall >= 0.9


@given(st.integers(2, 12), st.integers(1, 9), st.integers(1, 30))
def test_neighbours_are_the_nearest_from_other_images(image_count, regions, k):
    points, images = lumpy_points(image_count * regions, seed=k), np.repeat(np.arange(image_count), regions)
    cosines = np.where(images[:, None] == images, -np.inf, points @ points.T)
    found, available = patch_neighbours(points, images, k), min(k, len(points) - regions)
    assert found.shape == (len(points), k)
    assert (images[found] != images[:, None]).all()
    np.testing.assert_allclose(
        np.take_along_axis(cosines, found, axis=1)[:, :available], -np.sort(-cosines)[:, :available], atol=1e-5
    )


def test_neighbours_come_from_other_classes_where_any_are_near():
    points, images = lumpy_points(180), np.arange(180) // 3
    labels = images % 4
    cosines = np.where(labels[:, None] == labels, -np.inf, points @ points.T)
    np.testing.assert_array_equal(patch_neighbours(points, images, 5, labels), np.argsort(-cosines)[:, :5])
    alone = patch_neighbours(points, images, 5, np.zeros(180, int))
    np.testing.assert_array_equal(alone, patch_neighbours(points, images, 5))
