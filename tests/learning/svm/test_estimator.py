import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from bidsapp.learning import SelectingSvm
from bidsapp.learning.svm.estimator import Variant
from bidsapp.learning.validation.out_of_fold import permutation_test


@parametrize_with_checks([SelectingSvm()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def table(rng, cases, effect):
    """Age, 30 features, their rescans, and a scale that gives the class away."""
    severity = rng.normal(size=len(cases)) + 4 * cases
    features = rng.normal(size=(len(cases), 30)) + effect * severity[:, None] * (np.arange(30) < 8)
    rescans = features + rng.normal(0, 0.3, features.shape)
    return np.c_[rng.normal(70, 7, len(cases)), features, rescans, severity]


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf", "sigmoid"])
def test_it_is_libsvm_on_the_chosen_columns_and_reads_no_other(kernel):
    cases = np.arange(120) % 3 == 0
    X = table(np.random.default_rng(0), cases, 0.6)
    X[90:] *= 1.2
    fitted = SelectingSvm((Variant(kernel),), candidates=30).fit(X[:90], cases[:90])
    columns = np.r_[0, 1 + np.flatnonzero(fitted.choice_.chosen)]
    svm = SVC(kernel=kernel.removesuffix("nomial"), gamma="auto", class_weight="balanced")
    peer = make_pipeline(MinMaxScaler((-1, 1)), svm).fit(X[:90, columns], cases[:90])
    X[:, 31:] = 1e9
    expected = peer.decision_function(X[90:, columns])
    np.testing.assert_allclose(fitted.decision_function(X[90:]), expected, atol=0.02)


def test_each_variant_reads_its_own_inputs_and_pooled_features_weigh_as_one():
    rng, cases = np.random.default_rng(2), np.arange(90) % 3 == 0
    X = np.c_[rng.normal(cases, 1), table(rng, cases, 0.6)]
    variants = Variant(fixed=(0,), pooled=True), Variant("rbf", (1,), chosen=False), Variant(fixed=())
    fitted = SelectingSvm(variants, candidates=30).fit(X, cases)
    scaled = MinMaxScaler((-1, 1)).fit_transform(X)
    chosen = scaled[:, 2:32][:, fitted.choice_.chosen]
    inputs = np.c_[scaled[:, 0], chosen / np.sqrt(chosen.shape[1])], scaled[:, [1]], chosen
    for variant, own, found in zip(variants, inputs, fitted.decision_function(X).T, strict=True):
        peer = SVC(kernel=variant.kernel, gamma="auto", class_weight="balanced").fit(own, cases)
        np.testing.assert_allclose(found, peer.decision_function(own), atol=0.02)


def test_permuted_labels_choose_their_own_patients_and_controls():
    cases = np.arange(60) < 30
    X = table(np.random.default_rng(1), cases, 0)
    choices = []

    class Watched(SelectingSvm):
        def fit(self, X, y):
            choices.append((X, y, super().fit(X, y).choice_))
            return self

    assert permutation_test(Watched(candidates=30), X, cases, 9).null.mean() == pytest.approx(0.5, abs=0.08)
    assert len(choices) == 50
    for seen, labels, choice in choices:
        assert choice.r[0] == pytest.approx(np.corrcoef(seen[labels, 1], seen[labels, -1])[0, 1])
        first, second = seen[~labels, 1], seen[~labels, 31]
        assert choice.retest.alpha[0] == pytest.approx(1 - (first - second).var() / (first + second).var())
