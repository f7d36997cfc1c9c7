"""The column that holds the diagnosis, and each person's class in it."""

from collections.abc import Collection
from dataclasses import dataclass

from bidsapp.dataset.people.phenotypes import Phenotypes, Visits, same
from bidsapp.dataset.people.tables import Cell, column_key, fold
from bidsapp.dataset.people.values import is_missing, spellings
from bidsapp.errors import ExitCode, NeurodxError, listed

LABEL_COLUMNS = ("diagnosis", "group", "dx")


@dataclass(frozen=True)
class Labels:
    """The classes of the people who have one, and why the others have none."""

    column: str
    classes: dict[str, str]
    meanings: dict[str, str]
    """The sidecar's description of each class that has one."""
    unlabelled: dict[str, str]
    warnings: tuple[str, ...]


def read_labels(
    phenotypes: Phenotypes, visits: Visits, column: str | None, contrasts: Collection[str]
) -> Labels:
    """Each person's class at their visit. Text such as `NA` is a class where --contrast names it."""
    key = _label_key(phenotypes, visits, column)
    name = phenotypes.columns[key].name
    cells = phenotypes.cells(key, visits)
    blanks = {
        person: _blank(phenotypes, key, person, visits[person]) for person in visits if person not in cells
    }
    written = {person: cell for person, cell in blanks.items() if cell and fold(cell.text) not in ("", "n/a")}
    named = {fold(side) for contrast in contrasts for side in contrast.split(":")}
    cells |= {person: cell for person, cell in written.items() if fold(cell.text) in named}
    classes = spellings(cells)

    warnings = []
    if lost := [
        cell.text for person, cell in written.items() if person not in cells and cell.meaning is None
    ]:
        warnings.append(
            f"{name} is {listed(map(repr, sorted(set(lost))))} for {len(lost)} of the people, "
            "and was read as missing. If it is a class, name it in --contrast or in the sidecar's Levels."
        )
    if changed := sorted(set(phenotypes.overruled(key, cells))):
        warnings.append(
            f"{name} at the scan's visit differs from the person's overall {name} for {listed(changed)}. "
            "The visit's was used."
        )
    unlabelled = {
        person: _why_unlabelled(phenotypes, key, person, visits[person], written.get(person))
        for person in visits
        if person not in cells
    }
    return Labels(name, classes, _meanings(cells, classes), unlabelled, tuple(warnings))


def _label_key(phenotypes: Phenotypes, visits: Visits, column: str | None) -> str:
    if not phenotypes.tables:
        raise NeurodxError(
            "The BIDS folder has no participants.tsv. The group level needs one, with the columns "
            f"participant_id and diagnosis.{phenotypes.unread}",
            ExitCode.MISSING_INPUT,
        )
    wanted = LABEL_COLUMNS if column is None else (column_key(column),)
    keys = [key for key in wanted if key in phenotypes.columns]
    if not keys:
        raise NeurodxError(
            f"No table has a column named {column or 'diagnosis, group or dx'}. The columns are: "
            f"{phenotypes.names()}. Name the one that holds the diagnosis with --label-column NAME."
            f"{phenotypes.unread}",
            ExitCode.USAGE,
        )
    first, *others = (phenotypes.cells(key, visits) for key in keys)
    if not all(p in first and same(first[p], cell) for other in others for p, cell in other.items()):
        raise NeurodxError(
            f"The columns {phenotypes.names(keys)} differ, and each could hold the diagnosis. "
            f"Choose one, for example with --label-column {phenotypes.columns[keys[0]].name}.",
            ExitCode.USAGE,
        )
    return keys[0]


def _blank(phenotypes: Phenotypes, key: str, person: str, session: str | None) -> Cell | None:
    """The cell that was read as missing: the visit's own before the person's."""
    cells = phenotypes.all_cells(key, person)
    own = [cell for cell in cells if cell.row.session and phenotypes.is_visit(cell.row, session)]
    general = [cell for cell in cells if cell.row.session is None]
    return next((cell for cell in own or general if is_missing(cell)), None)


def _meanings(cells: dict[str, Cell], classes: dict[str, str]) -> dict[str, str]:
    """What each class means. Two sidecars that give one code different meanings would mix two classes."""
    explained: dict[str, Cell] = {}
    for person, label in classes.items():
        cell = cells[person]
        first = explained.setdefault(label, cell) if cell.meaning else cell
        is_code = label.isdigit() or len(label) == 1
        if is_code and fold(first.meaning or "") != fold(cell.meaning or ""):
            raise cell.error(f"which means {cell.meaning!r} there but {first.meaning!r} in {first.place}.")
    return {label: cell.meaning or "" for label, cell in explained.items()}


def _why_unlabelled(
    phenotypes: Phenotypes, key: str, person: str, session: str | None, blank: Cell | None
) -> str:
    name = phenotypes.columns[key].name
    if blank is not None:
        return f"its {name} is {blank.text!r} ({blank.row.table.name}), which was read as missing"
    cells = phenotypes.all_cells(key, person)
    if not cells:
        return f"it has a scan, but no row with a {name} in the tables"
    if elsewhere := sorted({cell.row.session for cell in cells if cell.row.session and not is_missing(cell)}):
        scan = f"the scan's session, {session}" if session else "a scan without a session"
        return f"it has a {name} for {listed(elsewhere)}, but none for {scan}"
    return f"its {name} is missing"
