from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.svm import SVC

from bidsapp.analyses import chosen_analyses
from bidsapp.analyses.core.study import Study
from bidsapp.settings import GroupSettings


@pytest.mark.parametrize(
    ("pairs", "settings", "expected"),
    [
        (250, {}, (10, 199)),
        (251, {}, (2, 0)),
        (251, {"permutations": 9}, (2, 9)),
        (5, {"repeats": 3}, (3, 199)),
    ],
)
def test_defaults_follow_the_size_of_the_contrast(study_of, pairs, settings, expected):
    study = study_of(["AD", "CN"] * pairs + ["MCI"] * 9, **settings)
    assert (study.splits.repeats, study.permutations) == expected


def test_the_order_of_rows_changes_no_split(study_of):
    study = study_of(["AD", "CN", "MCI"] * 7)
    shuffled = replace(study.cohort, people=study.cohort.people.sample(frac=1, random_state=0))
    other = Study.of(shuffled, study.contrast, study.settings)
    for ours, theirs in zip(study.splits.tests, other.splits.tests, strict=True):
        assert study.people.iloc[ours].equals(other.people.iloc[theirs])


def test_baselines_always_run_and_preprocessing_only_when_asked():
    assert "preprocessing" not in chosen_analyses(GroupSettings())
    assert {"pca-fda", "baseline"} <= set(chosen_analyses(GroupSettings()))
    assert list(chosen_analyses(GroupSettings(analysis=("preprocessing",) * 2))) == [
        "preprocessing",
        "baseline",
        "converters",
        "confounds",
    ]


def test_a_test_set_is_tested_once_and_never_learned_from(study_of):
    study = study_of(["AD", "CN"] * 30, held_out=range(40, 60), repeats=2, permutations=19)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) + study.labels[:, None]
    svm = SVC(kernel="precomputed")
    model = study.evaluate("svm", "", svm, X @ X.T, sources=(), headline=True)
    expected = SVC(kernel="linear").fit(X[:40], study.labels[:40]).decision_function(X[40:])
    np.testing.assert_allclose(np.concatenate(model.evaluation.decisions), expected, atol=1e-6)
    right = (expected > 0) == study.labels[40:]
    wilson = binomtest(int(right.sum()), 20).proportion_ci(method="wilson")
    found = model.performance["accuracy"]
    np.testing.assert_allclose((found.low, found.high), wilson, atol=1e-5)
    assert model.permutation.observed == right.mean()
    alone = study_of(["AD", "CN"] * 20, repeats=2).evaluate("svm", "", svm, X[:40] @ X[:40].T, sources=())
    np.testing.assert_allclose(model.internal.decisions, alone.evaluation.decisions, atol=1e-6)


def test_a_test_set_that_lacks_a_class_stays_out_of_the_contrast(study_of):
    study = study_of(["AD", "CN"] * 10 + ["CN"] * 6, held_out=range(20, 26))
    assert (study.rows.tolist(), study.splits.scheme) == (list(range(20)), "cv")
