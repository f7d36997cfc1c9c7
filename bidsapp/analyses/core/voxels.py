"""The cohort's voxels: kept in a scratch file and read in blocks, so that they need little memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bidsapp.analyses.core.progress import progress
from bidsapp.dataset.cohort.gaps import brain_values
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.dataset.files import read_volume
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.imaging.volume import Volume
from bidsapp.learning.gram import gram_matrix
from bidsapp.template import bundled, space

BLOCK_VOXELS = 8192
MAY_LACK = 0.05


@dataclass(frozen=True, eq=False)
class Voxels:
    """A float32 file with a row for each person and a column for each brain voxel.

    `kept` marks the columns in the analysis mask, and `filled` is the share of the brain that a scan lacks.
    """

    path: Path
    kept: np.ndarray
    filled: np.ndarray

    def gram(self, rows: np.ndarray) -> np.ndarray:
        """The inner products of these people's scans over the analysis mask."""
        return np.load(self.path.with_suffix(".npy"))[np.ix_(rows, rows)]

    def scan(self, row: int) -> Volume:
        """One person's brain as it was added, with its gaps. It is read far quicker than the image."""
        size = len(self.kept)
        values = np.fromfile(self.path, np.float32, size, offset=4 * size * int(row))
        gaps = np.load(self.path.with_suffix(".gaps.npy"), mmap_mode="r")[row]
        values[np.unpackbits(gaps, count=size).view(bool)] = np.nan
        return in_brain(values)

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """These people's voxels in the analysis mask, some thousand columns at a time, in float64."""
        with self.path.open("rb") as file:
            for start in progress(range(0, len(self.kept), BLOCK_VOXELS), "Combining voxels"):
                kept = self.kept[start : start + BLOCK_VOXELS]
                block = np.empty((len(rows), len(kept)), np.float32)
                for row, values in zip(rows, block, strict=True):
                    file.seek((int(row) * len(self.kept) + start) * block.itemsize)
                    file.readinto(values.data)
                yield block.compress(kept, axis=1).astype(np.float64)

    def images(self, rows: np.ndarray, of_block: Callable[[np.ndarray], np.ndarray]) -> list[Volume]:
        """An image for each row that `of_block` makes of a block; zero outside the analysis mask."""
        stacked = np.hstack([of_block(block) for block in self.blocks(rows)])
        values = np.zeros((len(stacked), len(self.kept)), np.float32)
        values[:, self.kept] = stacked
        return [in_brain(row) for row in values]


class VoxelWriter:
    """Takes the cohort's smoothed scans one by one, in its order. It never sees a label."""

    def __init__(self, path: Path, target: str, fwhm_mm: float) -> None:
        self.path, self.target, self.fwhm_mm = path, target, fwhm_mm
        self.lacking = np.zeros(bundled.mask("brain").sum(), np.int32)
        self.filled: list[float] = []
        self.gaps: list[np.ndarray] = []
        path.write_bytes(b"")

    def add(self, scan: Volume) -> np.ndarray:
        """Store and return a scan's brain voxels, its gaps filled from the target, fitted to the rest."""
        values, gaps = brain_values(scan, self.target, self.fwhm_mm)
        self.lacking += gaps
        self.gaps.append(np.packbits(gaps))
        self.filled.append(float(gaps.mean()))
        try:
            with self.path.open("ab") as file:
                file.write(values.data)
        except OSError as error:
            raise NeurodxError(
                f"Cannot write {self.path}: {error.strerror}. The group level needs 1 MB a person there; "
                "name another work folder with -w.",
                ExitCode.IO_ERROR,
            ) from error
        return values

    def finish(self) -> Voxels:
        """Settle the analysis mask, and build the Gram matrix."""
        people = len(self.filled)
        # Below 20 people, one scan is more than 5%, and still must not crop the others.
        kept = self.lacking <= max(1, int(MAY_LACK * people))
        if not kept.any():
            raise NeurodxError("The scans cover no part of the brain in common.")
        voxels = Voxels(self.path, kept, np.array(self.filled))
        np.save(self.path.with_suffix(".gaps.npy"), self.gaps)
        np.save(self.path.with_suffix(".npy"), gram_matrix(voxels.blocks(np.arange(people))))
        return voxels


def scaled_voxels(cohort: Cohort, folder: Path) -> Voxels:
    """The smoothed and scaled images of the participant level."""
    writer = VoxelWriter(folder / "suvr.f32", cohort.target, cohort.recipe["fwhm"])
    for person in progress(cohort.people.index, "Reading scans"):
        writer.add(read_normalised(cohort.scans[person].suvr))
    return writer.finish()


def read_normalised(path: Path) -> Volume:
    """An image of the participant level, which must still be on the template's grid and hold some brain."""
    volume = read_volume(path)
    on_grid = volume.data.shape == space.SHAPE and np.allclose(volume.affine, space.AFFINE, atol=1e-3)
    if not on_grid or not np.isfinite(volume.data[bundled.mask("brain")]).any():
        raise NeurodxError(f"{path} is not a brain on the template's grid. Run the participant level again.")
    return volume


def in_brain(values: np.ndarray) -> Volume:
    """An image from one value for each brain voxel."""
    data = np.zeros(space.SHAPE, values.dtype)
    data[bundled.mask("brain")] = values
    return Volume(data, space.AFFINE)
