from types import SimpleNamespace

import numpy as np

from bidsapp.analyses.core.comparison import gain
from bidsapp.analyses.core.results import Model
from bidsapp.dataset.people.contrasts import Contrast
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import Evaluation, Permutation
from bidsapp.learning.validation.splits import outer_splits
from bidsapp.reports.group_answer import answer

SPLITS = outer_splits(np.arange(200) % 2 == 0)
STUDY = SimpleNamespace(contrast=Contrast("AD", "CN"))


def model(title, wrong, source="means", permutation=None, baseline=True):
    decisions = np.where(SPLITS.labels, 1.0, -1.0) * np.where(np.arange(200) < wrong, -1, 1)
    evaluation = Evaluation(SPLITS, tuple(decisions[test] for test in SPLITS.tests))
    found = performance(evaluation)
    return Model(title, title, (source,), True, None, evaluation, found, permutation, baseline=baseline)


def test_baselines_are_sorted_into_beaten_better_and_undecided():
    ours = model("ours", 40, permutation=Permutation(0.8, np.zeros(99), 0.03))
    found = answer(STUDY, ours, [model("a", 100), model("b", 0), model("c", 42), model("d", 38)])
    assert found.clear
    assert found.figures.endswith("Shuffled labels did as well in 2 of 99 tries (p\u00a0=\u00a00.03).")
    assert found.context == (
        "It did better than a (50%). It did worse than b (100%). "
        "It did not clearly differ from c (79%) and d (81%)."
    )


def test_chance_is_not_called_success_and_telling_demographics_are_flagged():
    found = answer(STUDY, model("ours", 94), [model("age alone", 20, "demographics")])
    assert not found.clear
    assert "does not rule out guessing" in found.figures
    assert not answer(STUDY, model("ours", 40, permutation=Permutation(0.6, np.zeros(99), 0.2)), []).clear
    assert "told apart by age alone" in found.cautions[0]


def test_beating_a_model_that_is_worse_than_guessing_is_no_gain():
    guessing, perverse = model("guessing", 100), model("perverse", 160)
    assert gain(guessing, perverse)[0] == "Not clearly"
    assert gain(model("good", 20), perverse)[0] == "Yes"
    assert answer(STUDY, guessing, [perverse]).context == "It did not clearly differ from perverse (20%)."


def test_the_scan_alone_is_told_beside_the_whole_ensemble():
    others = [model("ensemble-scan", 50, baseline=False), model("member", 0, baseline=False)]
    context = answer(STUDY, model("ensemble", 10), others).context
    assert context.startswith("From the scan alone, balanced accuracy was 75%") and "member" not in context
