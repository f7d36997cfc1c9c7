import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from bidsapp.learning.validation.metrics import compare, overlap_inflation, performance, roc_curve
from bidsapp.learning.validation.out_of_fold import Evaluation
from bidsapp.learning.validation.splits import outer_splits, training_rows


def nearest_mean(X, splits):
    """Cross-validate a classifier that is quick enough to simulate with."""

    def decide(test):
        train = training_rows(len(X), test)
        case, control = (X[train[splits.labels[train] == side]].mean(axis=0) for side in (True, False))
        return (X[test] - (case + control) / 2) @ (case - control)

    return Evaluation(splits, tuple(map(decide, splits.tests)), tuple(map(decide, splits.pairs)))


def fixed(scores, splits):
    return Evaluation(splits, *(tuple(scores[t] for t in tests) for tests in (splits.tests, splits.pairs)))


def test_values_equal_scikit_learn():
    y = np.arange(47) < 18
    scores = np.round(np.random.default_rng(0).normal(size=47) + y - 0.5)  # With ties.
    splits = outer_splits(y, repeats=3)
    found = {name: estimate.value for name, estimate in performance(fixed(scores, splits)).items()}
    positive, negative = reference.class_likelihood_ratios(y, scores > 0)
    assert found == pytest.approx(
        {
            "balanced_accuracy": reference.balanced_accuracy_score(y, scores > 0),
            "auc": np.mean([reference.roc_auc_score(y[t], scores[t]) for t in splits.tests]),
            "accuracy": reference.accuracy_score(y, scores > 0),
            "sensitivity": reference.recall_score(y, scores > 0),
            "specificity": reference.recall_score(~y, scores <= 0),
            "positive_likelihood_ratio": positive,
            "negative_likelihood_ratio": negative,
        }
    )
    false, true = roc_curve(fixed(scores, outer_splits(y, "loo")))
    assert np.trapezoid(true, false) == pytest.approx(reference.roc_auc_score(y, scores))


def test_leave_one_out_takes_auc_from_pairs_and_counts_people_as_half():
    y = np.arange(40) < 20
    scores = np.where(y, 1.0, -1.0) * np.where(np.arange(40) < 4, -2, 1)
    splits = outer_splits(y, "loo")
    found = performance(fixed(scores, splits))
    wilson = binomtest(8, 10).proportion_ci(method="wilson")
    assert found["auc"].value == pytest.approx(reference.roc_auc_score(y, scores))
    assert overlap_inflation(splits) == pytest.approx(1 + 40 / 39)
    assert (found["sensitivity"].low, found["sensitivity"].high) == pytest.approx(wilson, abs=0.003)


def test_a_perfect_score_keeps_an_interval():
    y = np.arange(20) < 10
    perfect = fixed(y - 0.5, outer_splits(y))
    found = performance(perfect)
    for name in ("balanced_accuracy", "auc", "accuracy", "sensitivity", "specificity"):
        assert 0.6 < found[name].low < 0.85 < found[name].value == found[name].high == 1
    assert 1 < found["positive_likelihood_ratio"].low < found["positive_likelihood_ratio"].value == np.inf
    assert 0 == found["negative_likelihood_ratio"].value < found["negative_likelihood_ratio"].high < 1
    same = compare(perfect, perfect)["balanced_accuracy"]
    assert same.p == 1
    assert same.low < -0.1


@pytest.mark.parametrize(
    ("scheme", "cases", "controls", "effect"),
    [("cv", 20, 20, 0), ("cv", 8, 40, 1.5), ("cv", 15, 15, 4), ("holdout", 20, 20, 1.5), ("loo", 5, 5, 1)],
)
def test_intervals_cover_and_equal_models_seldom_differ(scheme, cases, controls, effect):
    rng = np.random.default_rng(0)
    y = np.arange(cases + controls) < cases
    runs, differences = [], []
    for seed in range(100):
        splits = outer_splits(y, scheme, 5, seed)
        X = rng.normal(size=(2, len(y), 10))
        X[:, y, 0] += effect
        first, second = (nearest_mean(source, splits) for source in X)
        runs.append(performance(first))
        differences.append(compare(first, second))
    # The truth is the mean over cohorts: what the method reaches, at this training size, on new people.
    truth = {name: np.mean([run[name].value for run in runs]) for name in runs[0]}
    truth["positive_likelihood_ratio"] = truth["sensitivity"] / (1 - truth["specificity"])
    truth["negative_likelihood_ratio"] = (1 - truth["sensitivity"]) / truth["specificity"]
    for name, true in truth.items():
        assert np.mean([run[name].low <= true <= run[name].high for run in runs]) >= 0.9, name
    for name in differences[0]:
        assert np.mean([difference[name].p < 0.05 for difference in differences]) <= 0.1, name


def test_a_better_model_is_found_and_other_splits_are_refused():
    y = np.arange(80) < 40
    noise = np.random.default_rng(0).normal(size=80)
    splits = outer_splits(y)
    found = compare(fixed(noise + 4 * y - 2, splits), fixed(noise, splits))
    assert all(difference.low > 0.1 and difference.p < 0.001 for difference in found.values())
    with pytest.raises(ValueError, match="same splits"):
        compare(fixed(noise, splits), fixed(noise, outer_splits(y, seed=1)))
