"""The tables of the radiomics models: the four kernels, what texture adds, and the people's ratings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bidsapp.analyses.core import comparison
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.radiomics.models import KERNELS, Fitted
from bidsapp.analyses.radiomics.regions import REGION
from bidsapp.learning.validation.metrics import by_split, compare

TESTED_ON = {"cv": "folds", "holdout": "70/30 splits", "sites": "each site"}
METRICS = ("accuracy", "auc", "sensitivity", "specificity")


def report(fits: Sequence[Fitted]) -> Result:
    """Those of the tables that have rows."""
    tables = _kernels(fits), _paired(fits), _people(fits[0].region.study)
    return Result(tables=tuple(table for table in tables if len(table.frame)))


def _kernels(fits: Sequence[Fitted]) -> Table:
    """The paper's statistics. A split of one person has none of them."""
    columns = REGION | {"tested_on": "The people whom the model had not seen.", "kernel": "Of the SVM."}
    for name in METRICS:
        columns |= {name: "The mean over the splits.", f"{name}_sd": "Its standard deviation over them."}
    runs = (
        (fit.region.name, KERNELS[kernel], run)
        for fit in fits
        for part in ("internal", "evaluation")
        for kernel, model in fit.kernels.items()
        if (run := getattr(model, part)) and run.splits.scheme != "loo"
    )
    rows = []
    for region, kernel, run in runs:
        tested_on = "test set" if run.splits.external else TESTED_ON[run.splits.scheme]
        spread = pd.DataFrame(by_split(run))[[*METRICS]].agg(["mean", "std"])
        rows.append((region, tested_on, kernel, *spread.unstack()))
    description = (
        "SVMs on the selected texture, age and sex, without mean uptake. The spread over the splits is no "
        "confidence interval, and the best row, picked afterwards, is optimistic."
    )
    frame = pd.DataFrame(rows, columns=[*columns])
    return Table("kernels", "Accuracy with four SVM kernels", description, frame, columns, 2)


def _paired(fits: Sequence[Fitted]) -> Table:
    rows = [
        (fit.region.name, other.title, metric, found.value, found.low, found.high, found.p)
        for fit in fits
        for other in (fit.mean, fit.texture, *fit.baselines)
        for metric, found in compare(fit.both.evaluation, other.evaluation).items()
    ]
    columns = REGION | {"against": "The other model."}
    columns |= {name: comparison.COLUMNS[name] for name in ("metric", "difference", "low", "high", "p")}
    description = "On the same people and splits. Above zero, mean uptake with texture does better."
    frame = pd.DataFrame(rows, columns=[*columns])
    return Table("paired", "Mean uptake with texture, against simpler models", description, frame, columns, 2)


def _people(study: Study) -> Table:
    cohort, scale, ids = study.cohort, study.cohort.scales.get(study.contrast), study.people.index
    days = pd.Series({person: rescan.days for person, rescan in cohort.rescans.items()}, ids, float)
    rating = pd.Series(scale.values if scale else {}, ids, float)
    part = pd.Series(np.where(ids.isin(cohort.held_out), " (test set)", ""), ids)
    classes, name = study.people["label"] + part, scale.name if scale else "the clinical scale"
    columns = {
        "class": "The diagnosis.",
        "people": "Their number.",
        "rated": f"Those who have a value of {name}.",
        "scale_mean": f"The mean of {name}.",
        "scale_sd": "Its standard deviation.",
        "rescanned": "Those who have a second scan within a year.",
        "days_mean": "The mean number of days between the two scans.",
        "days_sd": "Its standard deviation.",
    }
    rated, rescanned = (own.groupby(classes).agg(["count", "mean", "std"]) for own in (rating, days))
    frame = pd.concat([rating.groupby(classes).size(), rated, rescanned], axis=1).reset_index()
    description = f"The scale is {scale.name}." if scale else "No --clinical-scale was named."
    title = "Clinical ratings and second scans, which select the features"
    return Table("people", title, description, frame.set_axis([*columns], axis=1), columns, 1)
