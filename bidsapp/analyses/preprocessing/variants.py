"""The cohort's Gram matrix under each smoothing and reference region, from one registration's images."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.voxels import Voxels, VoxelWriter, in_brain, read_normalised
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.dataset.tracers import DIRECT
from bidsapp.imaging.scale import brightest_quarter, reference_value
from bidsapp.imaging.smooth import smooth
from bidsapp.imaging.volume import Volume
from bidsapp.template import bundled

FWHM_MM = (8, 12)
REGIONS = ("brainstem", "cerebellum", "brain", "pons", "thalamus")


class Variant(NamedTuple):
    """One way to preprocess."""

    registration: str
    fwhm: int
    reference_region: str

    def __str__(self) -> str:
        return f"{self.registration}, {self.fwhm} mm, {self.reference_region}"


@dataclass(frozen=True, eq=False)
class Variants:
    """The scans of one registration, smoothed by each width but not scaled.

    `references[fwhm]` has a row for each person and a column for each region. `estimated` marks where a scan
    lacks most of a region, whose value then comes from the filled image. The file `brightest` has a row for
    each person, and a bit for each brain voxel: whether it is in the brightest quarter, smoothed most.
    """

    registration: str
    voxels: dict[int, Voxels]
    references: dict[int, np.ndarray]
    estimated: np.ndarray
    brightest: Path

    def gram(self, rows: np.ndarray, fwhm_mm: int, region: str) -> np.ndarray | None:
        """Dividing each scan by a number only divides its row and column. None if one is not positive."""
        values = self.references[fwhm_mm][rows, REGIONS.index(region)]
        return self.voxels[fwhm_mm].gram(rows) / np.outer(values, values) if (values > 0).all() else None

    def brightest_share(self, rows: np.ndarray) -> Volume:
        """The share of these people in whose brightest quarter each voxel lies."""
        counts = np.zeros(bundled.mask("brain").sum(), np.float32)
        for bits in np.load(self.brightest)[rows]:
            counts += np.unpackbits(bits, count=len(counts))
        return in_brain(counts / len(rows))


def affine_variants(cohort: Cohort, folder: Path) -> Variants | None:
    """From the affine images, if everyone has one."""
    return _variants(cohort, folder, "affine")


def deformable_variants(cohort: Cohort, folder: Path) -> Variants | None:
    """From the deformable images, if everyone has one."""
    return _variants(cohort, folder, "deformable")


def _variants(cohort: Cohort, folder: Path, registration: str) -> Variants | None:
    images = [cohort.scans[person].normalised for person in cohort.people.index]
    paths = [own[registration] for own in images if registration in own]
    if cohort.target not in DIRECT or len(paths) < len(images):
        return None
    writers = {mm: VoxelWriter(folder / f"{registration}-{mm}.f32", cohort.target, mm) for mm in FWHM_MM}
    brain = bundled.mask("brain")
    masks = [bundled.mask(region) for region in REGIONS]
    references = {mm: np.zeros((len(paths), len(REGIONS))) for mm in FWHM_MM}
    estimated, brightest = np.zeros((len(paths), len(REGIONS)), bool), []
    for row, path in enumerate(progress(paths, f"Smoothing {registration} images")):
        scan = read_normalised(path)
        for mm, writer in writers.items():
            smoothed = smooth(scan, mm)
            references[mm][row], estimated[row] = _references(smoothed.data, writer.add(smoothed), masks)
        uptake = smoothed.data[brain]
        brightest.append(np.packbits(uptake >= brightest_quarter(uptake[~np.isnan(uptake)]).min()))
    np.save(folder / "brightest.npy", brightest)
    voxels = {mm: writer.finish() for mm, writer in writers.items()}
    for stored in voxels.values():
        stored.path.unlink()  # Only the Gram matrices are needed from here on.
    name = "none" if cohort.recipe["registration"] == "none" else registration
    return Variants(name, voxels, references, estimated, folder / "brightest.npy")


def _references(data: np.ndarray, filled: np.ndarray, masks: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Each region's value, and whether it had to come from the brain voxels with their gaps `filled`."""
    values = np.array([reference_value(data, mask) for mask in masks])
    lacking = np.isnan(values)
    for column in np.flatnonzero(lacking):
        values[column] = reference_value(in_brain(filled).data, masks[column])
    return values, lacking
