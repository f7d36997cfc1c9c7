import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import zscore
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from bidsapp.learning import RoiDiscriminant
from bidsapp.learning.rois import network_kernels as kernels
from bidsapp.learning.rois.ranking import by_fisher, by_poe_acc
from bidsapp.learning.rois.spaces import NonlinearSpace
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import cross_validate
from bidsapp.learning.validation.splits import outer_splits

CASES = np.arange(60) % 2 == 0
both_spaces = pytest.mark.parametrize("space", ["lda", "nda"])


def table(seed, columns=8, shift=1.0, cases=CASES):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(len(cases), columns)) + np.outer(cases, np.linspace(0, shift, columns))
    return X * 10.0 ** (np.arange(columns) % 7 - 3)


@pytest.mark.parametrize("options", [{}, {"space": "lda", "selection": "poe-acc", "standardise": False}])
def test_scikit_learn_checks(options):
    check_estimator(RoiDiscriminant(**options), on_skip=None)


def test_fisher_coefficient_is_in_proportion_to_anova():
    best, scores = by_fisher(table(0), CASES, 5)
    anova = f_classif(table(0), CASES)[0]
    assert best.tolist() == np.argsort(-anova)[:5].tolist()
    np.testing.assert_allclose(scores, 4 * anova[best] / 58)


def test_poe_acc_passes_over_a_copy_of_its_first_pick():
    cases = np.arange(8) > 3
    good, other = np.array([0, 1, 2, 5, 4, 6, 7, 8.0]), np.array([3, 0, 4, 1, 5, 2, 6, 2.5])
    best, scores = by_poe_acc(zscore(np.column_stack([other, good, 2 * good])), cases, 10)
    r = abs(np.corrcoef(good, other)[0, 1])
    assert best.tolist() == [1, 0, 2]
    np.testing.assert_allclose(scores, [2 / 8, (4 / 8 + r) / 2, (2 / 8 + (1 + r) / 2) / 2])


@pytest.mark.parametrize("standardise", [True, False])
def test_lda_with_the_nearest_neighbour_matches_scikit_learn(standardise):
    peer = make_pipeline(LinearDiscriminantAnalysis(), KNeighborsClassifier(1)).fit(table(1), CASES)
    ours = RoiDiscriminant(space="lda", standardise=standardise).fit(table(1), CASES)
    np.testing.assert_array_equal(ours.predict(2 * table(2)), peer.predict(2 * table(2)))


def test_the_logistic_function_is_that_of_scipy():
    values = np.r_[np.linspace(-50, 50, 1001), -1e300, 1e300]
    found = values.copy()
    kernels.logistic(found)
    np.testing.assert_allclose(found, expit(values), rtol=0, atol=1e-13)


def test_back_propagation_matches_finite_differences():
    rng = np.random.default_rng(0)
    X, shares, targets = rng.normal(size=(60, 4)), rng.random(60), np.array([~CASES, CASES], float)
    network = NonlinearSpace(X, CASES, 0)

    def error(flat):
        values = X.T
        for layer, units in zip(flat.reshape(network.weights.shape), network.sizes[1:], strict=True):
            values = expit(layer[:units, :1] + layer[:units, 1 : len(values) + 1] @ values)
        return (shares * (values - targets) ** 2).sum() / 2

    found = kernels.gradient(network.weights, network.sizes, network.states(X), targets, shares)
    np.testing.assert_allclose(found.ravel(), approx_fprime(network.weights.ravel(), error), atol=1e-5)


def test_only_the_network_learns_a_ring():
    X = np.random.default_rng(0).normal(size=(600, 2))
    ring = np.hypot(*X.T) > 1.18
    nda, lda = (RoiDiscriminant(space=space).fit(X[:300], ring[:300]) for space in ("nda", "lda"))
    assert nda.score(X[300:], ring[300:]) > 0.88 and lda.score(X[300:], ring[300:]) < 0.75


@both_spaces
def test_a_small_class_is_recognised_as_often_as_a_large_one(space):
    cases = np.arange(1000) % 5 == 0
    fitted = RoiDiscriminant(space=space).fit(table(0, cases=cases), cases)
    right = fitted.predict(table(1, cases=cases)) == cases
    assert abs(right[cases].mean() - right[~cases].mean()) < 0.12 and right.mean() > 0.68


@both_spaces
def test_a_person_is_the_mean_of_the_regions_that_they_have(space):
    left, right = table(0), table(1)
    right[0] = left[1:20, 7] = right[5, 3] = np.nan
    both = RoiDiscriminant(2, space=space).fit(np.hstack([left, right]), CASES)
    apart = RoiDiscriminant(space=space).fit(np.vstack([left, right]), np.tile(CASES, 2))
    expected = (apart.decision_function(left) + apart.decision_function(right)) / np.r_[1, [2] * 59]
    np.testing.assert_allclose(both.decision_function(np.hstack([left, right])), expected, atol=1e-5)
    assert 7 not in both.features_ and 3 in both.features_


@both_spaces
@pytest.mark.parametrize("selection", ["fisher", "poe-acc"])
def test_noise_with_twin_regions_scores_at_chance(space, selection):
    """At the paper's size. Parting the twins, or selecting on everyone, would score over 0.8."""
    found = []
    for seed in range(30):
        own = table(seed, 279, 0, CASES[:24])
        X, splits = (
            np.hstack([own, own + 0.1 * table(99, 279, 0, CASES[:24])]),
            outer_splits(CASES[:24], "cv", 1),
        )
        scores = performance(cross_validate(RoiDiscriminant(2, selection, space=space), X, splits))
        found.append([scores["balanced_accuracy"].value, scores["auc"].value])
    np.testing.assert_allclose(np.mean(found, axis=0), 0.5, atol=0.07)
