"""The cohort's Gram matrix under each smoothing and reference region, from one registration's images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.voxels import Voxels, VoxelWriter, in_brain, read_normalised
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.dataset.tracers import DIRECT
from bidsapp.imaging.scale import brightest_quarter, reference_value
from bidsapp.imaging.smooth import smooth
from bidsapp.template import bundled

FWHM_MM = (8, 12)
REGIONS = ("brainstem", "cerebellum", "brain", "pons", "thalamus")


@dataclass(frozen=True, eq=False)
class Variants:
    """The scans of one registration, smoothed by each width but not scaled.

    `references[fwhm]` has a row for each person and a column for each region. `estimated` marks where a scan
    lacks most of a region, whose value then comes from the filled image. `brightest` counts, for each class
    and brain voxel, the scans in whose brightest quarter it lies under the widest smoothing.
    """

    registration: str
    voxels: dict[int, Voxels]
    references: dict[int, np.ndarray]
    estimated: np.ndarray
    brightest: dict[str, np.ndarray]

    def gram(self, rows: np.ndarray, fwhm_mm: int, region: str) -> np.ndarray | None:
        """Dividing each scan by a number only divides its row and column. None if one is not positive."""
        values = self.references[fwhm_mm][rows, REGIONS.index(region)]
        return self.voxels[fwhm_mm].gram(rows) / np.outer(values, values) if (values > 0).all() else None


def affine_variants(cohort: Cohort, folder: Path) -> Variants | None:
    """From the affine images, if everyone has one."""
    return _variants(cohort, folder, "affine")


def deformable_variants(cohort: Cohort, folder: Path) -> Variants | None:
    """From the deformable images, if everyone has one."""
    return _variants(cohort, folder, "deformable")


def _variants(cohort: Cohort, folder: Path, registration: str) -> Variants | None:
    if cohort.target not in DIRECT or not all(
        registration in scan.normalised for scan in cohort.scans.values()
    ):
        return None
    brain, masks = bundled.mask("brain"), [bundled.mask(region) for region in REGIONS]
    writers = {
        fwhm: VoxelWriter(folder / f"{registration}-{fwhm}.f32", cohort.target, fwhm) for fwhm in FWHM_MM
    }
    references = {fwhm: np.zeros((len(cohort.people), len(REGIONS))) for fwhm in FWHM_MM}
    estimated = np.zeros((len(cohort.people), len(REGIONS)), bool)
    brightest = {label: np.zeros(brain.sum(), np.int32) for label in cohort.people["label"].unique()}
    for row, person in enumerate(progress(cohort.people.index, f"Smoothing {registration} images")):
        scan = read_normalised(cohort.scans[person].normalised[registration])
        for fwhm, writer in writers.items():
            smoothed = smooth(scan, fwhm)
            filled = writer.add(smoothed)
            values = np.array([reference_value(smoothed.data, mask) for mask in masks])
            estimated[row] = np.isnan(values)
            for column in np.flatnonzero(estimated[row]):
                values[column] = reference_value(in_brain(filled).data, masks[column])
            references[fwhm][row] = values
        uptake = smoothed.data[brain]
        brightest[cohort.people["label"].iloc[row]] += (
            uptake >= brightest_quarter(uptake[~np.isnan(uptake)]).min()
        )
    voxels = {fwhm: writer.finish() for fwhm, writer in writers.items()}
    for stored in voxels.values():
        stored.path.unlink()  # Only the Gram matrices are needed from here on.
    name = "none" if cohort.recipe["registration"] == "none" else registration
    return Variants(name, voxels, references, estimated, brightest)
