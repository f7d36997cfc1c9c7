"""From a NIfTI header to millimetres, and from any voxel order to the closest RAS one."""

import math
from dataclasses import dataclass

import nibabel as nib
import numpy as np

from bidsapp.errors import ScanError
from bidsapp.imaging.transform import grids_apart_mm
from bidsapp.imaging.volume import Volume

MAX_VOXELS = 10**9
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns. The others are taken as mm.
_VOXEL_MM = (0.05, 25.0)


@dataclass(frozen=True, eq=False)
class Geometry:
    """The grid of an image, with what the user should know about how it was read."""

    shape: tuple[int, ...]
    frames: int
    affine: np.ndarray
    notes: tuple[str, ...]


def geometry_of(header: nib.Nifti1Header) -> Geometry:
    """Check a header, before any voxel is read."""
    shape = tuple(int(length) for length in header.get_data_shape())
    size = " x ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < 2 or min(shape) < 1 or math.prod(shape[4:]) > 1:
        raise ScanError(f"Its shape, {size}, is neither a volume nor a series of volumes.")
    if math.prod(shape[:3]) > MAX_VOXELS:
        raise ScanError(f"Its shape, {size}, has over 10^9 voxels a frame. Crop it, or use a coarser grid.")
    if header.get_data_dtype().kind not in "iuf":
        raise ScanError(f"Its voxels are {header.get_value_label('datatype')}, not single real numbers.")
    affine, notes = _choose_affine(header, shape[:3])
    scale = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    affine = np.diag([scale, scale, scale, 1.0]) @ affine
    if scale != 1:
        notes.append(
            f"The header gives lengths in {'metres' if scale > 1 else 'microns'}; they were converted."
        )
    voxel_mm = nib.affines.voxel_sizes(affine)
    if voxel_mm.min() < _VOXEL_MM[0] or voxel_mm.max() > _VOXEL_MM[1]:
        size = " x ".join(f"{length:.3g}" for length in voxel_mm)
        raise ScanError(f"Its voxels measure {size} mm. Correct the header's voxel size or its xyzt_units.")
    return Geometry(shape[:3], math.prod(shape[3:]), affine, tuple(notes))


def to_ras(data: np.ndarray, affine: np.ndarray) -> Volume:
    """Flip and swap axes, which needs no interpolation. Infinite voxels become missing."""
    orientation = nib.io_orientation(affine)
    view = nib.apply_orientation(data, orientation)
    turned = np.empty(view.shape, np.float32)
    for index in range(view.shape[1]):  # A plane at a time stays in the cache, which halves the time.
        turned[:, index] = view[:, index].copy("K")
    turned[np.isinf(turned)] = np.nan
    return Volume(turned, affine @ nib.orientations.inv_ornt_aff(orientation, data.shape))


def from_ras(data: np.ndarray, affine: np.ndarray) -> Volume:
    """Undo `to_ras`: the voxels in the order of the file whose matrix is `affine`."""
    back = nib.orientations.ornt_transform(nib.orientations.axcodes2ornt("RAS"), nib.io_orientation(affine))
    return Volume(nib.apply_orientation(data, back), affine)


def _choose_affine(header: nib.Nifti1Header, shape: tuple[int, ...]) -> tuple[np.ndarray, list[str]]:
    """nibabel's rule, the sform and else the qform, without its last resort of assuming left and right."""
    sform = header.get_sform(coded=True)[0]
    try:
        qform = header.get_qform(coded=True)[0]
    except (ValueError, nib.spatialimages.HeaderDataError) as error:
        if sform is None:
            raise ScanError(f"Its sform code is 0 and its qform is broken ({error}).") from error
        qform = None
    if sform is None and qform is None:
        raise ScanError(
            "Its qform and sform codes are both 0, so left and right cannot be known. "
            "Convert it again from DICOM."
        )
    used, affine = ("qform", qform) if sform is None else ("sform", sform)
    if not _is_sound(affine):
        raise ScanError(f"Its {used} is singular or not finite, so its voxels have no position.")
    if sform is None or qform is None or not _is_sound(qform):
        return affine, [f"Positions come from the {used}; the header's other matrix is not set."]
    if np.linalg.det(sform) * np.linalg.det(qform) < 0:
        raise ScanError(
            "Its qform and sform are mirror images, so left and right cannot be known. "
            "Set the code of the wrong one to 0, or convert it again from DICOM."
        )
    agree = grids_apart_mm(sform, qform, shape) < 0.1 * nib.affines.voxel_sizes(sform).min()
    return affine, [] if agree else ["The qform and the sform disagree. The sform was used, as nibabel does."]


def _is_sound(affine: np.ndarray) -> bool:
    if not np.isfinite(affine).all():
        return False
    return bool(abs(np.linalg.det(affine[:3, :3])) > 0.01 * nib.affines.voxel_sizes(affine).prod())
