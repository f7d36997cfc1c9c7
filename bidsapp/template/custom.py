"""Users' targets, masks and atlases: brought onto our grid, and checked for being in our space."""

import numpy as np

from bidsapp.errors import NeurodxError
from bidsapp.imaging.volume import Volume
from bidsapp.template import bundled, space

_ELSEWHERE = f"It must be in {space.NAME} space, on any grid."


def as_target(volume: Volume) -> np.ndarray:
    """A registration target, with zeros where it has no data."""
    data = _regrid(np.nan_to_num(volume.data), volume.affine, order=1)
    if np.ptp(data[bundled.mask("brain")]) == 0:
        raise NeurodxError(f"It is empty or flat where the brain should be. {_ELSEWHERE}")
    likeness = np.corrcoef([own[::2, ::2, ::2].ravel() for own in (data, bundled.target("fdg").data)])[0, 1]
    if not likeness > 0.6:
        raise NeurodxError(f"It shows no brain where the template has one (r = {likeness:.2f}). {_ELSEWHERE}")
    return data


def as_mask(volume: Volume) -> np.ndarray:
    """A binary mask of any value, or a probability map cut at one half."""
    data = np.nan_to_num(volume.data)
    values = np.unique(data[data != 0])
    if len(values) > 1 and (values[0] < -0.2 or values[-1] > 1.2):  # splines overshoot a little
        raise NeurodxError(
            f"It has values from {values[0]:g} to {values[-1]:g}. "
            "A mask has one value, or probabilities up to 1."
        )
    return _place((data >= 0.5).astype(np.uint8), volume) > 0


def as_labels(volume: Volume) -> tuple[np.ndarray, list[int]]:
    """A label image numbered from 1 without gaps, and the file's own number for each label."""
    data = np.nan_to_num(volume.data)
    whole = np.rint(data)
    if whole.min() < 0 or whole.max() >= 2**24 or np.abs(data - whole).max() > 0.02:
        raise NeurodxError(
            "Its labels are not all whole numbers from 0 to 16 million. Was it resampled by interpolation?"
        )
    numbers = np.unique(whole[whole > 0])
    labels = np.searchsorted(numbers, whole, side="right").astype(np.int32)
    return _place(labels, volume), numbers.astype(int).tolist()


def _place(labels: np.ndarray, volume: Volume) -> np.ndarray:
    if not labels.any():
        raise NeurodxError("It is empty.")
    placed = _regrid(labels, volume.affine, order=0)
    # Volumes are compared, since what lies beyond our grid is not in `placed`.
    own_voxels = np.count_nonzero(labels) * abs(np.linalg.det(volume.affine) / np.linalg.det(space.AFFINE))
    if not placed.any() and own_voxels < 8:
        raise NeurodxError(f"It covers no voxel of the template's 2 mm grid. {_ELSEWHERE}")
    inside = np.count_nonzero(placed[bundled.mask("brain")])
    if inside < 0.5 * np.count_nonzero(placed) or inside < 0.25 * own_voxels:
        raise NeurodxError(f"Most of it lies outside the template's brain. {_ELSEWHERE}")
    return placed


def _regrid(data: np.ndarray, affine: np.ndarray, order: int) -> np.ndarray:
    if data.shape == space.SHAPE and np.allclose(affine, space.AFFINE, atol=1e-3):
        return data

    from scipy.ndimage import affine_transform

    matrix = np.linalg.inv(affine) @ space.AFFINE
    # Our voxels lie exactly between those of TemplateFlow's 1 mm grid. Rounding must not settle the ties.
    matrix[:3, 3] += 0 if order else 1e-3
    return affine_transform(data, matrix, output_shape=space.SHAPE, order=order, mode="grid-constant")
