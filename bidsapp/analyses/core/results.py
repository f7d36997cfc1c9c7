"""What an analysis gives back. A `name` becomes a file's name, so it never holds a user's text."""

from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from bidsapp.analyses.core.figures import Figure
from bidsapp.imaging.volume import Volume
from bidsapp.learning.validation.metrics import Estimate
from bidsapp.learning.validation.out_of_fold import Evaluation, Permutation
from bidsapp.model import SavedModel


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier, evaluated on the shared splits. `title` names it within a sentence.

    Beside a test on a held-out site, `internal` is the usual validation among the other people.
    `people` are the ids of the splits' rows. If they are not the whole contrast, `subset` says who they are,
    and the model is comparable only with those of the same subset.
    """

    name: str
    title: str
    sources: tuple[str, ...]
    headline: bool
    people: pd.Index
    evaluation: Evaluation
    performance: dict[str, Estimate]
    permutation: Permutation | None = None
    internal: Evaluation | None = None
    subset: str = ""
    baseline: bool = False

    @property
    def above_chance(self) -> bool:
        """Whether the interval of its balanced accuracy rules out guessing."""
        return self.performance["balanced_accuracy"].low > 0.5


@dataclass(frozen=True, eq=False)
class Table:
    """A table, with the meaning of each column. With `decimals`, the report shows it too."""

    name: str
    title: str
    description: str
    frame: pd.DataFrame
    columns: dict[str, str]
    decimals: int | None = None


@dataclass(frozen=True, eq=False)
class Map:
    """An image on the template's grid."""

    name: str
    description: str
    volume: Volume


@dataclass(frozen=True, eq=False)
class Result:
    """One analysis of one contrast.

    `notes` open its section of the report, and `warnings` go to the top of the page. `facts` fill its methods
    text, and are kept in the sidecars. A `saved` model becomes the contrast's `model/`.
    """

    models: tuple[Model, ...] = ()
    tables: tuple[Table, ...] = ()
    maps: tuple[Map, ...] = ()
    figures: tuple[Figure, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    saved: tuple[SavedModel, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)

    def __add__(self, other: "Result") -> "Result":
        pairs = ((getattr(self, part.name), getattr(other, part.name)) for part in fields(self))
        return Result(*(ours | theirs if isinstance(ours, dict) else ours + theirs for ours, theirs in pairs))


@dataclass(frozen=True)
class Skipped:
    """Why the data do not allow an analysis, and what would."""

    reason: str
