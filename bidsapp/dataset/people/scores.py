"""The columns that --scores names, as numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from bidsapp.dataset.people import values
from bidsapp.dataset.people.contrasts import Contrast
from bidsapp.dataset.people.labels import LABEL_COLUMNS, Labels
from bidsapp.dataset.people.phenotypes import (
    AGE_COLUMNS,
    DATE_COLUMNS,
    SEX_COLUMNS,
    SITE_COLUMNS,
    Phenotypes,
    Visits,
)
from bidsapp.dataset.people.tables import Cell, Table, column_key
from bidsapp.errors import ExitCode, NeurodxError, listed

if TYPE_CHECKING:
    import pandas as pd

_NOT_SCORES = (*LABEL_COLUMNS, *AGE_COLUMNS, *SEX_COLUMNS, *SITE_COLUMNS, *DATE_COLUMNS)
DEFINES_DIAGNOSIS = re.compile(
    r"(?<![a-z])(g|global)?cdr|cdglobal|clinical.dementia.rating|global.deterioration.scale", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Scores:
    """Predictors by person, and what a reader should know of them."""

    frame: pd.DataFrame
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def read_scores(
    phenotypes: Phenotypes,
    visits: Visits,
    requested: Sequence[str],
    labels: Labels,
    contrasts: Sequence[Contrast],
) -> Scores:
    """Each requested column, and the numeric columns of each requested table, at each person's visit."""
    import pandas as pd  # Here, so that the participant level starts without it.

    chosen: dict[str, dict[str, Cell]] = {}
    notes = []
    for request in requested:
        if column_key(request) in phenotypes.columns:
            chosen[column_key(request)] = _named_column(phenotypes, visits, request, labels)
            continue
        taken, skipped = _whole_table(phenotypes, visits, request, labels)
        chosen |= taken
        if skipped:
            notes.append(f"These columns of {request} were not taken as scores: {phenotypes.names(skipped)}.")
    columns = {phenotypes.columns[key].name: score_numbers(key, cells) for key, cells in chosen.items()}
    frame = pd.DataFrame(columns, index=pd.Index(list(visits), name="participant_id"), dtype=float)
    if columns:
        notes.append(f"Scores: {', '.join(columns)}.")
    if gaps := [f"{name} for {count}" for name, count in frame.isna().sum().items() if count]:
        notes.append(f"Of {len(frame)} people, scores are missing: {listed(gaps)}.")
    negative = frame < 0
    rare = [name for name in frame if 0 < negative[name].sum() < 0.1 * frame[name].count()]
    if odd := [f"{name} ({listed(frame.index[negative[name]], 3)})" for name in rare]:
        notes.append(f"A few scores are negative: {listed(odd)}. If that marks a missing value, write n/a.")
    warnings = []
    for name, cells in zip(columns, chosen.values(), strict=True):
        if reason := _why_circular(frame[name], next(iter(cells.values())), labels.classes, contrasts):
            warnings.append(
                f"The score {name} {reason}. A model that reads it may only be repeating the diagnosis, "
                "and its accuracy is then no evidence of diagnostic value."
            )
    return Scores(frame, tuple(notes), tuple(warnings))


def read_score_sets(
    phenotypes: Phenotypes, requested: Sequence[str], scores: pd.DataFrame
) -> tuple[tuple[str, ...], ...]:
    """The columns of `scores` in each set, which joins columns and tables by commas."""
    names = {column_key(name): name for name in scores}
    sets = []
    for request in requested:
        wanted = set()
        for part in [request] if column_key(request) in names else map(str.strip, request.split(",")):
            in_tables = {key for table in _tables(phenotypes, part) for key in table.columns}
            keys = (
                {column_key(part)} if column_key(part) in phenotypes.columns else in_tables - {*_NOT_SCORES}
            )
            if not keys & names.keys():
                raise NeurodxError(
                    f"--score-sets {request}: {part!r} is not among --scores, "
                    f"which are: {listed(scores, 60) or 'none'}.",
                    ExitCode.USAGE,
                )
            wanted |= keys
        sets.append(tuple(name for key, name in names.items() if key in wanted))
    return tuple(sets)


def usable_scores(columns: pd.DataFrame) -> str:
    """A sentence on which of these columns --scores could name."""
    usable = [
        f"{name} (defines the diagnosis)" if DEFINES_DIAGNOSIS.search(name) else name
        for name, column in columns.select_dtypes("number").items()
        if column.nunique() > 1 and column_key(name) not in (*LABEL_COLUMNS, *DATE_COLUMNS)
    ]
    if not usable:
        return "No table has a numeric column for these people; add one under phenotype/."
    return f"These columns could be used: {listed(usable, 60)}."


def score_numbers(key: str, cells: Mapping[str, Cell], usual: Iterable[float] = ()) -> dict[str, float]:
    """The cells of a predictor, which may be age or sex."""
    if key in SEX_COLUMNS:
        return {person: values.sex(cell) for person, cell in cells.items()}
    return values.ages(cells) if key in AGE_COLUMNS else values.numbers(cells, usual)


def _named_column(phenotypes: Phenotypes, visits: Visits, name: str, labels: Labels) -> dict[str, Cell]:
    if column_key(name) == column_key(labels.column):
        raise NeurodxError(f"--scores {name} is the label column: it cannot predict itself.", ExitCode.USAGE)
    cells = phenotypes.cells(column_key(name), visits)
    if not cells:
        raise NeurodxError(
            f"--scores {name}: nobody has a value at their scan's session. Check the table's ids."
        )
    return cells


def _whole_table(
    phenotypes: Phenotypes, visits: Visits, request: str, labels: Labels
) -> tuple[dict[str, dict[str, Cell]], list[str]]:
    """The cells of a table's scores, and the columns that are none."""
    tables = _tables(phenotypes, request)
    if not tables:
        raise NeurodxError(
            f"--scores {request} names no column and no table. The tables are: "
            f"{listed(dict.fromkeys(map(_short_name, phenotypes.tables)), 60)}. "
            f"The columns are: {phenotypes.names()}.{phenotypes.unread}",
            ExitCode.USAGE,
        )
    keys = dict.fromkeys(key for table in tables for key in table.columns)
    taken = {}
    for key in keys:
        if key not in (*_NOT_SCORES, column_key(labels.column)):
            cells = phenotypes.cells(key, visits)
            # Stray text among numbers is an error to come, not a reason to pass over the column.
            if cells and values.mostly_numbers(cells):
                taken[key] = cells
    if not taken:
        raise NeurodxError(
            f"--scores {request}: none of its columns ({phenotypes.names(keys)}) holds scores "
            "for these people at their scans' sessions. Check the table's ids."
        )
    return taken, [key for key in keys if key not in taken]


def _tables(phenotypes: Phenotypes, name: str) -> list[Table]:
    wanted = name.casefold().removesuffix(".tsv").removeprefix("phenotype/")
    return [table for table in phenotypes.tables if _short_name(table).casefold() == wanted]


def _short_name(table: Table) -> str:
    return "sessions" if table.name.startswith("sub-") else PurePosixPath(table.name).stem


def _why_circular(
    score: pd.Series, cell: Cell, classes: Mapping[str, str], contrasts: Sequence[Contrast]
) -> str | None:
    """Why a score may restate the diagnosis: by what it is called, or by what it holds."""
    described = (str(cell.column.sidecar.get(field, "")) for field in ("LongName", "Description"))
    names = (cell.column.name, _short_name(cell.row.table), *described)
    if column_key(cell.column.name) in LABEL_COLUMNS or any(map(DEFINES_DIAGNOSIS.search, names)):
        return "is used to define the diagnosis"
    label = score.index.map(classes)
    for contrast in contrasts:
        case, control = score[label == contrast.case], score[label == contrast.control]
        if case.min() > control.max() or case.max() < control.min():
            return f"separates {contrast.case} from {contrast.control} without a single exception"
    return None
