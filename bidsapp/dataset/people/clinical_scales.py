"""The clinical scale that selects features for each contrast, and the patients among whom it does."""

from collections.abc import Sequence
from dataclasses import dataclass

from bidsapp.dataset.people import values
from bidsapp.dataset.people.contrasts import Contrast
from bidsapp.dataset.people.phenotypes import Phenotypes, Visits
from bidsapp.dataset.people.tables import column_key, fold
from bidsapp.errors import listed


@dataclass(frozen=True, eq=False)
class Scale:
    """A column's value for each person who has one. `patients` are the case class, or both classes."""

    name: str
    values: dict[str, float]
    patients: tuple[str, ...]


def read_scales(
    phenotypes: Phenotypes, visits: Visits, requested: Sequence[str], contrasts: Sequence[Contrast]
) -> tuple[dict[Contrast, Scale], list[str]]:
    """From entries like `AD+MCI=ADAS`, `AD=ADAS` and `ADAS`, of which a contrast takes the first that fits.

    A preset names the paper's classes and columns, so what a cohort lacks of them is warned of, not refused.
    """
    entries = {fold(who): column for who, _, column in (text.rpartition("=") for text in requested)}
    scales, warnings = {}, []
    for contrast in contrasts if requested else ():
        both = (contrast.case, contrast.control)
        fitting = {"+".join(both): both, "+".join(both[::-1]): both, contrast.case: both[:1], "": both[:1]}
        who = next((who for who in fitting if fold(who) in entries), None)
        if who is None:
            cause = f"--clinical-scale {listed(requested)} does not name {contrast.case}"
        elif (key := column_key(entries[fold(who)])) not in phenotypes.columns:
            cause = f"--clinical-scale names {entries[fold(who)]}, but the columns are {phenotypes.names()}"
        else:
            numbers = values.numbers(phenotypes.cells(key, visits))
            scales[contrast] = Scale(phenotypes.columns[key].name, numbers, fitting[who])
            continue
        warnings.append(f"For {' against '.join(both)}, texture is selected by group difference: {cause}.")
    return scales, warnings
