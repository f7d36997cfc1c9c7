"""Trilinear sampling of a scan through a transform."""

import numpy as np

from bidsapp.imaging import kernels
from bidsapp.imaging.transform import Transform
from bidsapp.imaging.volume import Volume


def sample(volume: Volume, matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The values at (3, n) points, under one or a stack of (4, 4) maps to the volume's millimetres."""
    values = kernels.interpolate(
        np.require(volume.data, np.float32, ["C", "W"]),
        (np.linalg.inv(volume.affine) @ matrices).reshape(-1, 4, 4),
        np.require(points, np.float32, ["C", "W"]),
    )
    return values.reshape(*matrices.shape[:-2], -1)


def resample(scan: Volume, template_to_scan: Transform, grid: Volume) -> Volume:
    """The scan on the voxels of `grid`, in one interpolation. NaN where the scan has no data."""
    shape, matrices = grid.data.shape, template_to_scan.matrix @ grid.affine
    if template_to_scan.warps:
        points = template_to_scan.displacement(grid.axes_mm)
        points /= np.diag(grid.affine)[:3, None, None, None].astype(np.float32)
        for axis, indices in enumerate(np.ix_(*map(np.arange, shape))):
            points[axis] += indices.astype(np.float32)
    else:  # One plane under a matrix for each of its places spares a point for every voxel.
        points, matrices = np.indices((1, *shape[1:]), np.float32), np.tile(matrices, (shape[0], 1, 1))
        matrices[:, :, 3] += np.arange(shape[0])[:, None] * matrices[:, :, 0]
    return Volume(sample(scan, matrices, points.reshape(3, -1)).reshape(shape), grid.affine)


def regrid(volume: Volume, grid: Volume) -> Volume:
    """A volume on the voxels of another grid in the same space."""
    return resample(volume, Transform(np.eye(4)), grid)
