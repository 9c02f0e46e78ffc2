import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphmetric.data.folds import stratified_folds


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60), st.integers(2, 6), st.integers(0, 99))
def test_each_fold_gets_its_share_of_all_items_and_of_each_kind(kinds, n_folds, seed):
    folds = stratified_folds(np.array(kinds), n_folds, np.random.default_rng(seed))
    assert np.ptp(np.bincount(folds, minlength=n_folds)) <= 1
    for kind in set(kinds):
        assert np.ptp(np.bincount(folds[np.equal(kinds, kind)], minlength=n_folds)) <= 2


def test_the_largest_values_go_to_different_folds():
    degrees = np.repeat([45, 5], [5, 45])
    assert sorted(stratified_folds(degrees, 5, np.random.default_rng(0))[:5]) == [0, 1, 2, 3, 4]
