import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bidsapp.learning import PcaFda
from bidsapp.learning.validation.splits import blind_folds, training_rows


def scans(n, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(n) < 0.4 * n)
    factors = rng.normal(size=(n, 8)) + np.outer(labels, [0, 0, 1, 1, 0, 0, 0, 0])
    factors *= np.linspace(3, 1, 8)
    return 10 + factors @ rng.normal(size=(8, 200)) + rng.normal(size=(n, 200)), labels


def plain(k):
    return make_pipeline(PCA(k, svd_solver="full"), LinearDiscriminantAnalysis(priors=[0.5, 0.5]))


@parametrize_with_checks([PcaFda(), PcaFda(kernel="precomputed")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [1, 3, 15])
def test_decisions_equal_scikit_learn_on_the_voxels(k):
    X, y = scans(60, k)
    train, test = X[:40], X[40:]
    expected = plain(k).fit(train, y[:40]).decision_function(test)
    kernel = PcaFda(k, kernel="precomputed").fit(train @ train.T, y[:40]).decision_function(test @ train.T)
    # Releases of scikit-learn divide the scatter by n or by n - 2.
    assert any(np.allclose(kernel * factor, expected, atol=1e-7) for factor in (1, 38 / 40))
    np.testing.assert_allclose(PcaFda(k).fit(train, y[:40]).decision_function(test), kernel, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_chosen_number_equals_a_plain_search(seed):
    X, y = scans(40, seed)
    folds = [(training_rows(40, test), test) for test in blind_folds(40, 5, np.random.default_rng(seed))]
    accuracy = [balanced_accuracy_score(y, cross_val_predict(plain(k), X, y, cv=folds)) for k in range(1, 7)]
    chosen = PcaFda(max_components=6, random_state=seed).fit(X, y).n_components_
    assert chosen == np.argmax(np.round(accuracy, 9)) + 1


def test_shared_components_give_what_refitting_gives():
    X, y = scans(30, 0)
    labellings = np.random.default_rng(0).permuted(np.tile(y[:22], (8, 1)), axis=1)
    refitted = [PcaFda().fit(X[:22], labels).decision_function(X[22:]) for labels in labellings]
    np.testing.assert_allclose(PcaFda().relabelled_decisions(X[:22], labellings, X[22:]), refitted, atol=1e-7)
