"""Ids that the scans and the tables do not share."""

import re
from collections.abc import Collection

from bidsapp.dataset.people.phenotypes import Phenotypes, Visits
from bidsapp.errors import listed


def without_scan(phenotypes: Phenotypes, asked: Collection[str], folders: Collection[str]) -> dict[str, str]:
    """Why each of these people has no processed scan. `folders` are the participants that have any data."""
    alike = {_loose(person): person for person in sorted(folders)}
    reasons = {}
    for person in asked:
        tables = dict.fromkeys(row.table.name for row in phenotypes.rows.get(person, ()))
        if person in folders:
            reasons[person] = "it has no processed scan among those selected"
        elif tables:
            reasons[person] = f"it is in {listed(tables)}, but has no folder and no scan"
        else:
            reasons[person] = "it was asked for, but is not in the data set"
        if person not in folders and _loose(person) in alike:
            reasons[person] += f" (ids are text: if it is {alike[_loose(person)]}, write it so)"
    return reasons


def unmatched_warnings(phenotypes: Phenotypes, visits: Visits, folders: Collection[str]) -> list[str]:
    """Rows that belong to nobody, scans that no table knows, and tables that lack a scan's session."""
    warnings = []
    if strangers := sorted(set(phenotypes.rows).difference(folders)):
        alike = {_loose(person): person for person in sorted(folders)}
        near = [f" Ids are text: {p} is not {alike[_loose(p)]}." for p in strangers if _loose(p) in alike]
        warnings.append(
            f"Ids in the tables that match no participant: {listed(strangers)}.{''.join(near[:1])}"
        )
    if unknown := [person for person in visits if person not in phenotypes.rows]:
        warnings.append(f"Participants with a scan, but in no table: {listed(unknown)}.")
    lacking: dict[str, list[str]] = {}
    for person, session in visits.items():
        rows = [row for row in phenotypes.rows.get(person, ()) if row.session]
        matched = {row.table for row in rows if phenotypes.is_visit(row, session)}
        for table in {row.table for row in rows} - matched:
            name = "the sessions tables" if table.name.startswith("sub-") else table.name
            has = listed(sorted(str(row.session) for row in rows if row.table is table), 3)
            lacking.setdefault(name, []).append(f"{person} (scan: {session or 'no session'}; rows: {has})")
    warnings += [
        f"No row in {name} is of the scan's session for {listed(lacking[name], 5)}."
        for name in sorted(lacking)
    ]
    return warnings


def _loose(participant: str) -> str:
    """An id without what spreadsheets and typists lose: leading zeros, letter case and punctuation."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", participant.casefold().removesuffix(".0"))
