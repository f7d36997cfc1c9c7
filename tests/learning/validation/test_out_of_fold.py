import numpy as np
import pytest
from scipy.stats import kstest
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from bidsapp.learning import PcaFda, ShrunkDiscriminant
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import cross_validate, permutation_test
from bidsapp.learning.validation.splits import outer_splits, training_rows

KERNEL = PcaFda(kernel="precomputed")


def noise(n, seed):
    X = np.random.default_rng(seed).normal(size=(n, 100))
    return X @ X.T


def test_decisions_on_the_gram_matrix_equal_cross_val_predict_on_the_voxels():
    X, y = np.random.default_rng(0).normal(size=(30, 80)), np.arange(30) < 12
    splits = outer_splits(y, repeats=1)
    folds = [(training_rows(30, test), test) for test in splits.tests]
    expected = cross_val_predict(PcaFda(), X, y, cv=folds, method="decision_function")
    found = np.concatenate(cross_validate(KERNEL, X @ X.T, splits).decisions)
    np.testing.assert_allclose(found, expected[np.concatenate(splits.tests)], atol=1e-8)


@pytest.mark.parametrize("estimator", [PcaFda(), ShrunkDiscriminant()])
def test_a_test_row_has_no_effect_on_the_others_of_its_fold(estimator):
    X, y = np.random.default_rng(0).normal(size=(30, 20)), np.arange(30) < 15
    splits = outer_splits(y, repeats=1)
    before = cross_validate(estimator, X, splits).decisions[0]
    X[splits.tests[0][0]] += 1000
    assert (cross_validate(estimator, X, splits).decisions[0][1:] == before[1:]).all()


@pytest.mark.parametrize(("scheme", "n", "cases"), [("cv", 40, 12), ("holdout", 40, 20), ("loo", 10, 5)])
def test_shuffled_labels_score_at_chance(scheme, n, cases):
    labels = np.arange(n) < cases
    runs = [
        performance(cross_validate(KERNEL, noise(n, seed), outer_splits(labels, scheme, 1, seed)))
        for seed in range(40)
    ]
    for metric in ("balanced_accuracy", "auc"):
        values = [run[metric].value for run in runs]
        assert abs(np.mean(values) - 0.5) < 3 * np.std(values) / np.sqrt(40)


@pytest.mark.parametrize(("n", "cases"), [(10, 5), (30, 8)])
def test_p_is_uniform_under_the_null(n, cases):
    p = np.array([permutation_test(KERNEL, noise(n, s), np.arange(n) < cases, 49, s).p for s in range(150)])
    assert kstest(p - 0.01, "uniform").pvalue > 0.01
    assert (p <= 0.1).mean() < 0.16


def test_a_real_effect_gets_the_smallest_p():
    X, y = np.random.default_rng(0).normal(size=(40, 50)), np.arange(40) < 20
    X[y] += 1
    assert permutation_test(PcaFda(), X, y).p == 1 / 200


def test_the_shared_work_changes_no_permutation():
    X, y = np.random.default_rng(1).normal(size=(20, 30)), np.arange(20) < 8
    quick, refitted = (permutation_test(model, X, y, 15) for model in (PcaFda(), make_pipeline(PcaFda())))
    assert (quick.observed, quick.p, quick.null.tolist()) == (
        refitted.observed,
        refitted.p,
        refitted.null.tolist(),
    )
