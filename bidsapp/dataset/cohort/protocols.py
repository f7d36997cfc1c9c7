"""How each person's MRI was acquired. Texture in native voxels measures that too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bidsapp.dataset.outputs.processed import ProcessedScan
from bidsapp.dataset.people.labels import Labels

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 0.01
"""Voxel sizes as near as this differ by a header's rounding."""


def one_protocol(
    scans: Mapping[str, ProcessedScan], labels: Labels, pool: bool
) -> tuple[Labels, pd.DataFrame]:
    """The labels of those with the commonest voxel size and plane, or with `pool` of all.

    Also everyone's `label`, `voxel_mm`, `plane` and `scanner`. The classes have no say in the choice.
    """
    import pandas as pd  # Here, so that the participant level starts without it.

    people, columns = sorted(labels.classes), ["label", "voxel_mm", "plane", "scanner"]
    seen: dict[str, np.ndarray] = {}
    rows = []
    for person in people:
        found = scans[person].acquisition
        size = _voxel_mm(found)
        alike = (name for name, other in seen.items() if np.allclose(size, other, TOLERANCE, 0))
        name = next(alike, " × ".join(f"{mm:.3g}" for mm in size))
        seen.setdefault(name, size)
        rows.append((labels.classes[person], name, found["plane"], found["scanner"]))
    table = pd.DataFrame(rows, people, columns)
    if pool or table.empty:
        return labels, table
    protocols = table["voxel_mm"] + " mm, " + table["plane"]
    commonest = protocols.mode()[0]
    others = {
        person: f"its voxels ({own}) differ from the commonest ({commonest}); --pool-voxel-sizes keeps it"
        for person, own in protocols[protocols != commonest].items()
    }
    classes = {person: label for person, label in labels.classes.items() if person not in others}
    return replace(labels, classes=classes, unlabelled=labels.unlabelled | others), table


def same_protocol(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two scans' `acquisition` is known, and has one plane and one voxel size."""
    known = bool(one and other) and one["plane"] == other["plane"]
    return known and np.allclose(_voxel_mm(one), _voxel_mm(other), TOLERANCE, 0)


def _voxel_mm(acquisition: Mapping[str, Any]) -> np.ndarray:
    return np.array([*acquisition["pixel_mm"], acquisition["slice_mm"]])
