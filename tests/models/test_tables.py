import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vgse.models.classical.likelihood import informative_attributes
from vgse.models.classical.reduction import fit_reduction
from vgse.models.tables import binary_table, orderings

SEEN = np.array([True, True, True, True, False, False])


@given(arrays(int, (6, 5), elements=st.integers(0, 1)), st.sampled_from([1, 100]), st.sampled_from([-3, 0, 7]))
def test_a_binary_table_survives_any_scale_and_shift(table, scale, shift):
    varies = np.ptp(table[SEEN], axis=0) > 0
    np.testing.assert_array_equal(informative_attributes(scale * table + shift, SEEN), table[:, varies])


def test_an_attribute_in_small_units_is_cut_at_its_own_mean():
    classes = np.array([[100, 0.1], [0, 0.2], [90, 0.8], [10, 0.9], [30, 0.6], [20, 0.4]])
    np.testing.assert_array_equal(binary_table(classes, SEEN).T, [[1, 0, 1, 0, 1, 0], [0, 0, 1, 1, 1, 0]])


def test_awa_s_published_binary_table_is_reproduced(real_data):
    continuous, binary = (
        np.loadtxt(real_data / f"awa1/predicate-matrix-{kind}.txt") for kind in ("continuous", "binary")
    )
    np.testing.assert_array_equal(binary_table(continuous, np.ones(50, bool)), binary)


def test_close_values_are_similar():
    assert orderings(np.array([1.0, 0, 0.1]), np.array([0.0, 1, 0]), np.ones(3)).tolist() == [1, -1, 0]


def test_wide_features_keep_their_leading_components():
    rng = np.random.default_rng(0)
    rows = 50 + rng.normal(size=(100, 3)) @ rng.normal(size=(3, 40))
    reduced = fit_reduction(rows, 4)(rows)
    centred = rows - rows.mean(axis=0)
    assert reduced.shape == (100, 4)
    np.testing.assert_allclose(reduced @ reduced.T, centred @ centred.T / centred.var(axis=0).sum(), atol=1e-3)
