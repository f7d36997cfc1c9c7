"""Whether the classes differ in age, sex, site or a named confound. It runs for every contrast."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Analysis, Study

ALPHA = 0.05
LARGE_DIFFERENCE = 0.8
COLUMNS = {
    "confound": "Age, sex, site, or a column of --confounds.",
    "cases": "Mean (SD), or the number in each category.",
    "controls": "Likewise.",
    "missing": "People without a value.",
    "difference": "In standard deviations: Cohen's d, or his h for the category that differs most.",
    "p": "Welch's t test, Fisher's exact test or, for more than two categories, the chi-squared test.",
    "differs": f"yes where p is below {ALPHA}, or the difference is {LARGE_DIFFERENCE} or more.",
    "removed": "yes where --confounds names it.",
}


class Balance(NamedTuple):
    """One confound in the two classes."""

    cases: str
    controls: str
    difference: float
    p: float

    @property
    def differs(self) -> bool:
        return self.p < ALPHA or abs(self.difference) >= LARGE_DIFFERENCE


def run(study: Study) -> Result:
    """The table, and a warning for what differs and was not removed."""
    removed = study.cohort.confounds.reindex(study.people.index)
    frame, case, control = _by_class(study, removed), study.contrast.case, study.contrast.control
    if frame.empty:
        return Result()
    description = f"Cases are {case}, and controls {control}. Differs: {COLUMNS['differs']}"
    warnings = tuple(
        f"{case} and {control} differ in {row.confound}. A classifier can learn that in place of the "
        f"disease; --confounds {row.confound} removes it."
        for row in frame.query("differs == 'yes' and removed == 'no'").itertuples()
    )
    table = Table("by-class", "Do the classes differ otherwise?", description, frame, COLUMNS, 2)
    return Result(
        tables=(table,), notes=_notes(study, removed), warnings=warnings, facts={"removed": [*removed]}
    )


def _by_class(study: Study, removed: pd.DataFrame) -> pd.DataFrame:
    known = study.people.filter(["age", "sex", "site"]).assign(**{str(n): removed[n] for n in removed})
    known["sex"] = known["sex"].map({0: "female", 1: "male"}).astype(object)
    rows = []
    for name, column in known.items():
        cases, controls = column[study.labels].dropna(), column[~study.labels].dropna()
        if min(len(cases), len(controls)) > 1:
            found = (_quantity if column.dtype == float else category)(cases, controls)
            flags = ("yes" if flag else "no" for flag in (found.differs, name in removed))
            rows.append((name, *found[:2], int(column.isna().sum()), *found[2:], *flags))
    return pd.DataFrame(rows, columns=[*COLUMNS])


def _notes(study: Study, removed: pd.DataFrame) -> tuple[str, ...]:
    if removed.columns.empty:
        return ("No confound was removed.",)
    named = (
        f"{name} ({f'{column.nunique()} categories' if column.dtype != float else 'linear'})"
        for name, column in removed.items()
    )
    notes = [
        f"Removed within each split: {', '.join(named)}. Whatever the disease shares with them is removed "
        "too, which lowers accuracy where the classes differ in them. The age and sex baseline keeps them."
    ]
    if lacking := int(removed.isna().any(axis=1).sum()):
        notes.append(f"{lacking} of {len(removed)} people lack a confound; the training mean stood in.")
    if "site" in removed and study.splits.scheme == "sites":
        notes.append(
            "A site that no model learned from cannot be adjusted for, and counts as an average one."
        )
    return tuple(notes)


def _quantity(cases: pd.Series, controls: pd.Series) -> Balance:
    first, second = ((own.mean(), own.std(), len(own)) for own in (cases, controls))
    with np.errstate(divide="ignore", invalid="ignore"):
        difference = np.divide(first[0] - second[0], np.sqrt((first[1] ** 2 + second[1] ** 2) / 2))
        p = stats.ttest_ind_from_stats(*first, *second, equal_var=False).pvalue
    ours, theirs = (f"{mean:.4g} ({sd:.3g})" for mean, sd, _ in (first, second))
    return Balance(ours, theirs, difference, p)


def category(cases: pd.Series, controls: pd.Series) -> Balance:
    """Compare the shares of its levels."""
    counts = pd.concat([cases.value_counts(), controls.value_counts()], axis=1, keys=[0, 1]).fillna(0)
    counts = counts.sort_index().astype(int)
    angles = 2 * np.arcsin(np.sqrt(counts / counts.sum()))
    p = (stats.fisher_exact if len(counts) == 2 else stats.chi2_contingency)(counts.to_numpy()).pvalue
    first, second = (", ".join(f"{level}: {n}" for level, n in counts[own].items()) for own in (0, 1))
    return Balance(first, second, float(np.abs(angles[0] - angles[1]).max()), p)


ANALYSIS = Analysis("Confounds", run, reads=())
