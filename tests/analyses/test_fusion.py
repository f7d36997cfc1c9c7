from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from bidsapp.analyses.fusion import analysis as fusion
from bidsapp.analyses.fusion.random_scores import random_score_tests
from bidsapp.learning.fusion.estimator import Fusion
from bidsapp.reports.group_figures import draw_figures
from bidsapp.reports.methods import describe

LABELS = ["AD", "CN"] * 25
CASES = np.array(LABELS) == "AD"


def analysed(study_of, in_images, in_scores, sets=(), confounds=None, **settings):
    rng = np.random.default_rng(0)
    study = study_of(LABELS, **{"repeats": 1, "permutations": 0, "random_scores": 0} | settings)
    images = 10 + rng.normal(size=(50, 30)) + in_images * np.outer(CASES, np.arange(30) < 4)
    scores = rng.normal(size=(50, 2)) + in_scores * np.outer(CASES, [1, 0])
    scores[:3, 1] = np.nan
    frame = pd.DataFrame(scores, study.people.index, ["ADAS", "MMSE"])
    study = replace(study, cohort=replace(study.cohort, scores=frame, score_sets=sets))
    study = replace(study, splits=replace(study.splits, confounds=confounds))
    return fusion.run(study, SimpleNamespace(gram=lambda rows: images[rows] @ images[rows].T))


def table(result, name):
    return next(own.frame for own in result.tables if own.name == name)


def test_the_papers_table_figures_and_tests(study_of):
    result = analysed(study_of, 0, 3, [("MMSE",), ("ADAS", "MMSE")], permutations=19, random_scores=119)
    rates = table(result, "table-2").set_axis([model.name for model in result.models])
    assert len(rates) == 23 and rates.index.is_unique
    assert rates.loc["svm-scores", "auc"] > 0.9 > 0.7 > rates.loc["svm-scores-set2", "auc"]
    assert rates.loc["pls-late-set2", ["approach", "reduction", "scores"]].tolist() == [
        "late",
        "PLS",
        "set 2",
    ]
    (headline,) = (model for model in result.models if model.headline or model.permutation)
    assert (headline.name, headline.sources) == ("pca-intermediate", ("voxels", "scores"))
    assert headline.permutation.p == 1 / 20
    random = table(result, "random-scores").set_index("reduction")
    assert random["p"].tolist() == [1 / 120] * 3
    # With one repeat and linear kernels, the test's real scores are the table's late integration.
    late = rates.loc[["pca-late", "pls-late", "ica-late"], "balanced_accuracy"]
    np.testing.assert_allclose(random["real"], late)
    notes = " ".join(result.notes)
    assert "images add to the scores? Yes" not in notes and "scores add to the images? Yes" in notes
    assert "Score set 2: MMSE." in notes
    assert "3 of 50 people lack a score (MMSE for 3)" in notes
    roc, histograms = (figure.pictures[0].content for figure in draw_figures(result))
    assert f"Late, AUC {rates.loc['pls-late', 'auc']:.2f}".encode() in roc and b"Real scores" in histograms
    assert "119 sets of uniform random scores" in describe("group-fusion.md", **result.facts).markdown


def test_images_add_to_useless_scores(study_of):
    result = analysed(study_of, 2, 0, fusion_kernels=("linear", "rbf"), tune_thresholds=True)
    assert "images add to the scores? Yes" in result.notes[0]
    added = table(result, "added-value").set_index(["added", "metric"])
    assert added.loc[("images", "auc"), "low"] > 0 > added.loc[("scores", "auc"), "low"]


def test_scores_and_education_are_compared_between_the_classes(study_of):
    study, rng = study_of(LABELS, repeats=1, permutations=0, random_scores=0), np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(50, 3)) + CASES[:, None], study.people.index)
    values.columns, values.iloc[0, 0] = ["MMSE", "PTEDUCAT", "weight"], np.nan
    cohort = replace(study.cohort, scores=values[["MMSE"]], columns=values)
    result = fusion.run(replace(study, cohort=cohort), SimpleNamespace(gram=lambda rows: np.eye(50)))
    found, values = table(result, "table-1").set_index("score"), values.drop(columns="weight")
    assert list(found.index) == ["MMSE", "PTEDUCAT"]
    np.testing.assert_allclose(found["controls_mean"], values[~CASES].mean())
    peer = ttest_ind(values[CASES], values[~CASES], equal_var=False, nan_policy="omit")
    np.testing.assert_allclose(found["p"], peer.pvalue)


def test_a_test_set_does_not_help_to_pick_scores(study_of):
    study = study_of(LABELS, held_out=range(30, 50), repeats=1, permutations=0, random_scores=0)
    scores = pd.DataFrame({"MMSE": np.arange(50.0)}, study.people.index)
    study = replace(study, cohort=replace(study.cohort, scores=scores))
    found = table(fusion.run(study, SimpleNamespace(gram=lambda rows: np.eye(50))), "table-1")
    assert found[["cases_mean", "controls_mean"]].to_numpy().tolist() == [[14, 15]]


def test_a_held_out_site_tests_every_model(study_of):
    for model in analysed(study_of, 2, 2, held_out=range(30, 50), random_scores=5).models:
        assert [own.shape for own in model.evaluation.decisions] == [(20,)]
        assert np.concatenate(model.internal.decisions).shape == (30,)


def test_confounds_are_removed_from_both_sources_of_every_model(study_of):
    result = analysed(study_of, 2, 3, confounds=CASES[:, None] * 1.0, random_scores=19)
    assert table(result, "table-2")["auc"].max() < 0.7
    assert table(result, "random-scores")["real"].max() < 0.7


def test_scores_that_are_random_get_even_p_values(study_of):
    study, p = study_of(LABELS[:30], repeats=3), []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        images = rng.normal(5, 1, (30, 10)) + 0.4 * CASES[:30, None]
        p.append(random_score_tests(study, Fusion(), images, rng.random((30, 2)), 19)["pca"].p)
    assert 0.4 < np.mean(p) < 0.75 and np.mean(np.array(p) <= 0.05) <= 0.15


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("columns", "--scores. These columns could be used: MMSE, CDRSB (defines the diagnosis), age."),
        ("scores", "The scores (same) are missing, or the same for everyone"),
    ],
)
def test_without_usable_scores_it_says_what_to_do(study_of, part, words):
    study = study_of(LABELS)
    columns = {"MMSE": range(50), "rater": "a", "same": 1.0, "CDRSB": range(50), "dx": CASES * 1.0}
    frame = pd.DataFrame(columns, study.people.index)
    cohort = replace(study.cohort, **{part: frame if part == "columns" else frame[["same"]]})
    assert words in fusion.run(replace(study, cohort=cohort), None).reason
