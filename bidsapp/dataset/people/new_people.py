"""What the tables say of one person whom a model is applied to. Nobody else's row has a bearing on it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bidsapp.dataset.people import values
from bidsapp.dataset.people.phenotypes import AGE_COLUMNS, Phenotypes
from bidsapp.dataset.people.scores import score_numbers
from bidsapp.dataset.people.tables import column_key


@dataclass(frozen=True)
class Facts:
    """Age and sex are NaN where unknown, and a score or confound is then absent."""

    age: float
    sex: float
    scores: dict[str, float]
    confounds: dict[str, float | str]


def read_facts(
    phenotypes: Phenotypes,
    participant: str,
    session: str | None,
    scores: Mapping[str, Collection[float]],
    confounds: Mapping[str, bool],
) -> Facts:
    """`scores` has usual values, which expose a code such as 999. `confounds` tells the categories."""
    visit, sex = {participant: session}, phenotypes.sex(participant)
    age = values.ages(phenotypes.first_of(AGE_COLUMNS, visit)).get(participant, math.nan)
    facts = Facts(age, sex, {}, {})
    for name, usual in scores.items():
        if cells := phenotypes.cells(column_key(name), visit):
            facts.scores[name] = score_numbers(column_key(name), cells, usual)[participant]
    for name, is_category in confounds.items():
        if cells := phenotypes.cells(column_key(name), visit):
            read = values.spellings if is_category else values.numbers
            facts.confounds[name] = read(cells)[participant]
    return facts
