"""Transforms as values. They take points of the template to points of a scan, in RAS millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine

Axes = Sequence[np.ndarray]


def along_axes(array: np.ndarray, matrices: Axes) -> np.ndarray:
    """Multiply each of the last three axes by its own matrix, of shape (new length, old length)."""
    first, second, third = (matrix.astype(array.dtype, copy=False) for matrix in matrices)
    lead, lengths = array.shape[:-3], [len(matrix) for matrix in matrices]
    if lengths[0] < array.shape[-3]:  # shrink before the other two products, grow after them
        array = (first @ array.reshape(*lead, array.shape[-3], -1)).reshape(*lead, -1, *array.shape[-2:])
        return second @ array @ third.T
    return (first @ (second @ (array @ third.T)).reshape(*lead, array.shape[-3], -1)).reshape(*lead, *lengths)


def mean_distance_mm(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> float:
    """How far apart two (4, 4) maps put the same (3, n) points, on average."""
    change = (first - second)[:3]
    return float(np.linalg.norm(change[:, :3] @ points + change[:, 3:], axis=0).mean())


def grids_apart_mm(first: np.ndarray, second: np.ndarray, shape: Sequence[int]) -> float:
    """The farthest that two affines of an image of this shape put the same voxel apart."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * shape
    return float(np.linalg.norm(apply_affine(first - second, corners), axis=1).max())


@dataclass(frozen=True, eq=False)
class GaussianWarp:
    """A displacement field: a sum of Gaussian radial basis functions whose centres form a regular grid.

    `coefficients` has the shape (3, nx, ny, nz), in millimetres. A Gaussian is a product of one function
    for each axis, which makes the field cheap on any grid that is parallel to the axes.
    """

    centres_mm: Axes
    sigma_mm: float
    coefficients: np.ndarray

    def bases(self, axes_mm: Axes, derivative: int | None = None) -> list[np.ndarray]:
        """For each axis, each function (column) at each position (row); on one axis perhaps its slope."""
        result = []
        for axis, (positions, centres) in enumerate(zip(axes_mm, self.centres_mm, strict=True)):
            distance = (positions[:, None] - centres) / self.sigma_mm
            # Far tails are cut, since subnormal numbers slow every product that they enter.
            values = np.exp(-0.5 * distance**2) * (np.abs(distance) < 5.5)
            result.append(-distance / self.sigma_mm * values if axis == derivative else values)
        return result

    def on_grid(self, axes_mm: Axes, derivative: int | None = None) -> np.ndarray:
        """The displacement, or its derivative along one axis, with the shape (3, *grid)."""
        return along_axes(self.coefficients.astype(np.float32), self.bases(axes_mm, derivative))

    def at(self, points_mm: np.ndarray) -> np.ndarray:
        """The displacement of any points, of shape (..., 3)."""
        x, y, z = self.bases(list(points_mm.reshape(-1, 3).T))
        moves = [
            (np.einsum("nj,njk->nk", y, np.tensordot(x, part, 1)) * z).sum(axis=1)
            for part in self.coefficients
        ]
        return np.stack(moves, axis=-1).reshape(points_mm.shape)


@dataclass(frozen=True, eq=False)
class Transform:
    """An affine map. The template's points are first moved by the sum of the warps, if there are any."""

    matrix: np.ndarray
    warps: tuple[GaussianWarp, ...] = ()

    def map(self, points_mm: np.ndarray) -> np.ndarray:
        """Where template points, of shape (..., 3), lie in the scan."""
        return apply_affine(self.matrix, points_mm + sum(warp.at(points_mm) for warp in self.warps))

    def displacement(self, axes_mm: Axes, derivative: int | None = None) -> np.ndarray:
        """The warps' sum, or its derivative along one axis, with the shape (3, *grid)."""
        first, *others = [warp.on_grid(axes_mm, derivative) for warp in self.warps] or [
            np.zeros((3, *map(len, axes_mm)), np.float32)
        ]
        return sum(others, first)

    def jacobian(self, axes_mm: Axes) -> np.ndarray:
        """The warps' local change of volume on a grid. They fold where this is not positive."""
        (a, b, c), (d, e, f), (g, h, i) = (self.displacement(axes_mm, axis) for axis in range(3))
        a, e, i = a + 1, e + 1, i + 1
        return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
