"""All the tables of a data set, and what they say of each person at one visit."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from bidsapp.dataset.files import is_there, optional_json
from bidsapp.dataset.people import values
from bidsapp.dataset.people.tables import Cell, Column, Row, Table, fold, read_table
from bidsapp.errors import NeurodxError, listed

# Each in order of preference.
AGE_COLUMNS = ("age_at_scan", "age_at_visit", "age", "age_years", "age_(years)")
SEX_COLUMNS = ("sex", "gender", "ptgender")
SITE_COLUMNS = ("site", "site_id", "centre", "center")
DATE_COLUMNS = ("acq_time", "acq_date", "scan_date", "session_date", "visit_date", "examdate", "date")
_OTHER_FORMATS = (".csv", ".txt", ".xls", ".xlsx", ".ods")

Visits = Mapping[str, str | None]
"""The session that is meant for each participant."""


class Phenotypes:
    """Rows by participant. Columns of the same name in several tables are one column."""

    def __init__(self, tables: Iterable[Table], unread: Sequence[str] = ()) -> None:
        self.tables = tuple(tables)
        self.unread = f" Only .tsv tables are read: save {listed(unread)} as one." if unread else ""
        """A sentence to end any message on a column or table that was not found."""
        self.columns: dict[str, Column] = {}
        self.rows: dict[str, list[Row]] = {}
        for table in self.tables:
            for key, column in table.columns.items():
                self.columns.setdefault(key, column)
            for row in table.rows:
                self.rows.setdefault(row.participant, []).append(row)

    def names(self, keys: Iterable[str] | None = None) -> str:
        """Columns as their tables spell them, for a message. Default: all."""
        return (
            listed((self.columns[key].name for key in (self.columns if keys is None else keys)), 60) or "none"
        )

    def all_cells(self, key: str, participant: str) -> list[Cell]:
        """A person's cells in a column, at every visit, empty ones included."""
        return [row.cell(key) for row in self.rows.get(participant, ()) if key in row.cells]

    def cells(self, key: str, visits: Visits) -> dict[str, Cell]:
        """A column's cell for each person who has a value at their visit."""
        found = {person: self.cell(key, person, session) for person, session in visits.items()}
        return {person: cell for person, cell in found.items() if cell is not None}

    def cell(self, key: str, participant: str, session: str | None) -> Cell | None:
        """The value in the visit's own row, or else the person's.

        A person's value stands in for a visit's only while no other visit contradicts it: the final diagnosis
        of someone who converted says nothing of their baseline.
        """
        cells = self.all_cells(key, participant)
        own = [cell for cell in cells if cell.row.session and self.is_visit(cell.row, session)]
        general = _agreed([cell for cell in cells if cell.row.session is None])
        at_visit = _agreed(own)
        if at_visit is not None or general is None:
            return at_visit
        others = (cell for cell in cells if cell.row.session and not values.is_missing(cell))
        return general if all(same(general, cell) for cell in others) else None

    def is_visit(self, row: Row, session: str | None) -> bool:
        """Whether a row is of this session. A scan without a session goes with a person's only visit."""
        if session is None:
            return len({other.session for other in self.rows[row.participant] if other.session}) == 1
        return (row.session or "").casefold() == session.casefold()

    def overruled(self, key: str, cells: Mapping[str, Cell]) -> list[str]:
        """Those whose value at their visit is not the one in their own row of a table without visits."""
        return [
            person
            for person, cell in cells.items()
            for other in self.all_cells(key, person)
            if other.row.session is None and not values.is_missing(other) and not same(cell, other)
        ]

    def first_of(self, keys: Sequence[str], visits: Visits) -> dict[str, Cell]:
        """Each person's cell in the first of these columns that has a value for them."""
        found: dict[str, Cell] = {}
        for key in keys:
            if key in self.columns:
                found |= self.cells(key, {person: visits[person] for person in visits if person not in found})
        return found

    def sex(self, participant: str) -> float:
        """1 for male, 0 for female, or NaN. Any visit's row will do, and all must agree."""
        for key in SEX_COLUMNS:
            cells = [cell for cell in self.all_cells(key, participant) if not values.is_missing(cell)]
            known = [cell for cell in cells if not math.isnan(values.sex(cell))]
            for cell in known[1:]:
                if values.sex(cell) != values.sex(known[0]):
                    raise _conflict(known[0], cell)
            if cells:
                return values.sex(known[0]) if known else math.nan
        return math.nan


def read_phenotypes(bids_dir: Path, participants: Collection[str]) -> Phenotypes:
    """Read participants.tsv, phenotype/*.tsv and the sessions tables of these participants."""
    paths = [
        bids_dir / "participants.tsv",
        bids_dir / "sessions.tsv",
        *sorted(bids_dir.glob("phenotype/*.tsv")),
    ]
    paths = list(filter(_is_table, paths))
    tables = [read_table(path, bids_dir) for path in paths]
    inherited = optional_json(bids_dir / "sessions.json")
    for person in sorted(participants):
        path = bids_dir / person / f"{person}_sessions.tsv"
        if _is_table(path):
            tables.append(read_table(path, bids_dir, participant=person, inherited=inherited))
    others = sorted([*bids_dir.glob("participants.*"), *bids_dir.glob("phenotype/*")])
    unread = [p for p in others if p.suffix.lower() in _OTHER_FORMATS and p.with_suffix(".tsv") not in paths]
    return Phenotypes(tables, [path.relative_to(bids_dir).as_posix() for path in unread if _is_table(path)])


def same(one: Cell, other: Cell) -> bool:
    """Whether two cells hold one value, however it is spelt or coded."""
    if one.text == other.text:
        return True
    if one.meaning and other.meaning:
        return fold(one.meaning) == fold(other.meaning)
    if fold(one.text) == fold(other.text) or fold(one.meaning or one.text) == fold(
        other.meaning or other.text
    ):
        return True
    number = values.number(one.text)
    return number is not None and number == values.number(other.text)


def _is_table(path: Path) -> bool:
    return is_there(path) and not path.name.startswith((".", "~$"))


def _agreed(cells: list[Cell]) -> Cell | None:
    """The one value that these cells hold, if any."""
    first = None
    for cell in cells:
        if values.is_missing(cell):
            continue
        if first is None:
            first = cell
        elif not same(first, cell):
            raise _conflict(first, cell)
    return first


def _conflict(one: Cell, other: Cell) -> NeurodxError:
    return NeurodxError(
        f"{one.column.name} of {one.row.participant} is {one.text!r} in {one.place}, but {other.text!r} in "
        f"{other.place}. Correct one, or rename a column if they are different things."
    )
