"""One table of people, read as text. Every cell remembers where it stands, so that errors can say so."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bidsapp.dataset.files import optional_json
from bidsapp.errors import NeurodxError, listed

ID_COLUMNS = ("participant_id", "participant", "subject_id", "subject")
SESSION_COLUMNS = ("session_id", "session", "visit_id", "visit", "viscode")


@dataclass(frozen=True, eq=False)
class Column:
    """A header as the table spells it, and its entry in the JSON sidecar."""

    name: str
    sidecar: dict[str, Any]
    levels: dict[str, str]
    """What each code means, by `fold(code)`."""


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by `column_key`, without those that identify a row. `name` is the path within the data set."""

    name: str
    columns: dict[str, Column]
    delimiter: str = "\t"
    rows: list["Row"] = field(default_factory=list, repr=False)


class Row(NamedTuple):
    """One person, or one visit where `session` is given."""

    table: Table
    line: int
    participant: str
    session: str | None
    cells: dict[str, str]

    def cell(self, key: str) -> "Cell":
        """The cell in one of the table's columns."""
        return Cell(self.cells[key], self.table.columns[key], self)


class Cell(NamedTuple):
    """Text, and where it came from."""

    text: str
    column: Column
    row: Row

    @property
    def meaning(self) -> str | None:
        """What the sidecar's Levels say of this text."""
        return self.column.levels.get(fold(self.text)) if self.column.levels else None

    @property
    def place(self) -> str:
        """The file and line."""
        return f"{self.row.table.name}, line {self.row.line}"

    def error(self, cause: str) -> NeurodxError:
        """An error that points at this cell."""
        return NeurodxError(f"{self.place}: {self.column.name} is {self.text!r}, {cause}")


def fold(text: str) -> str:
    """The form in which values are compared. pandas saves the code 1 as 1.0 once a column has a gap.

    >>> fold("Early  MCI"), fold("1.0")
    ('early mci', '1')
    """
    folded = " ".join(text.casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded) if folded.endswith("0") else folded


@cache
def column_key(name: str) -> str:
    """The form in which headers are compared."""
    return "_".join(clean(name).casefold().split())


def clean(text: str) -> str:
    r"""Text without the differences that nobody can see.

    >>> clean("AD \0"), clean("\N{MINUS SIGN}4")
    ('AD', '-4')
    """
    if not text.isascii():
        visible = (letter for letter in text if unicodedata.category(letter) != "Cf")
        text = unicodedata.normalize("NFC", "".join(visible)).replace("\N{MINUS SIGN}", "-")
    return text.rstrip("\0").strip()


def with_prefix(prefix: str, label: str) -> str:
    """A BIDS label with its prefix. The label itself stays text: 7 is not 007."""
    return prefix + (label[len(prefix) :] if label.lower().startswith(prefix) else label)


def read_table(
    path: Path, root: Path, *, participant: str | None = None, inherited: dict[str, Any] | None = None
) -> Table:
    """Read a table and its sidecar. A sessions table comes with its `participant`."""
    name = path.relative_to(root).as_posix()
    lines = io.StringIO(_read_text(path)).readlines()
    start, delimiter = _find_header(lines, name, SESSION_COLUMNS if participant else ID_COLUMNS)
    records = _records(lines, name, start, delimiter)
    _, header = next(records)
    keys = [column_key(title) for title in header]
    if twice := [key for key, count in Counter(keys).items() if key and count > 1]:
        raise NeurodxError(f"{name} has more than one column named {listed(twice)}. Rename or remove one.")
    id_key = next((key for key in ID_COLUMNS if key in keys), "")
    session_key = next((key for key in SESSION_COLUMNS if key in keys), "")
    entries = [*(inherited or {}).items(), *optional_json(path.with_suffix(".json")).items()]
    sidecar = {column_key(title): entry for title, entry in entries if isinstance(entry, dict)}
    columns = {
        key: _column(title, sidecar.get(key, {}), name)
        for key, title in zip(keys, header, strict=True)
        if key not in ("", id_key, session_key)
    }
    table = Table(name, columns, delimiter)
    for line, record in records:
        cells = {key: text for key, text in zip(keys, record, strict=True) if key}
        person, session = _label("sub-", cells.pop(id_key, "")), _label("ses-", cells.pop(session_key, ""))
        if participant and person not in (None, participant):
            raise NeurodxError(f"{name}, line {line}: the row is of {person}, the folder of {participant}.")
        owner = person or participant
        if owner is None or (participant and session is None):
            raise NeurodxError(f"{name}, line {line}: the row has no {session_key if owner else id_key}.")
        table.rows.append(Row(table, line, owner, session, cells))
    _refuse_duplicates(table)
    return table


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise NeurodxError(f"{path} is not UTF-8 text. Save it as tab-separated text in UTF-8.") from error
    except OSError as error:
        raise NeurodxError(f"{path} cannot be read: {error.strerror}.") from error


def _records(lines: list[str], name: str, start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The header, then each row that holds anything, with their line numbers and all of one width."""
    try:
        reader = csv.reader(lines[start:], delimiter=delimiter)
        header = [clean(title) for title in next(reader)]
        while not header[-1]:
            header.pop()
        yield start + 1, header
        width, line = len(header), start + reader.line_num + 1
        for raw in reader:
            record = [clean(cell) for cell in raw]
            last_line = start + reader.line_num
            if last_line > line and any("\n" in c and c.count(delimiter) >= width - 1 for c in raw):
                raise NeurodxError(f'{name}, line {line}: a quotation mark (") is opened and not closed.')
            if any(record) and record[:width] != header:
                # Padding a short row would be a guess: a cell lost from its middle shifts all the others.
                if len(record) < width or any(record[width:]):
                    raise NeurodxError(
                        f"{name}, line {line}: the row has {len(record)} cells and the header {width}. "
                        "Give each row one cell a column, with n/a where a value is missing."
                    )
                yield line, record[:width]
            line = last_line + 1
    except csv.Error as error:
        raise NeurodxError(
            f"{name} is not a table ({error}). Look for an unclosed quotation mark."
        ) from error


def _find_header(lines: list[str], name: str, id_columns: tuple[str, ...]) -> tuple[int, str]:
    """The first line with an id column, which passes over title rows, and the delimiter that reveals it."""
    for wanted in (id_columns[:1], id_columns[1:]):
        for index, line in enumerate(lines[:50]):
            for delimiter in "\t;,":
                if any(
                    column_key(title) in wanted
                    for title in next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
                ):
                    return index, delimiter
    found = f"its first line is {lines[0].strip()[:80]!r}" if lines else "it is empty"
    raise NeurodxError(
        f"{name} needs a tab-separated UTF-8 header with a {id_columns[0]} column, but {found}."
    )


def _column(title: str, entry: dict[str, Any], name: str) -> Column:
    levels = entry.get("Levels") or {}
    if not isinstance(levels, dict):
        raise NeurodxError(f'The sidecar of {name}: Levels of {title} must be like {{"code": "meaning"}}.')
    meanings = {
        fold(clean(code)): str((meaning.get("Description") if isinstance(meaning, dict) else meaning) or "")
        for code, meaning in levels.items()
    }
    return Column(title, entry, meanings)


def _label(prefix: str, text: str) -> str | None:
    return None if text.lower() in ("", "n/a") else with_prefix(prefix, text)


def _refuse_duplicates(table: Table) -> None:
    rows: dict[tuple[str, str], list[Row]] = {}
    for row in table.rows:
        rows.setdefault((row.participant, (row.session or "").casefold()), []).append(row)
    repeated = [
        f"{' '.join(visit).strip()} (lines {listed(str(row.line) for row in same)})"
        for visit, same in sorted(rows.items())
        if len(same) > 1
    ]
    if repeated:
        raise NeurodxError(
            f"{table.name} has more than one row for {listed(repeated)}. "
            "Keep one row a person, or one a visit with a session_id column."
        )
