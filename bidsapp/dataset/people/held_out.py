"""The people of the site or cohort that --test-set names, and those of each site in turn."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bidsapp.dataset.people.contrasts import SMALLEST_CLASS, Contrast
from bidsapp.dataset.people.phenotypes import Phenotypes, Visits
from bidsapp.dataset.people.tables import column_key, fold
from bidsapp.errors import ExitCode, NeurodxError, listed


class SitesError(NeurodxError):
    """The sites of these people do not allow leaving out one at a time."""


def read_held_out(
    phenotypes: Phenotypes,
    visits: Visits,
    requested: Sequence[str],
    classes: Mapping[str, str],
    contrasts: Sequence[Contrast],
) -> tuple[frozenset[str], list[str]]:
    """Who is held out, and a warning for each contrast that they are too few to test."""
    held = frozenset(person for request in requested for person in _members(phenotypes, visits, request))
    if not held:
        return held, []
    tested = Counter(classes[person] for person in held)
    rest = Counter(classes[person] for person in visits if person not in held)
    names = sorted({*tested, *rest})
    counts = listed(f"{name}: {tested[name]} held out and {rest[name]} others" for name in names)
    untested = [c for c in contrasts if min(tested[c.case], tested[c.control]) < SMALLEST_CLASS]
    if len(untested) == len(contrasts) or min(rest[name] for name in names) < SMALLEST_CLASS:
        raise NeurodxError(
            f"--test-set needs {SMALLEST_CLASS} people of each class on each side. There are {counts}.",
            ExitCode.USAGE,
        )
    return held, [
        f"The test set has too few people for {c.case} against {c.control} ({tested[c.case]} and "
        f"{tested[c.control]}), so that contrast was validated among the other people alone."
        for c in untested
    ]


def each_site(people: pd.DataFrame, contrast: Contrast) -> list[np.ndarray]:
    """Who is at each site, once it is clear that every site can be tested by a model of the others."""
    if unknown := list(people.index[people["site"].isna()]):
        raise SitesError(
            f"--validation sites needs a column named site. It is missing for {listed(unknown)}."
        )
    counts = pd.crosstab(people["site"], people["label"])[[contrast.case, contrast.control]]
    # Where sites and classes coincide, nothing can tell the scanner from the disease.
    mixed = counts[counts.min(axis=1) > 0]
    if min((counts.sum() - counts.max()).min(), mixed.sum().min()) < SMALLEST_CLASS:
        found = listed(f"{site}: {cases} and {controls}" for site, cases, controls in counts.itertuples())
        raise SitesError(
            f"--validation sites needs {SMALLEST_CLASS} people of each class outside every site, and as many "
            f"at sites that have both classes. {contrast.case} and {contrast.control} by site are {found}."
        )
    return [(people["site"] == site).to_numpy(bool) for site in counts.index]


def _members(phenotypes: Phenotypes, visits: Visits, request: str) -> list[str]:
    column, _, value = request.partition(":")
    if not value or column_key(column) not in phenotypes.columns:
        raise NeurodxError(
            f"--test-set {request} must be COLUMN:VALUE. The columns are: {phenotypes.names()}.",
            ExitCode.USAGE,
        )
    cells = phenotypes.cells(column_key(column), visits)
    if unknown := [person for person in visits if person not in cells]:
        raise NeurodxError(
            f"--test-set {request}: {column} is missing for {listed(unknown)}, who may be on either side. "
            "Fill it in, or leave them out with --participant-label."
        )
    members = [
        p for p, cell in cells.items() if fold(value) in (fold(cell.text), fold(cell.meaning or cell.text))
    ]
    if not members:
        found = listed(sorted({cell.text for cell in cells.values()}))
        raise NeurodxError(f"--test-set {request} matches nobody. {column} holds: {found}.", ExitCode.USAGE)
    return members
