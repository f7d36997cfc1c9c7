"""Where texture is measured in an MR image: an equal square in each hippocampus, or in the user's masks."""

from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import apply_affine

from bidsapp.errors import ScanError
from bidsapp.imaging.mri.hippocampus import Hippocampus
from bidsapp.imaging.smooth import gaussian
from bidsapp.imaging.transform import grids_apart_mm
from bidsapp.imaging.volume import Volume

PLANES = ("sagittal", "coronal", "axial")
SQUARE_MM = 8.0
_THICK = 1.5
_ASTRAY_MM = 20


@dataclass(frozen=True)
class Square:
    """A box of voxels that is one slice thick, and the share of it that is hippocampus."""

    box: tuple[slice, ...]
    inside: float


def slice_axis(scan: Volume) -> int:
    """The axis across a scan's thick slices, or across coronal ones if its voxels are about cubic.

    A cut across thick slices would hold two or three rows of hippocampus, and no texture.
    """
    sizes = scan.voxel_mm
    return int(sizes.argmax()) if sizes.max() > _THICK * np.median(sizes) else 1


def as_shown(data: np.ndarray, axis: int, index: int) -> np.ndarray:
    """A slice of RAS voxels as rows from top to bottom."""
    return np.moveaxis(data, axis, 0)[index].T[::-1]


def place_square(scan: Volume, voxels: np.ndarray) -> Square:
    """The square that lies most within the (n, 3) voxels, and of several such the deepest."""
    axis = slice_axis(scan)
    size = np.minimum(np.maximum(np.rint(SQUARE_MM / scan.voxel_mm).astype(int), 2), scan.data.shape)
    size[axis] = 1
    low = np.maximum(voxels.min(axis=0) - size, 0)
    mask = np.zeros(np.minimum(voxels.max(axis=0) + size + 1, scan.data.shape) - low)
    mask[tuple((voxels - low).T)] = 1
    depth = gaussian(mask, SQUARE_MM / 2 / scan.voxel_mm)
    # Depth adds less than one voxel, so it only settles ties.
    scores = np.lib.stride_tricks.sliding_window_view(mask + depth / size.prod(), size).sum(axis=(3, 4, 5))
    corner = np.array(np.unravel_index(scores.argmax(), scores.shape))
    inside = mask[tuple(map(slice, corner, corner + size))].mean()
    return Square(tuple(map(slice, low + corner, low + corner + size)), float(inside))


def from_masks(labels: Volume, scan: Volume, ours: dict[str, Hippocampus]) -> dict[str, Hippocampus]:
    """The user's hippocampi: the labels 1 and 2, FreeSurfer's 17 and 53, or one value for both."""
    apart_mm = grids_apart_mm(labels.affine, scan.affine, scan.data.shape)
    if labels.data.shape != scan.data.shape or apart_mm > 0.1 * scan.voxel_mm.min():
        raise ScanError("It is not on the scan's grid. Resample it to the scan, by nearest neighbour.")
    voxels = np.argwhere(labels.data > 0)
    values = labels.data[tuple(voxels.T)].round(2)
    numbers = set(np.unique(values).tolist())
    points = apply_affine(scan.affine, voxels)
    distances = [np.linalg.norm(points - hippocampus.centre_mm, axis=1) for hippocampus in ours.values()]
    if len(numbers) == 1:
        values, numbers = 1 + np.argmin(distances, axis=0), {1, 2}
    if not (numbers >= {17, 53} or numbers == {1, 2}):
        raise ScanError("It must hold 1 (left) and 2 (right), FreeSurfer's 17 and 53, or one value for both.")
    theirs = {}
    for (side, hippocampus), number in zip(ours.items(), (17, 53) if 17 in numbers else (1, 2), strict=True):
        own = values == number
        if not own.any() or np.linalg.norm(points[own].mean(axis=0) - hippocampus.centre_mm) > _ASTRAY_MM:
            raise ScanError(
                f"Its hippocampus_{side} is missing, or over {_ASTRAY_MM} mm from where that lies. "
                "Are left and right swapped, or is it another scan's?"
            )
        volume_ml = own.sum() * abs(np.linalg.det(scan.affine)) / 1000
        theirs[side] = replace(hippocampus, voxels=voxels[own], volume_ml=float(volume_ml))
    return theirs
