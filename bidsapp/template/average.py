"""A study template: the mean of normalised scans, laid on the bundled target so that the masks still fit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bidsapp.imaging.normalise import normalise
from bidsapp.imaging.transform import mean_distance_mm
from bidsapp.imaging.volume import Volume
from bidsapp.template import bundled, space


@dataclass(frozen=True, eq=False)
class StudyTemplate:
    """A registration target whose mean over the brain is about 1."""

    volume: Volume
    drift_mm: float
    """How far the plain mean had to be moved, on average over the brain."""
    uncovered: float
    """The share of the brain that no scan covers."""


def study_template(scans: Iterable[Volume], kind: str) -> StudyTemplate:
    """From scans on the template's grid, and the `kind` of target that they resemble.

    Whatever error the scans' registrations share is in their mean, and a second pass would add its own to it.
    """
    target, brain = bundled.target(kind), bundled.mask("brain")
    typical = target.data / target.data[brain].mean()
    total, count = np.zeros(space.SHAPE), np.zeros(space.SHAPE, np.int32)
    for scan in scans:
        present = np.isfinite(scan.data)
        seen = present & brain
        # Against the same voxels of the target, so that a cropped scan weighs as much as a whole one.
        level = float(scan.data[seen].sum(dtype=np.float64) / typical[seen].sum())
        np.add(total, scan.data / level, out=total, where=present)
        count += present
    mean = np.where(count > 0, total / np.maximum(count, 1), typical).astype(np.float32)

    fit = normalise(Volume(mean, space.AFFINE), target, brain, registration="affine")
    moved = fit.images["affine"].data
    return StudyTemplate(
        Volume(np.where(np.isnan(moved), mean, moved), space.AFFINE),
        mean_distance_mm(fit.found @ space.AFFINE, space.AFFINE, np.argwhere(brain).T),
        float((count[brain] == 0).mean()),
    )
