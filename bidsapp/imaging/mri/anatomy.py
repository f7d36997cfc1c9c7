"""The template's anatomy, and the registration targets that are made from it."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bidsapp.imaging.register.model import TargetModel, blur, thinned
from bidsapp.imaging.resample import regrid
from bidsapp.imaging.volume import Volume

# Typical brightness of grey matter, white matter, fluid and scalp, for the search alone. An MR image may be
# skull-stripped; a tracer may favour cortex, white matter or nothing.
CONTRASTS = {
    "T1w": [(0.75, 1.05, 0.3, 1.0), (0.75, 1.05, 0.3, 0)],
    "T2w": [(1.0, 0.75, 1.6, 0.8), (1.0, 0.75, 1.6, 0)],
    "emission": [(1.3, 0.4, 0.1, 0.15), (0.7, 1.2, 0.2, 0.35), (0.9, 0.9, 0.6, 0.8)],
}
SIDES = {"L": -1, "R": 1}


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Shares of each voxel on the template's grid; `brain` is a mask.

    `temporal` is a finer T1 around the hippocampi, in which fluid is 0, grey matter 1 and white matter 2.
    """

    grey: np.ndarray
    white: np.ndarray
    fluid: np.ndarray
    soft: np.ndarray
    hippocampi: np.ndarray
    brain: Volume
    temporal: Volume

    def volume(self, data: np.ndarray) -> Volume:
        return Volume(data, self.brain.affine)

    @cache  # noqa: B019  there is one anatomy, and it lives as long as the process
    def within(self, distance_mm: float, mask: Volume | None = None) -> Volume:
        """The brain, or another mask, widened by about this much."""
        near = blur(mask or self.brain, 1.5 * distance_mm)
        return Volume(near.data > 0.06, near.affine)

    @cache  # noqa: B019
    def outlines(self, contrast: str) -> list[TargetModel]:
        """The typical heads of a contrast, at the search's three blurs."""
        brain, region = thinned(self.brain, 4), thinned(self.within(24), 4)
        _, y, z = np.meshgrid(*region.axes_mm, indexing="ij", sparse=True)
        # Faces are cut away and necks differ, so the margin is kept above the skull's base only.
        region = Volume(region.data & ((z - 0.3 * y > -35) | thinned(self.within(8), 4).data), region.affine)
        parts = [
            thinned(blur(self.volume(p), 5), 4).data for p in (self.grey, self.white, self.fluid, self.soft)
        ]
        heads = [
            Volume(np.tensordot(np.array(levels, np.float32), parts, 1), region.affine)
            for levels in CONTRASTS[contrast]
        ]
        return [TargetModel(region, brain.data, [head, blur(head, 8), blur(head, 13)], [1]) for head in heads]

    @cached_property
    def tissues(self) -> TargetModel:
        """The brain and the skull's inside as a blend of grey matter, white matter and fluid."""
        parts = [blur(self.volume(part), 6) for part in (self.grey, self.white, self.fluid)]
        scalp = thinned(blur(self.volume(self.soft), 10), 4).data
        return TargetModel(thinned(self.within(6), 4), thinned(self.brain, 4).data, parts, [1, scalp])

    @cached_property
    def ventricles(self) -> np.ndarray:
        """Which of the tissue model's samples lie well inside the lateral ventricles."""
        deep = blur(Volume(self.tissues.brain, self.tissues.grid.affine), 40).data > 0.95
        return deep[self.tissues.region] & (self.tissues.dense.parts[2] > 0.7)

    @cache  # noqa: B019
    def hippocampus(self, side: str) -> Volume:
        """One hippocampus's share of each voxel, on its own half of the finer grid."""
        x = self.temporal.axes_mm[0]
        half = np.flatnonzero(SIDES[side] * x > 0)
        affine = self.temporal.affine.copy()
        affine[0, 3] = x[half[0]]
        return regrid(self.volume(self.hippocampi), Volume(self.temporal.data[half], affine))

    def around_hippocampus(self, side: str, fwhm_mm: np.ndarray, voxel_mm: float) -> TargetModel:
        """One hippocampus and what surrounds it, as a blend of tissues at a scan's own resolution."""
        hats, near = self._surroundings(side)
        region = thinned(near, voxel_mm)
        return TargetModel(region, region.data, [blur(hat, fwhm_mm) for hat in hats], [0])

    @cache  # noqa: B019
    def _surroundings(self, side: str) -> tuple[list[Volume], Volume]:
        own = self.hippocampus(side)
        level, skull = (regrid(v, own).data for v in (self.temporal, self.within(2)))
        hats = [np.clip(1 - np.abs(level.clip(0, 2) - peak), 0, 1) * skull for peak in (1, 2, 0)]
        near = self.within(11, Volume(own.data > 0.5, own.affine))
        return [Volume(hat, own.affine) for hat in hats], Volume(near.data & (skull > 0.5), own.affine)
