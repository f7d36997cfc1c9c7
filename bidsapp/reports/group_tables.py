"""Any analysis's table, as the page shows it: headings in words, and numbers as text."""

from typing import NamedTuple

import pandas as pd

from bidsapp.analyses.core.results import Table
from bidsapp.reports.page import number, p_value, sentence

_PHRASES = {
    "positive_likelihood_ratio": "LR+",
    "negative_likelihood_ratio": "LR−",
    "accuracy_632": ".632 accuracy",
    "accuracy_632_plus": ".632+ accuracy",
    "low": "95% from",
    "high": "to",
    "n": "n",
    "p": "p",
    "r": "r",
}
_CAPITALS = ("auc", "fda", "icc", "sd")


class Column(NamedTuple):
    heading: str
    meaning: str
    numeric: bool
    cells: list[str]


def shown(table: Table) -> list[Column]:
    """The columns that hold anything."""
    return [
        Column(heading(str(name)), table.columns[str(name)], values.dtype.kind in "fi", _cells(values, table))
        for name, values in table.frame.dropna(axis=1, how="all").items()
    ]


def heading(name: str) -> str:
    """
    >>> heading("auc_sd"), heading("balanced_accuracy"), heading("p")
    ('AUC SD', 'Balanced accuracy', 'p')
    """
    words = (word.upper() if word in _CAPITALS else word for word in name.split("_"))
    return _PHRASES.get(name) or sentence(" ".join(words))


def _cells(values: pd.Series, table: Table) -> list[str]:
    if values.dtype.kind == "f":
        return [p_value(own) if values.name == "p" else number(own, table.decimals or 0) for own in values]
    return [
        "n/a" if pd.isna(own) else heading(own) if values.name == "metric" else str(own) for own in values
    ]
