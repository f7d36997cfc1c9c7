"""Who was compared: the flow from the data set to the classes, and a table of those."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.reports.page import number

MOST_LEVELS = 8


def people_of(cohort: Cohort, leading: Cohort) -> dict[str, Any]:
    """What the page tells of one kind of scan. It does not repeat what holds for the leading kind too."""
    doubts = ((p, "; ".join(scan.reasons)) for p, scan in cohort.scans.items() if scan.status == "warn")
    leads = cohort is leading
    return {
        "cohort": cohort,
        "table": by_class(cohort) if leads or not cohort.people.equals(leading.people) else None,
        "notes": [text for text in cohort.notes if leads or text not in leading.notes[1:]],
        "left_out": _by_reason(cohort.left_out.items()),
        "doubtful": _by_reason(doubts),
    }


def by_class(cohort: Cohort) -> pd.DataFrame:
    """A column for each class, and a row for age, sex, site, and each score and confound."""
    people, classes = cohort.people, cohort.people["label"]
    known = {"Age": people["age"], "Sex": people["sex"].map({0: "female", 1: "male"}), "Site": people["site"]}
    known |= cohort.confounds.drop(columns=["age", "sex", "site"], errors="ignore").to_dict("series")
    known |= {scale.name: pd.Series(scale.values, people.index, float) for scale in cohort.scales.values()}
    known |= cohort.scores.to_dict("series")
    rows = {"People": classes.groupby(classes).size().astype(str)}
    for name, values in known.items():
        if values.notna().any():
            rows |= (
                _quantity(name, values, classes) if values.dtype == float else _levels(name, values, classes)
            )
    return pd.DataFrame(rows).T


def _quantity(name: str, values: pd.Series, classes: pd.Series) -> dict[str, pd.Series]:
    decimals = 1 if values.std() >= 1 else 2 if values.std() >= 0.1 else 4

    def cell(own: pd.Series) -> str:
        missing = f", {own.isna().sum()} unknown" if own.hasnans else ""
        return f"{number(own.mean(), decimals)} ({number(own.std(), decimals)}){missing}"

    return {f"{name}, mean (SD)": values.groupby(classes).apply(cell)}


def _levels(name: str, values: pd.Series, classes: pd.Series) -> dict[str, pd.Series]:
    if values.nunique() > MOST_LEVELS:
        return {f"{name}, how many": values.groupby(classes).nunique().astype(str)}
    counts = pd.crosstab(values.fillna("unknown"), classes)
    shares = counts / counts.sum()
    return {
        f"{name}: {level}": counts.loc[level].astype(str) + shares.loc[level].map(" ({:.0%})".format)
        for level in counts.index
    }


def _by_reason(reasons: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The commonest first."""
    people = defaultdict(list)
    for person, reason in reasons:
        people[reason].append(person)
    return dict(sorted(people.items(), key=lambda item: -len(item[1])))
