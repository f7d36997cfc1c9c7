from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from bidsapp.analyses import baseline, confounds
from bidsapp.analyses.core.study import Study
from bidsapp.errors import NeurodxError
from bidsapp.reports.group_answer import answer


@pytest.fixture
def confounded(study_of):
    """Cases are 15 years older, and the signature mean shows age alone."""
    study = study_of(["AD", "CN"] * 30, repeats=2)
    people, means = study.cohort.people, study.cohort.means
    people["age"] += 15 * study.labels
    means["signature"] = means["Insula_L"] - 0.02 * people["age"]

    def of(removed=(), sites="AABB" * 15, **settings):
        own = people.assign(site=[None if site == "?" else site for site in sites])
        cohort = replace(study.cohort, people=own, confounds=own[[*removed]])
        return Study.of(cohort, study.contrast, replace(study.settings, **settings))

    return of


def test_the_table_flags_what_differs_and_was_not_removed(confounded):
    study = confounded(sites="AB" * 20 + "BA" * 10)
    result = confounds.run(study)
    table, age = result.tables[0].frame.set_index("confound"), study.people["age"]
    assert table["differs"].to_dict() == {"age": "yes", "sex": "no", "site": "yes"}
    assert table.loc["age", "p"] == pytest.approx(
        stats.ttest_ind(age[::2], age[1::2], equal_var=False).pvalue
    )
    assert table.loc["site", "p"] == pytest.approx(2 * stats.hypergeom.cdf(10, 60, 30, 30))
    assert table.loc["site", "cases"] == "A: 20, B: 10"
    assert len(result.warnings) == 2
    assert not confounds.run(confounded(["age"])).warnings


def test_removal_reaches_every_model_but_the_baseline_of_age_and_sex(confounded):
    kept, removed = (
        {model.name: model.performance["auc"].value for model in baseline.run(confounded(names)).models}
        for names in ((), ("age", "site"))
    )
    assert removed["age-sex"] == kept["age-sex"] > 0.85
    assert kept["signature-mean"] > 0.85
    assert removed["signature-mean"] == pytest.approx(0.5, abs=0.15)


def test_each_site_is_tested_and_one_of_a_single_class_has_no_auc(confounded):
    study = confounded(sites="A" * 30 + "B" * 20 + "CB" * 5, validation="sites")
    assert [set(study.people["site"].iloc[test]) for test in study.splits.tests] == [{"A"}, {"B"}, {"C"}]
    model = baseline.run(study).models[0]
    right = (model.evaluation.decisions[2] > 0).sum()
    assert answer(study, model, []).sites[2] == f"C: {right} of 5 AD"
    aucs = [roc_auc_score(study.labels[study.splits.tests[n]], model.evaluation.decisions[n]) for n in (0, 1)]
    assert model.performance["auc"].value == pytest.approx(np.average(aucs, weights=[225 / 30, 150 / 25]))


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        ("A" * 60, "A: 30 and 30"),
        ("AB" * 15 + "CD" * 15, "A: 15 and 0"),
        ("?" + "A" * 59, "missing for sub-000"),
    ],
)
def test_sites_that_cannot_be_left_out_are_an_error(confounded, sites, message):
    with pytest.raises(NeurodxError, match=message):
        confounded(sites=sites, validation="sites")
