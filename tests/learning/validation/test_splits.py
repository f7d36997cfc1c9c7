from collections import Counter

import numpy as np
import pytest

from bidsapp.learning.validation.splits import bootstrap_counts, outer_splits


@pytest.mark.parametrize(("cases", "controls"), [(5, 5), (7, 41), (28, 28)])
def test_each_repeat_tests_everyone_once_in_stratified_folds(cases, controls):
    labels = np.random.default_rng(0).permutation(np.arange(cases + controls) < cases)
    tests = outer_splits(labels, "cv", 3).tests
    for start in (0, 5, 10):
        assert sorted(np.concatenate(tests[start : start + 5])) == list(range(len(labels)))
    assert {labels[test].sum() for test in tests} <= {cases // 5, -(-cases // 5)}
    assert {(~labels[test]).sum() for test in tests} <= {controls // 5, -(-controls // 5)}


@pytest.mark.parametrize("scheme", ["cv", "holdout"])
def test_splits_follow_the_seed_and_not_which_class_is_the_case(scheme):
    labels = np.arange(31) % 3 == 0

    def order(labels, seed):
        return np.concatenate(outer_splits(labels, scheme, 2, seed).tests).tolist()

    assert order(labels, 1) == order(~labels, 1) != order(labels, 2)


def test_holdout_keeps_30_percent_of_each_class():
    labels = np.arange(60) < 20
    assert {(labels[t].sum(), len(t)) for t in outer_splits(labels, "holdout", 4).tests} == {(6, 18)}


def test_leave_pair_out_takes_all_pairs_or_an_even_share():
    pairs = outer_splits(np.arange(12) < 5, "loo").pairs
    assert sorted(map(tuple, pairs)) == [(a, b) for a in range(5) for b in range(5, 12)]
    pairs = np.array(outer_splits(np.arange(300) < 100, "loo").pairs)
    assert len(np.unique(pairs, axis=0)) == 1000
    assert set(Counter(pairs[:, 0]).values()) == {10}
    assert set(Counter(pairs[:, 1]).values()) == {5}


def test_too_small_a_class_is_refused():
    with pytest.raises(ValueError, match="found 4 and 6"):
        outer_splits(np.arange(10) < 4)


def test_replicates_are_stratified_and_hold_63_percent():
    labels = np.arange(300) < 100
    counts = bootstrap_counts(labels, 100)
    assert set(counts[:, labels].sum(axis=1)) == {100}
    assert set(counts.sum(axis=1)) == {300}
    assert (counts > 0).mean() == pytest.approx(0.632, abs=0.01)
