import numpy as np
import pytest
from scipy import stats

from bidsapp.learning.svm.selection import agreement, choose_features, correlation


def test_agreement_follows_from_the_analysis_of_variance():
    # The first two judges of Shrout and Fleiss's example, a person with a gap, and a constant.
    table = np.array([[9.0, 2], [6, 1], [8, 4], [7, 1], [10, 5], [6, 2]])
    people, judges = 2 * table.mean(axis=1).var(ddof=1), 6 * table.mean(axis=0).var(ddof=1)
    error = (12 * table.var() - 5 * people - judges) / 5
    padded = np.vstack([table, [np.nan, 50]])
    found = agreement(np.c_[padded[:, 0], np.full(7, 0.1)], np.c_[padded[:, 1], np.full(7, 0.1)])
    alpha = 2 * (1 - table.var(axis=0).sum() / table.sum(axis=1).var())
    np.testing.assert_allclose(found.alpha, [alpha, np.nan])
    assert found.absolute[0] == pytest.approx((people - error) / (people + error + (judges - error) / 3))
    assert found.consistency[0] == pytest.approx(alpha / (2 - alpha))


def test_correlation_is_that_of_scipy_over_the_rows_that_have_a_value():
    rng = np.random.default_rng(0)
    target = rng.normal(size=30)
    X = np.c_[rng.normal(size=(30, 5)) + 0.3 * target[:, None], np.full(30, 0.1), np.full(30, np.nan)]
    X[rng.random(X.shape) < 0.2] = np.nan
    expected = [stats.pearsonr(x[~np.isnan(x)], target[~np.isnan(x)]) for x in X.T[:5]]
    np.testing.assert_allclose(np.transpose(correlation(X, target)), [*expected, *[[np.nan] * 2] * 2])


@pytest.mark.parametrize("seed", range(5))
def test_stable_features_that_go_with_the_patients_scale_are_chosen(seed):
    rng = np.random.default_rng(seed)
    cases = np.arange(120) < 60
    scale = rng.normal(size=120) + 10 * cases
    X = rng.normal(size=(120, 40))
    X[cases, :20] += np.linspace(0, 1, 20) * (scale[cases, None] - 10)
    X[:, 20:] += 3 * cases[:, None]  # these follow the scale only across the classes
    rescans = X + rng.normal(size=X.shape) * np.where(np.arange(40) % 2, 0.1, 5)
    rescans[cases] = rng.normal(size=(60, 40))
    choice = choose_features(X, rescans, scale, cases, cases)
    p = [stats.pearsonr(x[cases], scale[cases]).pvalue for x in X.T[1::2]]
    assert choice.by_scale and choice.significant and not choice.chosen[::2].any()
    assert choice.chosen[1::2].tolist() == (stats.false_discovery_control(p) <= 0.05).tolist()


def test_without_rescans_or_a_scale_the_classes_are_compared_and_the_best_stand_in():
    rng = np.random.default_rng(0)
    cases, X = np.arange(40) < 15, rng.normal(size=(40, 50))
    choice = choose_features(X, np.full_like(X, np.nan), np.full(40, np.nan), cases, cases)
    assert (choice.retest, choice.by_scale, choice.significant) == (None, False, False)
    best = np.argsort(stats.ttest_ind(X[cases], X[~cases]).pvalue)[:10]
    assert set(np.flatnonzero(choice.chosen)) == set(best)
    unrelated = choose_features(X, np.full_like(X, np.nan), rng.normal(size=40), cases, cases)
    assert unrelated.by_scale and not unrelated.significant and (unrelated.chosen == choice.chosen).all()
