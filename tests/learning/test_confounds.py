from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from bidsapp.learning import PcaFda, ShrunkDiscriminant
from bidsapp.learning.confounds import Removal, adjust_table
from bidsapp.learning.pca_fda.bootstrap import bootstrap
from bidsapp.learning.svm.estimator import SelectingSvm
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import cross_validate, permutation_test
from bidsapp.learning.validation.splits import bootstrap_counts, outer_splits, training_rows


def aged(seed, n=60):
    """Cases are older, and the features show nothing but age and site."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2 == 0
    confounds = np.column_stack([70 + 10 * y + rng.normal(0, 5, n), np.eye(3)[rng.integers(3, size=n)]])
    return 50 + confounds @ rng.normal(size=(4, 30)) + rng.normal(size=(n, 30)), y, confounds


def plain(X, confounds, train):
    fitted = LinearRegression().fit(confounds[train], X[train])
    return X - fitted.predict(confounds) + X[train].mean(axis=0)


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_each_split_equals_scikit_learn_on_the_voxels(kernel):
    X, y, confounds = aged(0)
    splits = replace(outer_splits(y, repeats=1), confounds=confounds)
    found = cross_validate(PcaFda(3, kernel=kernel), X if kernel == "linear" else X @ X.T, splits)
    for test, decisions in zip(splits.tests, found.decisions, strict=True):
        train = training_rows(len(y), test)
        clean = plain(X, confounds, train)
        expected = PcaFda(3).fit(clean[train], y[train]).decision_function(clean[test])
        np.testing.assert_allclose(decisions, expected, atol=1e-6)


def test_nothing_is_learned_from_test_rows():
    X, _, confounds = aged(1)
    X[3, 4] = confounds[5, 0] = np.nan
    counts = (np.arange(60) < 40).astype(int)
    before = adjust_table(X, confounds, counts)
    X[41:], confounds[41:] = 1e6, -300
    np.testing.assert_array_equal(adjust_table(X, confounds, counts)[:41], before[:41])
    assert np.argwhere(np.isnan(before)).tolist() == [[3, 4]]


def test_accuracy_that_is_only_age_falls_to_chance_also_in_the_permutation_test():
    kept, removed, p = [], [], []
    for seed in range(12):
        X, y, confounds = aged(seed)
        splits, model = outer_splits(y, repeats=1), PcaFda(3, kernel="precomputed")
        for found, own in ((kept, splits), (removed, replace(splits, confounds=confounds))):
            found.append(performance(cross_validate(model, X @ X.T, own))["balanced_accuracy"].value)
        p.append(permutation_test(model, X @ X.T, y, 39, confounds=confounds).p)
    assert np.mean(kept) > 0.75
    assert np.mean(removed) == pytest.approx(0.5, abs=0.06)
    assert np.sum(np.array(p) <= 0.05) <= 2


def test_a_removed_confound_among_the_inputs_leaves_no_trace():
    _, y, confounds = aged(2)
    splits = replace(outer_splits(y, repeats=1), confounds=confounds)
    for estimator in (ShrunkDiscriminant(), SelectingSvm()):
        assert all(np.ptp(own) == 0 for own in cross_validate(estimator, confounds[:, :1], splits).decisions)


def test_an_unseen_site_counts_as_the_average_one():
    sites, X = np.eye(3)[[0, 0, 0, 1, 2]], np.array([[1.0], [1], [1], [5], [3]])
    np.testing.assert_allclose(Removal.fit(sites, np.array([1, 1, 1, 1, 0])).from_rows(X), 2)


def test_a_rescan_moves_with_its_feature():
    X, _, confounds = aged(3)
    X = X[:, :6]
    X[10:, 3:5] = np.nan
    found = adjust_table(X, confounds, np.ones(60), SelectingSvm(candidates=2).adjusted_like(6))
    np.testing.assert_allclose(found[:, 3:5] - found[:, 1:3], X[:, 3:5] - X[:, 1:3])


def test_each_bootstrap_replicate_refits_the_removal():
    X, y, confounds = aged(4)
    counts = bootstrap_counts(y, 4)
    found = bootstrap(X @ X.T, y, counts, confounds=confounds)
    for number, drawn in enumerate(counts):
        rows = np.repeat(np.arange(60), drawn)
        clean = plain(X, confounds, rows)
        fitted = PcaFda(3).fit(clean[rows], y[rows])
        assert found.out_of_bag[number, 2] == pytest.approx((fitted.predict(clean) == y)[drawn == 0].mean())
        image = fitted.coef_ / np.linalg.norm(fitted.coef_)
        np.testing.assert_allclose(found.discriminants(3)[number + 1] @ X, image, atol=1e-6)
