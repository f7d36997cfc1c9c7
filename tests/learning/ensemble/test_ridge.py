import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.linear_model import Ridge as Reference

from bidsapp.learning.ensemble.ridge import Ridge


def refit(X, confounds, cases, penalty, rows):
    """Remove the confounds, then fit scikit-learn's ridge, on these rows. Returns the scores of all."""
    design = np.column_stack([np.ones(len(X)), confounds])
    adjusted = X - LinearRegression().fit(design[rows], X[rows]).predict(design)
    return adjusted @ Reference(penalty).fit(adjusted[rows], cases[rows].astype(float)).coef_


@pytest.mark.parametrize(("columns", "removed"), [(4, 0), (4, 2), (90, 0), (90, 2)])
def test_scores_are_those_of_refitting(columns, removed):
    rng, cases = np.random.default_rng(columns), np.arange(25) < 9
    confounds = rng.normal(70, 7, (25, removed)) + 4 * cases[:, None]
    X = rng.normal(size=(25, columns)) + 0.5 * cases[:, None] + 0.1 * confounds.sum(axis=1, keepdims=True)
    ridge = Ridge(X, confounds, image=True)
    fit = ridge.fit(cases)
    scores, everyone = ridge.distances(X, confounds) @ fit.weights, np.arange(25)
    (penalty,) = (p for p in ridge.penalties if np.allclose(refit(X, confounds, cases, p, everyone), scores))
    expected = [refit(X, confounds, cases, penalty, everyone != row)[row] for row in everyone]
    assert fit.left_out == pytest.approx(expected)
    assert fit.dual @ X == pytest.approx(fit.weights[:columns])


def test_rare_columns_and_rows_without_values_have_no_effect():
    rng, cases = np.random.default_rng(0), np.arange(30) % 2 == 0
    X, none = rng.normal(size=(30, 3)) + cases[:, None], np.empty((30, 0))
    X[4:, 2], X[-6:] = np.nan, np.nan
    fit = Ridge(X, none).fit(cases)
    assert fit.weights[2] == 0
    assert fit.left_out[:-6] == pytest.approx(Ridge(X[:-6, :2], none[:-6]).fit(cases[:-6]).left_out)
    assert np.isnan(fit.left_out[-6:]).all()
    assert Ridge(np.full((30, 2), np.nan), none).fit(cases) is None
    assert Ridge(X[:, :1], X[:, :1]).fit(cases) is None
