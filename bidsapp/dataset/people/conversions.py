"""Converters and stable people, from the diagnoses at their visits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from bidsapp.dataset.people.contrasts import is_control
from bidsapp.dataset.people.labels import Labels, read_labels
from bidsapp.dataset.people.phenotypes import Phenotypes, Visits
from bidsapp.dataset.people.tables import Cell, column_key, fold
from bidsapp.dataset.people.values import is_missing
from bidsapp.dataset.people.visits import earliest_session, years_between
from bidsapp.errors import ExitCode, NeurodxError, listed
from bidsapp.settings import GroupSettings

CONVERTER, STABLE = "converter", "stable"
CONTRAST = f"{CONVERTER}:{STABLE}"
USUAL = ("MCI:AD", "MCI:dementia")


class Visit(NamedTuple):
    """A diagnosis, `years` after the scan, give or take `doubt`. It is `other` unless it is `start`, `end`
    (the two sides of a conversion) or `normal`."""

    years: float
    doubt: float
    kind: str
    diagnosis: str


@dataclass(frozen=True)
class Rule:
    """Conversion within `years`. A visit up to `window` years to either side of that counts as on time."""

    years: float
    window: float

    def judge(self, visits: Sequence[Visit]) -> str:
        """`converter`, `stable`, or why the person is neither. The visits are in order, the scan's included.

        >>> visits = [Visit(0, 0, "start", "MCI"), Visit(3.1, 0, "end", "AD")]
        >>> Rule(3, 0.25).judge(visits)
        'converter'
        """
        free = [visit for visit in visits if visit.kind != "end"]
        onset = next((visit for visit in visits if visit.kind == "end"), None)
        if onset and onset.years < 0:
            return f"it had {onset.diagnosis} before its scan"
        last = [v for v in free if visits.index(v) < visits.index(onset)][-1] if onset else free[-1]
        if onset and onset.years + onset.doubt <= self.years + self.window and last.years < self.years:
            later = next((visit for visit in visits[visits.index(onset) :] if visit.kind != "end"), None)
            return f"its {_at(onset)} was revised to {_at(later)}" if later else CONVERTER
        if last.years - last.doubt >= self.years - self.window:
            at_limit = next(visit for visit in free if visit.years >= min(self.years, last.years))
            return f"it had {_at(at_limit)}, which is neither outcome" if at_limit.kind == "other" else STABLE
        rough = " (ages in whole years are too rough to tell)" if (onset or last).doubt else ""
        if onset:
            return f"it had {_at(last)} and {_at(onset)}, and may have converted in time or not{rough}"
        return f"it was followed for {last.years:.1f} years of the {self.years:g} needed{rough}"


@dataclass(frozen=True, eq=False)
class Conversions:
    """The course of everyone who could convert, whether or not they were followed for long enough."""

    rule: Rule
    starts: tuple[str, ...]
    ends: tuple[str, ...]
    courses: pd.DataFrame
    """`outcome`, `converted_years`, `followed_years` and `last_diagnosis`."""


def read_classes(
    phenotypes: Phenotypes, visits: Visits, settings: GroupSettings
) -> tuple[Visits, Labels, Conversions | None]:
    """Each person's visit and class: the diagnosis there or, with --converted-within, what became of it."""
    if settings.converted_within is None:
        if settings.conversion:
            raise NeurodxError("--conversion needs --converted-within YEARS.", ExitCode.USAGE)
        return visits, read_labels(phenotypes, visits, settings.label_column, settings.contrast), None
    rule = Rule(settings.converted_within, min(settings.visit_window / 12, settings.converted_within / 2))
    visits, warnings = _baseline_visits(phenotypes, visits)
    labels = read_labels(phenotypes, visits, settings.label_column, settings.contrast)
    labels = replace(labels, warnings=(*labels.warnings, *warnings))
    return visits, *_read_conversions(phenotypes, visits, labels, rule, settings.conversion)


def _baseline_visits(phenotypes: Phenotypes, visits: Visits) -> tuple[dict[str, str | None], list[str]]:
    """A scan that names no session goes with the person's first visit, and gets a warning."""
    assumed = {}
    for person, session in visits.items():
        sessions = {row.session for row in phenotypes.rows.get(person, ()) if row.session}
        if session is None and sessions:
            assumed[person] = earliest_session(phenotypes, person, sessions)[0]
    warning = (
        f"The scans of {listed(assumed, 3)} name no session, and were taken to be of the first visit "
        f"({listed(sorted(set(assumed.values())), 3)}). A later scan may show the outcome to be predicted."
    )
    return {**visits, **assumed}, [warning] if assumed else []


def _read_conversions(
    phenotypes: Phenotypes, visits: Visits, labels: Labels, rule: Rule, requested: Sequence[str]
) -> tuple[Labels, Conversions]:
    """The labels, with `converter` or `stable` for those who could convert. Other classes stay."""
    key = column_key(labels.column)
    if not any(cell.row.session for person in visits for cell in phenotypes.all_cells(key, person)):
        raise NeurodxError(
            f"--converted-within needs {labels.column} by visit: in the sessions tables, "
            "or in a table of phenotype/ that has a session_id column.",
            ExitCode.USAGE,
        )
    cells = [cell for person in visits for cell in phenotypes.all_cells(key, person) if not is_missing(cell)]
    kinds, starts, ends = _kinds(cells, requested, labels.column)
    classes, unlabelled, courses = dict(labels.classes), dict(labels.unlabelled), {}
    for person, session in visits.items():
        own = [cell for cell in phenotypes.all_cells(key, person) if not is_missing(cell)]
        # The person's own diagnosis stands in even if later ones differ, or only converters would be lost.
        baseline = classes.get(person) or next((cell.text for cell in own if not cell.row.session), "")
        if kinds.get(fold(baseline)) != "start":
            continue
        timed, untimed = _history(phenotypes, key, person, session, kinds)
        history = sorted([Visit(0, 0, "start", baseline), *timed], key=lambda visit: visit.years)
        outcome = rule.judge(history)
        if untimed and (outcome not in (CONVERTER, STABLE) or set(untimed.values()) != {"start"}):
            outcome = (
                f"the time from its scan to {listed(untimed, 3)} is not known; "
                "give each visit an acq_time or months_from_baseline"
            )
        classes.pop(person, None)
        unlabelled.pop(person, None)
        (classes if outcome in (CONVERTER, STABLE) else unlabelled)[person] = outcome
        onset = next((visit.years for visit in history if visit.kind == "end"), None)
        courses[person] = (outcome, onset, history[-1].years, history[-1].diagnosis)
    columns = ["outcome", "converted_years", "followed_years", "last_diagnosis"]
    frame = pd.DataFrame([*courses.values()], [*courses], columns).astype(dict.fromkeys(columns[1:3], float))
    derived = replace(labels, classes=dict(sorted(classes.items())), unlabelled=unlabelled)
    return derived, Conversions(rule, starts, ends, frame)


def _kinds(
    cells: Sequence[Cell], requested: Sequence[str], column: str
) -> tuple[dict[str, str], tuple[str, ...], tuple[str, ...]]:
    """The kind of each diagnosis by its folded text, and the spellings of the two sides."""
    found = {fold(cell.text): cell for cell in sorted(cells, key=lambda cell: cell.text, reverse=True)}
    names = {text: {text, fold(cell.meaning or text)} for text, cell in found.items()}
    pairs = [tuple(map(fold, text.partition(":")[::2])) for text in requested or USUAL]
    starts, ends = ({text for text in names if names[text] & set(side)} for side in zip(*pairs, strict=True))
    unknown = {name for pair in pairs for name in pair}.difference(*names.values())
    holds = f"{column} holds: {listed(sorted(cell.text for cell in found.values()))}."
    if not starts or not ends or starts & ends or (requested and unknown):
        raise NeurodxError(
            f"--conversion {' '.join(requested or USUAL)} must name two of the diagnoses, as FROM:TO. "
            f"{holds}",
            ExitCode.USAGE,
        )
    if {CONVERTER, STABLE} & set(found):
        raise NeurodxError(f"--converted-within makes the classes {CONVERTER} and {STABLE}, but {holds}")
    kinds = {text: "normal" if any(map(is_control, names[text])) else "other" for text in found}
    kinds |= dict.fromkeys(starts, "start") | dict.fromkeys(ends, "end")
    start_names, end_names = (tuple(found[text].text for text in sorted(side)) for side in (starts, ends))
    return kinds, start_names, end_names


def _history(
    phenotypes: Phenotypes, key: str, person: str, scanned: str | None, kinds: Mapping[str, str]
) -> tuple[list[Visit], dict[str, str]]:
    """The person's other visits that have a diagnosis, and the kind at each whose time is not known."""
    diagnosed = (cell.row for cell in phenotypes.all_cells(key, person) if not is_missing(cell))
    sessions = {
        row.session.casefold(): row.session
        for row in diagnosed
        if row.session and not phenotypes.is_visit(row, scanned)
    }
    timed, untimed = [], {}
    for session in sorted(sessions.values()):
        text = phenotypes.cells(key, {person: session})[person].text
        elapsed = years_between(phenotypes, person, scanned, session) if scanned else None
        if elapsed and math.isfinite(elapsed[1]):
            timed.append(Visit(*elapsed, kinds[fold(text)], text))
        else:
            untimed[session] = kinds[fold(text)]
    return timed, untimed


def _at(visit: Visit) -> str:
    return f"{visit.diagnosis} at {visit.years:.1f} years"
