"""How two versions of an output file differ, beyond what another processor's rounding explains."""

import csv
import json
import math
import tomllib
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError

_DRAWN = (".html", ".svg", ".png", ".jpg", ".md", ".bib")
"""These only show the numbers of other files."""
_BOOKKEEPING = {"version", "code", "libraries", "fingerprint", "files", "sha256", "datasetlinks"}
_BOOKKEEPING |= {"scanssha256", "tablessha256", "paragraphs"}
_TEXTURE = {"ibsi", "vallieres", "mazda"}
_EDGE_SHARE = 1e-4
"""Of voxels, that may fall on the other side of the edge of the field of view."""
_TEXTURE_SHARE = 0.1
"""Of texture values, that may jump because a voxel fell into the next grey level."""


def difference(a: Path, b: Path, tolerance: float, requantised: bool = False) -> str | None:
    """In words, or None if they agree. If images were `requantised`, a few texture values may jump."""
    try:
        if a.name.endswith(".nii.gz"):
            return _images(a, b, tolerance)
        if a.suffix == ".tsv":
            return _tables(a, b, tolerance, requantised)
        if a.suffix in _DRAWN:
            return None
        read: Any = {".json": json.loads, ".toml": tomllib.loads}.get(a.suffix, str.split)
        one, other = (read(path.read_text(encoding="utf-8")) for path in (a, b))
        return _first_of(list(_fields(one, other, tolerance, "")))
    except (OSError, ValueError, EOFError, zlib.error, csv.Error, ImageFileError) as error:
        return f"cannot be read ({error})"


def _images(a: Path, b: Path, tolerance: float) -> str | None:
    one, other = (nib.Nifti1Image.from_filename(path) for path in (a, b))
    if one.shape != other.shape or not np.allclose(one.affine, other.affine, atol=1e-4):
        return "the grids differ"
    x, y = one.get_fdata(), other.get_fdata()
    both, lost = np.isfinite(x) & np.isfinite(y), np.sum(np.isfinite(x) != np.isfinite(y))
    if lost > min(tolerance, _EDGE_SHARE) * x.size:
        return f"{lost} voxels have a value in only one"
    gaps, top = np.abs(x[both] - y[both]), np.abs([x[both], y[both]]).max(initial=0)
    if count := np.sum(gaps > tolerance * top):
        return f"{count} voxels differ, by up to {gaps.max():.3g} where the largest value is {top:.3g}"
    return None


def _tables(a: Path, b: Path, tolerance: float, requantised: bool) -> str | None:
    found: list[str] = []
    jumps: list[str] = []
    textures = 0
    with a.open(encoding="utf-8", newline="") as first, b.open(encoding="utf-8", newline="") as second:
        rows, others = csv.reader(first, delimiter="\t"), csv.reader(second, delimiter="\t")
        if (header := next(rows, [])) != next(others, []):
            return "the columns differ"
        wide = [bool(_TEXTURE.intersection(column.split("."))) for column in header]
        for line, (row, other) in enumerate(zip_longest(rows, others), 2):
            if row is None or other is None:
                return f"one ends before line {line}"
            long = header[1:2] == ["feature_set"] and not _TEXTURE.isdisjoint(row[1:2])
            for column, in_wide, x, y in zip(header, wide, row, other, strict=True):
                texture = in_wide or (long and column == "value")
                textures += texture
                if not _close(x, y, tolerance, floor=0 if texture else 1):
                    where = f"line {line} ({' '.join(row[:3]) if column == 'value' else row[0]}), {column}"
                    (jumps if texture and requantised else found).append(f"{where}: {x} against {y}")
    return _first_of(found + (jumps if len(jumps) > _TEXTURE_SHARE * textures else []))


def _fields(x: Any, y: Any, tolerance: float, where: str) -> Iterator[str]:
    if isinstance(x, dict) and isinstance(y, dict):
        for key in x | y:
            if key.lower() not in _BOOKKEEPING:
                yield from _fields(x.get(key), y.get(key), tolerance, f"{where}.{key}")
    elif isinstance(x, list) and isinstance(y, list):
        for index, pair in enumerate(zip_longest(x, y)):
            yield from _fields(pair[0], pair[1], tolerance, f"{where}[{index}]")
    elif not _close(x, y, tolerance, floor=1):
        yield f"{where.lstrip('.')}: {x!s:.70} against {y!s:.70}"


def _close(x: Any, y: Any, tolerance: float, floor: float) -> bool:
    """Counts and seeds must be equal. Numbers smaller than `floor` may differ as much as it may."""
    if x == y or (str(x).isdigit() and str(y).isdigit()):
        return x == y
    try:
        return math.isclose(float(x), float(y), rel_tol=tolerance, abs_tol=tolerance * floor)
    except (TypeError, ValueError):
        return False


def _first_of(found: list[str]) -> str | None:
    return found[0] + (f", and {len(found) - 1} more" if found[1:] else "") if found else None
