import numba
import numpy as np
import pytest
from sklearn.svm import SVC

from bidsapp.learning.svm.kernels import solve_svm
from bidsapp.learning.svm.machine import balanced_bounds, fit_svm, kernel_matrix


def problem(seed, n=60):
    rng = np.random.default_rng(seed)
    cases = np.arange(n) % 3 == 0
    X = rng.normal(size=(n, 6)) + 0.6 * cases[:, None]
    X[1] = X[0]  # one scan in both classes
    return X, cases


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
@pytest.mark.parametrize("cost", [0.001, 1, 30])
def test_decisions_are_those_of_libsvm(kernel, cost):
    for seed in range(5):
        X, cases = problem(seed)
        peer = SVC(kernel=kernel.removesuffix("nomial"), C=cost, gamma=0.2, class_weight="balanced", tol=1e-8)
        expected = peer.fit(X[:45], cases[:45]).decision_function(X)
        gram = kernel_matrix(kernel, X, X, 0.2)
        coef, intercept = fit_svm(gram, cost * balanced_bounds(cases, np.arange(60) < 45), tolerance=1e-8)
        assert not coef[45:].any()
        np.testing.assert_allclose(gram @ coef + intercept, expected, atol=2e-3)


@pytest.mark.parametrize("gamma", [0.02, 1])
def test_an_indefinite_kernel_ends_at_an_optimum_as_good_as_that_of_libsvm(gamma):
    ratios = []
    for seed in range(20):
        X, cases = problem(seed)
        gram, bounds = kernel_matrix("sigmoid", X, X, gamma), balanced_bounds(cases)
        assert np.linalg.eigvalsh(gram)[0] < -1e-3
        coef, intercept = fit_svm(gram, bounds, tolerance=1e-8)
        margin, share = np.sign(bounds) * (gram @ coef + intercept), coef / bounds
        assert abs(coef.sum()) < 1e-9 and share.min() >= 0 and share.max() <= 1
        assert (margin[share < 1 - 1e-9] > 1 - 1e-6).all() and (margin[share > 1e-9] < 1 + 1e-6).all()
        peer, theirs = SVC(kernel="sigmoid", gamma=gamma, class_weight="balanced").fit(X, cases), np.zeros(60)
        theirs[peer.support_] = peer.dual_coef_[0]
        ours, theirs = (np.abs(c).sum() - c @ gram @ c / 2 for c in (coef, theirs))
        ratios.append(ours / theirs)
    assert np.median(ratios) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("cost", [0.001, 1])
def test_any_start_gives_the_same_decisions(cost):
    X, cases = problem(0)
    gram, bounds = X @ X.T, cost * balanced_bounds(cases, np.arange(60) >= 12)
    cold, intercept = fit_svm(gram, bounds, tolerance=1e-9)
    for start in (fit_svm(gram, balanced_bounds(cases))[0], np.random.default_rng(0).normal(size=60), cold):
        warm, other = fit_svm(gram, bounds, start, 1e-9)
        np.testing.assert_allclose(gram @ warm + other, gram @ cold + intercept, atol=1e-6)


def test_a_compiled_loop_can_walk_a_path_of_costs():
    @numba.njit
    def walk(gram, bounds, coef):
        solve_svm(gram, 0.1 * bounds, coef, 1e-9)
        return solve_svm(gram, bounds, coef, 1e-9)

    X, cases = problem(1)
    expected = SVC(kernel="linear", class_weight="balanced", tol=1e-8).fit(X, cases).intercept_[0]
    assert walk(X @ X.T, balanced_bounds(cases), np.zeros(60)) == pytest.approx(expected, abs=1e-4)


def test_one_class_calls_everyone_that_class_and_bad_kernels_are_refused():
    assert [fit_svm(np.eye(3), np.full(3, sign))[1] for sign in (1.0, -1.0)] == [1, -1]
    for gram in (np.ones((2, 3)), np.full((2, 2), np.nan)):
        with pytest.raises(ValueError, match="finite and square"):
            fit_svm(gram, np.array([1.0, -1.0]))
