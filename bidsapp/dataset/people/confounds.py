"""The columns that --confounds names, as numbers."""

from collections.abc import Sequence

import pandas as pd

from bidsapp.dataset.people import values
from bidsapp.dataset.people.labels import LABEL_COLUMNS
from bidsapp.dataset.people.phenotypes import AGE_COLUMNS, SEX_COLUMNS, SITE_COLUMNS, Phenotypes, Visits
from bidsapp.dataset.people.tables import column_key
from bidsapp.errors import ExitCode, NeurodxError, listed

_KNOWN = {
    key: name
    for name, keys in (("age", AGE_COLUMNS), ("sex", SEX_COLUMNS), ("site", SITE_COLUMNS))
    for key in keys
}


def read_confounds(
    phenotypes: Phenotypes, visits: Visits, requested: Sequence[str], people: pd.DataFrame, label_column: str
) -> pd.DataFrame:
    """A column of floats for each quantity, and of text for each category. Gaps are NaN.

    Age, sex and site are those of `people`, and have these names whatever the tables call them.
    """
    columns = {}
    for request in requested:
        key = column_key(request)
        if key == column_key(label_column):
            raise NeurodxError(f"--confounds {request} is the label column.", ExitCode.USAGE)
        if key in _KNOWN:
            name, column = _KNOWN[key], people[_KNOWN[key]]
        elif key in phenotypes.columns:
            name, column = phenotypes.columns[key].name, _column(phenotypes, visits, key)
        else:
            usable = (key for key in phenotypes.columns if key not in LABEL_COLUMNS)
            raise NeurodxError(
                f"--confounds {request} names no column. The columns are: {phenotypes.names(usable)}.",
                ExitCode.USAGE,
            )
        if column.nunique() < 2:
            raise NeurodxError(f"--confounds {request} is missing, or the same for everyone.")
        if column.dtype != float and 2 * column.nunique() > column.count():
            raise NeurodxError(
                f"--confounds {request} has {column.nunique()} categories among {column.count()} people "
                f"({listed(map(repr, sorted(set(column.dropna()))), 3)}), too many to estimate. Merge some."
            )
        columns[name] = column
    return pd.DataFrame(dict(sorted(columns.items())), people.index)


def _column(phenotypes: Phenotypes, visits: Visits, key: str) -> pd.Series:
    """Numbers are a quantity unless Levels explain most of them. Stray text among them is an error."""
    cells = phenotypes.cells(key, visits)
    coded = sum(cell.meaning is not None for cell in cells.values())
    if 2 * coded > len(cells) or not values.mostly_numbers(cells):
        return pd.Series(values.spellings(cells), dtype=object)
    return pd.Series(values.numbers(cells), dtype=float)
