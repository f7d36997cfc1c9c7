import numpy as np
import pytest
from scipy.special import expit, ndtr
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from bidsapp.learning import Ensemble

WIDTHS = (150, 30, 2, 1)


def draw(people, shifts, rng):
    """Each block's classes lie so many standard deviations apart."""
    cases = np.arange(people) % 2 == 0
    shift = np.repeat(np.divide(shifts, np.sqrt(WIDTHS)), WIDTHS)
    return rng.normal(size=(people, len(shift))) + np.outer(cases, shift), cases


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    check_estimator(Ensemble())


@pytest.mark.parametrize(("people", "margin"), [(40, 0.03), (400, 0.005)])
def test_it_matches_the_one_source_with_signal_and_beats_each_of_several(people, margin):
    rng, views = np.random.default_rng(people), [range(4), *([place] for place in range(4))]

    def aucs(shifts):
        unseen, labels = draw(1000, shifts, rng)
        fits = (Ensemble(WIDTHS, views=views).fit(*draw(people, shifts, rng)) for _ in range(6))
        return np.mean([[roc_auc_score(labels, d) for d in f.decision_function(unseen).T] for f in fits], 0)

    whole, *parts = aucs([0, 0, 2, 0])
    assert whole > max(parts) - margin
    assert whole == pytest.approx(ndtr(2 / np.sqrt(2)), abs=margin + 0.02)
    whole, *parts = aucs([2.5, 1.6, 1.1, 1.1])
    assert whole > max(parts) + 0.02


def test_probabilities_are_calibrated_with_and_without_the_best_source():
    rng, shifts = np.random.default_rng(1), [1.5, 1, 2, 0]
    fitted, (unseen, cases) = Ensemble(WIDTHS).fit(*draw(400, shifts, rng)), draw(6000, shifts, rng)
    for lacking in (slice(0), slice(180, 182)):
        unseen[:, lacking] = np.nan
        p = expit(fitted.decision_function(unseen))
        for rows in np.array_split(np.argsort(p), 5):
            assert cases[rows].mean() == pytest.approx(p[rows].mean(), abs=0.07)
    assert fitted.decision_function(np.full((1, sum(WIDTHS)), np.nan)) == 0


def test_noise_earns_no_confidence_when_confounds_are_removed():
    rng, spreads = np.random.default_rng(2), []
    for _ in range(10):
        X, cases = draw(260, [0] * 4, rng)
        site = np.eye(4)[rng.integers(4, size=260)]
        X = np.hstack([X + site @ rng.normal(size=(4, X.shape[1])), site])
        fitted = Ensemble(WIDTHS, image=True, n_confounds=4).fit(X[:60], cases[:60])
        spreads.append(np.abs(expit(fitted.decision_function(X[60:])) - 0.5).mean())
    assert np.mean(spreads) < 0.08


def test_relabelled_batched_and_swapped_fits_agree_with_plain_ones():
    rng = np.random.default_rng(3)
    X, cases = draw(50, [2, 0, 1, 1], rng)
    X[::7, 150:180] = np.nan
    labellings = np.array([cases[:40], ~cases[:40], rng.permutation(cases[:40])])
    fits = [Ensemble(WIDTHS).fit(X[:40], own) for own in labellings]
    plain = np.array([[fit.decision_function(row[None])[0] for row in X[40:]] for fit in fits])
    assert Ensemble(WIDTHS).relabelled_decisions(X[:40], labellings, X[40:]) == pytest.approx(plain)
    assert plain[0] == pytest.approx(-plain[1])
