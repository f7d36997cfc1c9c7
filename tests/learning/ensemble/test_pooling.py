import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from bidsapp.learning.ensemble.pooling import Pool, platt


@pytest.mark.parametrize("members", [[1, 1, 1], [1, 0, 1], [0, 1, 0]])
def test_any_set_gives_the_normal_likelihood_ratio_although_gaps_go_with_the_class(members):
    rng, cases = np.random.default_rng(0), np.arange(20000) < 6000
    covariance, shift = np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 4]]), np.array([1.2, 1, 1.5])
    scores = rng.multivariate_normal([5, 5, 5], covariance, len(cases)) + np.outer(cases, shift)
    scores[rng.random(len(cases)) < np.where(cases, 0.1, 0.6), 2] = np.nan
    pool, has = Pool(scores, cases), np.array(members, bool)
    offset, weights = pool.combination(has)
    assert weights[has] == pytest.approx(np.linalg.solve(covariance[has][:, has], shift[has]), abs=0.06)
    assert not weights[~has].any()
    assert offset + (5 + shift / 2 - pool.midpoints) @ weights == pytest.approx(0, abs=0.05)


def test_platt_is_balanced_logistic_regression_and_stays_finite():
    cases = np.arange(5000) < 1000
    scores = np.random.default_rng(0).normal(size=5000) + cases
    peer = LogisticRegression(C=1e9, class_weight="balanced").fit(scores[:, None], cases)
    assert platt(scores, cases) == pytest.approx((peer.intercept_[0], peer.coef_[0, 0]), abs=0.01)
    assert platt(np.repeat([1.0, -1], 8), np.arange(16) < 8) == pytest.approx((0, np.log(9)), abs=1e-6)
