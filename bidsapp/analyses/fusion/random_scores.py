"""Does late integration do better with the real scores than with random ones?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from bidsapp.analyses.core.figures import Chart, Histogram, Panel
from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.learning.fusion.estimator import Fusion, Variant, larger_margin
from bidsapp.learning.fusion.reduction import REDUCTIONS, Reduction
from bidsapp.learning.validation.out_of_fold import Permutation

SETS_AT_ONCE = 100
COLUMNS = {
    "reduction": "How the images are reduced.",
    "sets": "Number of sets of random scores.",
    "real": "Balanced accuracy with the real scores.",
    "random_mean": "Its mean with random scores.",
    "random_95th_percentile": "What 5% of the random sets exceed.",
    "p": "Share of all sets, the real one included, that do as well as the real one.",
}


def random_score_tests(
    study: Study, estimator: Fusion, images: np.ndarray, scores: np.ndarray, draws: int
) -> dict[Reduction, Permutation]:
    """For each reduction, balanced accuracy with the real scores and with `draws` sets of random ones.

    Random scores are uniform over each score's range, and have its gaps. Every set, the real one too, gets a
    linear SVM that is scaled, tuned and fitted anew in each split of the first repeat.
    """
    tests = study.splits.tests[: len(study.splits.tests) // study.splits.repeats]
    once = replace(study, splits=replace(study.splits, tests=tests, repeats=1, pairs=()), internal=None)

    def decide(X: np.ndarray, n_scores: int, variants: list[Variant]) -> np.ndarray:
        linear = clone(estimator).set_params(variants=tuple(variants), n_scores=n_scores, kernels=("linear",))
        evaluation, _ = once.validate("random scores", linear, X)
        return np.concatenate(evaluation.decisions).reshape(-1, len(variants))

    def of_scores(sets: np.ndarray) -> np.ndarray:
        X = np.hstack(list(sets))
        places = np.arange(X.shape[1]).reshape(len(sets), -1).tolist()
        return decide(X, X.shape[1], [Variant(None, tuple(own)) for own in places])

    rng = np.random.default_rng([study.settings.random_seed, 3])
    low, span = np.fmin.reduce(scores), np.fmax.reduce(scores) - np.fmin.reduce(scores)
    margins = [of_scores(scores[None])]
    for done in progress(range(0, draws, SETS_AT_ONCE), "Random scores"):
        drawn = low + span * rng.random((min(SETS_AT_ONCE, draws - done), *scores.shape))
        margins.append(of_scores(np.where(np.isnan(scores), np.nan, drawn)))

    cases = study.labels[np.concatenate(tests)]
    # Whole numbers in proportion to balanced accuracy, so that ties are exact.
    worth = np.where(cases, (~cases).sum(), cases.sum())
    found = {}
    for reduction, own in zip(REDUCTIONS, decide(images, 0, [*map(Variant, REDUCTIONS)]).T, strict=True):
        called = larger_margin(own[:, None], np.hstack(margins)) > 0
        accuracy = worth @ (called == cases[:, None]) / worth.sum()
        found[reduction] = Permutation(
            float(accuracy[0]), accuracy[1:], float((accuracy >= accuracy[0]).mean())
        )
    return found


def random_score_result(tests: Mapping[Reduction, Permutation]) -> Result:
    """The tests' table and histograms."""
    rows, panels = [], []
    for name, test in tests.items():
        critical = float(np.quantile(test.null, 0.95))
        rows.append((name.upper(), len(test.null), test.observed, test.null.mean(), critical, test.p))
        histogram = Histogram("Random scores", test.null, "Real scores", test.observed, critical)
        title = f"{name.upper()}, p = {test.p:.2g}"
        panels.append(Panel((histogram,), "Balanced accuracy", "Sets of random scores", title=title))
    description = (
        "Balanced accuracy of late integration. It has linear kernels and only the first repeat of the "
        "splits, so the real scores' value can differ from the classification rates."
    )
    caption = (
        "Late integration of the images with random numbers in place of the scores; 5% of those sets lie "
        "beyond the dotted line. This shows whether the real scores beat noise, not what they add."
    )
    frame = pd.DataFrame(rows, columns=[*COLUMNS])
    return Result(
        tables=(Table("random-scores", "Real against random scores", description, frame, COLUMNS, 3),),
        figures=(Chart("random-scores", "Do the scores beat random ones?", caption, (tuple(panels),)),),
        facts={"random_sets": len(tests["pca"].null)},
    )
