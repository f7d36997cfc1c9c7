"""The order of a person's sessions."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime

from bidsapp.dataset.people import values
from bidsapp.dataset.people.phenotypes import AGE_COLUMNS, DATE_COLUMNS, Phenotypes
from bidsapp.dataset.people.tables import Cell
from bidsapp.errors import NeurodxError, listed

SAME_VISIT_DAYS = 183
_UNITS = ("days", "day", "weeks", "week", "months", "month", "years", "year")
_ELAPSED_COLUMNS = {
    pattern.format(unit): unit
    for pattern in ("{}_from_baseline", "{}_since_baseline", "{}_bl", "visit_{}", "{}")
    for unit in _UNITS
}
_OPENING_RANKS = {
    **dict.fromkeys(("sc", "scr", "screen", "screening"), 0),
    **dict.fromkeys(("bl", "base", "baseline", "init", "initial", "first", "pre", "test"), 1),
}
_DAYS = {
    **dict.fromkeys(("d", "day", "days"), 1.0),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7.0),
    **dict.fromkeys(("m", "mo", "month", "months"), 365.25 / 12),
    **dict.fromkeys(("y", "yr", "year", "years"), 365.25),
}


def earliest_session(phenotypes: Phenotypes, participant: str, sessions: Collection[str]) -> tuple[str, str]:
    """A person's first session, and what told: a column of dates or ages, or else the names."""
    candidates = sorted(sessions)
    for key in (*DATE_COLUMNS, *_ELAPSED_COLUMNS, *AGE_COLUMNS):
        if not (times := _times(phenotypes, key, participant, candidates)):
            continue
        candidates = [name for name in candidates if times[name] == min(times.values())]
        if len(candidates) == 1:
            return candidates[0], phenotypes.columns[key].name
    first, *later = sorted(candidates, key=_place)
    rank, pattern, _ = _place(first)
    if rank == 2 and any(_place(name)[1] != pattern for name in later):
        raise NeurodxError(
            f"The session names of {participant} ({listed(candidates)}) do not tell which came first. "
            f"Add an acq_time column to {participant}_sessions.tsv, or choose with --session-label."
        )
    return first, "their names"


def days_between(phenotypes: Phenotypes, participant: str, first: str, second: str) -> float | None:
    """By dates or elapsed times, else by names like bl and m12, else by ages that differ."""
    found = years_between(phenotypes, participant, first, second)
    return None if found is None else round(found[0] * _DAYS["year"], 6)


def is_late(phenotypes: Phenotypes, participant: str, own: str | None, other: str | None) -> bool:
    """Whether the other session may be so long after this one that a scan of it shows the outcome."""
    own, other = own or "", other or ""
    if own == other:
        return False
    if (days := days_between(phenotypes, participant, own, other)) is not None:
        return days > SAME_VISIT_DAYS
    try:
        return earliest_session(phenotypes, participant, (own, other))[0] == own
    except NeurodxError:  # names such as ses-pet and ses-mri tell of one visit, not of two
        return False


def years_between(
    phenotypes: Phenotypes, participant: str, first: str, second: str
) -> tuple[float, float] | None:
    """As `days_between`, and by how much that may be wrong: a year, if ages in whole years told it."""
    sessions, year = (first, second), _DAYS["year"]
    columns = [_times(phenotypes, key, participant, sessions) for key in (*DATE_COLUMNS, *_ELAPSED_COLUMNS)]
    for times in (*columns, _named_times(sessions)):
        if times and times[first] != times[second]:
            return (times[second] - times[first]) / year, 0.0
    for key in AGE_COLUMNS:
        if (ages := _times(phenotypes, key, participant, sessions)) and ages[first] != ages[second]:
            whole = not any(age % year for age in ages.values())
            return (ages[second] - ages[first]) / year, float(whole)
    # One date on both rows is of two visits in a day, or else is the person's and was copied to every row.
    return (0.0, math.inf) if any(columns) else None


def _named_times(sessions: Collection[str]) -> dict[str, float]:
    """Days by names that are all like `bl` and `m12`, or all dates like `20190331`."""
    places = {name: _place(name) for name in sessions}
    if all(rank < 2 for rank, _, _ in places.values()):
        return {name: rank for name, (rank, _, _) in places.items()}
    if all(rank < 2 or kind == "elapsed time" for rank, kind, _ in places.values()):
        return {name: place[0] if rank == 2 else 0 for name, (rank, _, place) in places.items()}
    if all(re.fullmatch(r"ses-(19|20)[0-9]{6}", name) for name in sessions):
        with suppress(ValueError):
            return {name: date.fromisoformat(name[4:]).toordinal() for name in sessions}
    return {}


def natural_key(text: str) -> tuple[str | int, ...]:
    """Sorts run-2 before run-10."""
    return tuple(int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text)))


def _place(session: str) -> tuple[int, str, tuple[float, ...]]:
    """Screening (0), baseline (1) or other (2); the name's pattern; and its place within that pattern."""
    name = session.removeprefix("ses-").casefold()
    numbers = tuple(float(digits) for digits in re.findall(r"[0-9]+", name))
    word = re.sub(r"[0-9]+", "", name)
    if word in _OPENING_RANKS:
        return _OPENING_RANKS[word], word, numbers
    if word in _DAYS and len(numbers) == 1:
        return 2, "elapsed time", (numbers[0] * _DAYS[word],)
    if re.fullmatch(r"[0-9]*[a-z]?", name):
        return 2, "number and letter" if numbers else "letter", (*numbers, *map(ord, word))
    return 2, re.sub(r"[0-9]+", "#", name), numbers


def _times(phenotypes: Phenotypes, key: str, participant: str, sessions: Collection[str]) -> dict[str, float]:
    """Each session's time in days, by one column; nothing unless that has them all."""
    if key not in phenotypes.columns:
        return {}
    dated = [c for c in phenotypes.all_cells(key, participant) if c.row.session and not values.is_missing(c)]
    cells = {name: cell for name in sessions for cell in dated if phenotypes.is_visit(cell.row, name)}
    if len(cells) < len(sessions):
        return {}
    if key in DATE_COLUMNS:
        return {name: _seconds(cell) / 86400 for name, cell in cells.items()}
    if key in AGE_COLUMNS:
        return {name: age * _DAYS["year"] for name, age in values.ages(cells).items()}
    # A bare "month" or "year" may be the calendar's, which has no zero.
    if not key.endswith(("_baseline", "_bl")) and all(values.number(cell.text) != 0 for cell in dated):
        return {}
    return {name: values.plain_number(cell) * _DAYS[_ELAPSED_COLUMNS[key]] for name, cell in cells.items()}


def _seconds(cell: Cell) -> float:
    try:
        moment = datetime.fromisoformat(cell.text)
    except ValueError:
        raise cell.error("which is not a date like 2019-03-31 or 2019-03-31T14:05:00.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
