"""Gaussian smoothing and block averaging that leave missing voxels missing."""

import math

import numpy as np

from bidsapp.imaging import kernels
from bidsapp.imaging.volume import Volume

FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))


def gaussian(data: np.ndarray, sigma_voxels: float | np.ndarray, truncate: float = 3.0) -> np.ndarray:
    """Filter a finite array, with zeros beyond its edges."""
    out = np.ascontiguousarray(data, dtype=np.float32)
    for axis, sigma in enumerate(np.broadcast_to(sigma_voxels, 3)):
        if sigma > 0.1:
            step = math.prod(data.shape[axis + 1 :])
            rows, taps = out.reshape(-1, data.shape[axis] * step), _taps(sigma, truncate)
            out = kernels.convolve(rows, taps, step) if step > 1 else _convolve_short(rows, taps)
    return out.reshape(data.shape)


def _convolve_short(rows: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Short rows go much faster as one long one, with zeros between them."""
    spaced = np.zeros((len(rows), rows.shape[1] + len(taps) // 2), np.float32)
    spaced[:, : rows.shape[1]] = rows
    joined = kernels.convolve(spaced.reshape(1, -1), taps, 1)
    return joined.reshape(spaced.shape)[:, : rows.shape[1]].copy()


def _taps(sigma: float, truncate: float) -> np.ndarray:
    radius = max(int(truncate * sigma + 0.5), 1)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def smooth(volume: Volume, fwhm_mm: float, truncate: float = 4.0) -> Volume:
    """Give each voxel the Gaussian-weighted mean of the voxels that are present.

    >>> flat = np.ones((9, 9, 9), np.float32)
    >>> flat[4, 4, 4] = np.nan
    >>> result = smooth(Volume(flat, np.eye(4)), fwhm_mm=4).data
    >>> int(np.isnan(result).sum()), round(float(np.nanmin(result)), 4)
    (1, 1.0)
    """
    sigma = fwhm_mm / FWHM_PER_SIGMA / volume.voxel_mm
    present = ~np.isnan(volume.data)
    total = gaussian(np.where(present, volume.data, np.float32(0)), sigma, truncate)
    with np.errstate(invalid="ignore", divide="ignore"):
        total /= gaussian(present, sigma, truncate)
    return Volume(np.where(present, total, np.float32(np.nan)), volume.affine)


def coarsen(volume: Volume, voxel_mm: float) -> Volume:
    """Average blocks of whole voxels, as large as fit in `voxel_mm`."""
    factors = np.clip((voxel_mm / volume.voxel_mm + 1e-3).astype(int), 1, volume.data.shape)
    if factors.max() == 1:
        return volume
    to_fine = np.diag([*factors, 1.0])
    to_fine[:3, 3] = (factors - 1) / 2
    data = np.ascontiguousarray(volume.data, dtype=np.float32)
    return Volume(kernels.block_means(data, *factors.tolist()), volume.affine @ to_fine)
