"""A scan's `_features.tsv`: a row for each value of each region."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bidsapp.dataset.files import inert, tsv_line
from bidsapp.errors import DerivativesError

Measured = tuple[str, str, Mapping[str, float]]
"""A region, a feature set, and its values."""
_UPTAKE = ("means", "reference")
COLUMNS = {
    "region": {
        "Description": "An atlas region, the Alzheimer signature, an ROI, a reference, or a hippocampus."
    },
    "feature_set": {
        "Description": "What was measured, and in which image.",
        "Levels": {
            "means": "Uptake in the smoothed and scaled image.",
            "reference": "Uptake in the smoothed image, in the scan's own units.",
            "vallieres": "The Vallieres toolbox's texture features, of the smoothed and scaled image.",
            "ibsi": "The IBSI's intensity and texture features, of the smoothed and scaled image, "
            "or of an MR image's own voxels.",
            "mazda": "The MaZda manual's 2D features, of a square in an MR image's own voxels.",
            "volume": "Millilitres in an MR image. That of the brain is the template's, scaled to the head.",
        },
    },
    "feature": {
        "Description": "mean: the region's mean; brightest_quarter: that of its brightest 25%; "
        "or an IBSI tag; or the Vallieres band-pass ratio, matrix and feature; "
        "or a MaZda name; or ml.",
    },
    "value": {
        "Description": "n/a where it is undefined, or under half of the region is in the field of view, "
        "or a hippocampus is not wholly in it."
    },
}


def table_of(measured: Iterable[Measured]) -> str:
    """The file's text, with the radiomics last. pandas, or csv row by row, would take far longer."""
    ordered = sorted(measured, key=lambda part: part[1] not in _UPTAKE)
    return "\t".join(COLUMNS) + "\n" + "".join(_rows(*part) for part in ordered)


def read_uptake(path: Path) -> dict[str, dict[str, dict[str, float]]]:
    """The `means` and `reference` values of a features table, by region and feature.

    They lead the table, so the radiomics, a hundred times as many rows, are left unread.
    """
    values: dict[str, dict[str, dict[str, float]]] = {name: {} for name in _UPTAKE}
    with reading(path) as lines:
        for region, feature_set, feature, value in csv.reader(lines, delimiter="\t"):
            if feature_set not in values:
                break
            values[feature_set].setdefault(region, {})[feature] = number(value)
    if not values["reference"]:
        raise incomplete(path)
    return values


@contextmanager
def reading(path: Path) -> Iterator[Iterator[str]]:
    """The lines below the header. Whatever cannot be parsed among them is an error that names the file."""
    try:
        with path.open(encoding="utf-8", newline="") as lines:
            next(lines, None)
            yield lines
    except (OSError, ValueError, csv.Error) as error:
        raise incomplete(path, f"cannot be read ({error})") from error


def number(text: str) -> float:
    """A cell of the last column."""
    return math.nan if text == "n/a" else float(text)


def incomplete(path: Path, fault: str = "lacks regions") -> DerivativesError:
    """The error for a damaged table."""
    return DerivativesError(f"{path} {fault}. Delete it, and run the participant level again.")


def _rows(region: str, feature_set: str, values: Mapping[str, float]) -> str:
    """Only the region's name is a user's, and may need quoting."""
    start = tsv_line([inert(region), feature_set, ""])
    return "".join(
        [
            f"{start}{feature}\t{value:.7g}\n" if math.isfinite(value) else f"{start}{feature}\tn/a\n"
            for feature, value in values.items()
        ]
    )
