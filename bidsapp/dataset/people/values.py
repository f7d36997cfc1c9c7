"""What the text of cells means: missing, a number, an age or a sex. Nothing doubtful is guessed."""

import math
import re
from collections.abc import Iterable, Mapping

from bidsapp.dataset.people.tables import Cell, Table, fold

_MISSING = frozenset(
    {"", "n/a", "na", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing", "unknown", ".", "-", "?"}
)
_MEANS_MISSING = re.compile(
    r"(n/a|unknown|missing( (data|value))?|no data|refused|declined|prefer not to (say|answer)"
    r"|not (available|applicable|assessed|administered|collected|done|known|recorded|reported|tested))"
    r"\s*($|[(,;:/.]|or\b)"
)
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# What ADNI, NACC and SPSS users write for a test that was not done.
_USUAL_CODES = frozenset(
    {-1, -4, -9, -88, -99, -888, -999, -9999, 88, 888, 8888, 9999, *range(95, 100), *range(995, 1000)}
)
_UNITS_A_YEAR = {"month": 12.0, "week": 365.25 / 7, "day": 365.25}
_OLDEST_YEARS = 125
_SEXES = {
    **dict.fromkeys(("m", "male", "man", "men"), 1.0),
    **dict.fromkeys(("f", "w", "female", "woman", "women"), 0.0),
    **dict.fromkeys(("o", "other", "x", "u", "diverse", "intersex", "non-binary", "nonbinary"), math.nan),
}


def is_missing(cell: Cell) -> bool:
    """Whether a cell holds no value. The sidecar's Levels can make any text a value, or any code a gap."""
    meaning = cell.meaning
    if meaning is None or cell.text in ("", "n/a"):
        return cell.text.casefold() in _MISSING
    return bool(_MEANS_MISSING.match(fold(meaning)))


def spellings(cells: Mapping[str, Cell]) -> dict[str, str]:
    """One spelling for each category, by sorted key. Capitals win, whatever the order of the rows."""
    chosen: dict[str, str] = {}
    for text in sorted({" ".join(cell.text.split()) for cell in cells.values()}):
        folded = fold(text)
        chosen.setdefault(folded, folded if folded.isdigit() else text)
    return {key: chosen[fold(cells[key].text)] for key in sorted(cells)}


def number(text: str) -> float | None:
    """The number that a text spells, with a decimal point or comma."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def mostly_numbers(cells: Mapping[str, Cell]) -> bool:
    """Whether at least half of a column's cells are numbers."""
    return 2 * sum(number(cell.text) is not None for cell in cells.values()) >= len(cells)


def plain_number(cell: Cell) -> float:
    """The number in a cell that must hold one."""
    value = number(cell.text)
    if value is None:
        raise cell.error("which is not a number. Write a plain number, or n/a where there is none.")
    return value


def numbers(cells: Mapping[str, Cell], usual: Iterable[float] = ()) -> dict[str, float]:
    """A column's cells as numbers, under the same keys, each judged beside the others and the `usual`."""
    values = {key: plain_number(cell) for key, cell in cells.items()}
    _refuse_thousands(cells)
    _refuse_codes(cells, values, usual)
    return values


def ages(cells: Mapping[str, Cell]) -> dict[str, float]:
    """Ages in years. `89+` and `>89`, which hide the oldest people's ages, are 89; DICOM's `071Y` is 71."""
    capped = {
        key: cell._replace(text=re.sub(r"^(?:>=?|≥)\s*(?=\d)|(?<=\d)\s*(?:\+|[Yy])$", "", cell.text))
        for key, cell in cells.items()
    }
    years = {}
    for key, value in numbers(capped).items():
        in_years = cells[key].text.endswith(("Y", "y"))
        unit = "" if in_years else fold(str(cells[key].column.sidecar.get("Units", ""))).removesuffix("s")
        years[key] = value / _UNITS_A_YEAR.get(unit, 1.0)
        if not 0 < years[key] <= _OLDEST_YEARS:
            raise cells[key].error("which is no age in years. Correct it, or give Units in the JSON sidecar.")
    return years


def sex(cell: Cell) -> float:
    """1 for male, 0 for female and NaN for any other. Studies differ in their codes, so those need Levels."""
    for word in (*re.findall(r"[\w-]+", fold(cell.meaning or ""))[:1], fold(cell.text)):
        if word in _SEXES:
            return _SEXES[word]
    raise cell.error(
        "which is not a known sex. Write male, female, other or n/a, or explain the codes in the sidecar: "
        f'{{"{cell.column.name}": {{"Levels": {{"CODE": "male", "OTHER CODE": "female"}}}}}}.'
    )


def _refuse_thousands(cells: Mapping[str, Cell]) -> None:
    """Read 1,234 or 1.234 as a decimal only with the mark that its column, or else its table, uses."""
    doubtful = [cell for cell in cells.values() if _MAYBE_THOUSANDS.fullmatch(cell.text)]
    if not doubtful:
        return
    of_column = _decimal_marks(cell.text for cell in cells.values())
    of_table: dict[Table, set[str]] = {}
    for cell in doubtful:
        table = cell.row.table
        if not of_column and table not in of_table:
            marks = _decimal_marks(text for row in table.rows for text in row.cells.values())
            # Spreadsheets separate cells by semicolons where the comma is the decimal mark.
            of_table[table] = marks or {"," if table.delimiter == ";" else "."}
        if (of_column or of_table[table]) != {cell.text[-4]}:
            raise cell.error("which may be a decimal or thousands. Use decimal points, and no other marks.")


def _decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks of those numbers that can only be decimals."""
    return {
        mark
        for text in texts
        for mark in ".,"
        if mark in text and _NUMBER.fullmatch(text) and not _MAYBE_THOUSANDS.fullmatch(text)
    }


def _refuse_codes(cells: Mapping[str, Cell], values: Mapping[str, float], usual: Iterable[float]) -> None:
    """Stop at a value outside the sidecar's range or, without one, at a usual code far from all the rest."""
    rest = [*usual, *(value for value in values.values() if value not in _USUAL_CODES)] or [math.nan]
    low, high = min(rest), max(rest)
    for key, value in values.items():
        cell = cells[key]
        least, most = _limit(cell, "Minimum", -math.inf), _limit(cell, "Maximum", math.inf)
        if not least <= value <= most:
            raise cell.error(
                "outside the Minimum and Maximum of its JSON sidecar. Write n/a if it is missing."
            )
        if value not in _USUAL_CODES or _is_level(cell):
            continue
        too_low = value < 0 and least == -math.inf and (low >= 0 or value < 2 * low - high)
        too_high = value > 0 and most == math.inf and value > max(2 * high, 2 * high - low)
        if too_low or too_high:
            raise cell.error(
                f"which looks like a code for a missing value: the others run from {low:g} to {high:g}. "
                f'Write n/a, or give the column "Levels": {{"{value:g}": "missing"}} in the JSON sidecar. '
                'If it is a real value, give the column\'s "Minimum" and "Maximum" there.'
            )


def _is_level(cell: Cell) -> bool:
    """Whether Levels list this among real values. Alone, "95: physical problem" says why there is none."""
    return cell.meaning is not None and any(number(code) not in _USUAL_CODES for code in cell.column.levels)


def _limit(cell: Cell, name: str, default: float) -> float:
    limit = cell.column.sidecar.get(name)
    return limit if isinstance(limit, int | float) else default
