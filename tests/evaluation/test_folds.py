import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgse.evaluation.splits import Benchmark, redraw_split
from vgse.folds import make_folds

class_sizes = st.lists(st.integers(1, 12), min_size=2, max_size=25)


def labels_of(sizes):
    return np.random.default_rng(0).permutation(np.repeat(3 * np.arange(len(sizes)), sizes))


@given(class_sizes, st.integers(1, 6), st.integers(0, 99))
def test_folds_keep_held_out_classes_out_and_every_other_class_in(sizes, n_folds, seed):
    labels = labels_of(sizes)
    folds = make_folds(labels, n_folds, seed)
    assert 1 <= len(folds) <= n_folds
    held_out = np.concatenate([fold.held_out for fold in folds])
    assert len(set(held_out)) == len(held_out)
    for fold in folds:
        assert sorted([*fold.fit, *fold.check]) == list(range(len(labels)))
        assert set(labels[fold.fit]) == set(labels) - set(fold.held_out)
        assert set(labels[fold.check]) >= set(np.flatnonzero(np.bincount(labels) > 1))


@given(class_sizes, st.integers(0, 99))
def test_a_group_stays_on_one_side(sizes, seed):
    labels = labels_of(sizes)
    groups = 10 * labels + np.arange(len(labels)) % 4
    for fold in make_folds(labels, 3, seed, groups):
        assert not set(groups[fold.fit]) & set(groups[fold.check])


def test_a_fifth_is_held_out_and_the_seed_decides_which():
    labels = np.repeat(np.arange(40), 10)
    first, again, other = (make_folds(labels, 5, seed)[0] for seed in (0, 0, 1))
    assert (len(first.held_out), len(first.fit)) == (8, 32 * 8)
    assert first.fit.tolist() == again.fit.tolist() != other.fit.tolist()


@given(st.integers(0, 99))
def test_a_new_class_split_tests_every_class_and_trains_on_no_unseen_one(class_split):
    labels = np.repeat(np.arange(8), 10)
    tested = (labels < 2) | (np.arange(80) % 10 < 3)
    original = Benchmark(np.zeros((80, 1)), labels, np.flatnonzero(~tested), np.flatnonzero(tested), [], np.eye(8))
    redrawn = original.with_unseen(3, class_split)
    assert sorted([*redrawn.train, *redrawn.test]) == list(range(80))
    assert (len(set(labels[redrawn.train])), len(set(labels[redrawn.test]))) == (5, 8)
    assert (labels[np.intersect1d(redrawn.train, original.test)] < 2).all()


@pytest.mark.parametrize("class_split", range(5))
def test_a_redrawn_split_trains_on_classes_that_had_only_test_images_and_keeps_groups_whole(class_split):
    labels, groups = np.repeat(np.arange(8), 20), np.arange(160) // 2
    tested = redraw_split(labels, (labels < 4) | (groups % 5 == 0), 2, class_split, groups)
    assert sorted(np.bincount(labels, tested)) == [4] * 6 + [20] * 2
    assert not set(groups[tested]) & set(groups[~tested])
