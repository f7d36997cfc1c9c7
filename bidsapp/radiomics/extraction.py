"""Features from two nibabel images, as users pass them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import nibabel as nib
import numpy as np
from nibabel.spatialimages import SpatialImage

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.imaging.transform import grids_apart_mm
from bidsapp.imaging.volume import Volume
from bidsapp.radiomics import ibsi, mazda, vallieres
from bidsapp.radiomics.regions import split

if TYPE_CHECKING:
    import pandas as pd

Table = tuple[Sequence[int], Sequence[str], Any]
"""Regions, features, and a row of values for each region."""


def extract(
    image: SpatialImage,
    labels: SpatialImage,
    feature_set: str = "ibsi",
    bins: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The columns `region`, `feature` and `value`, for each label but 0 of an image on the same grid.

    `bins` is the number of grey levels: by default 32 for `ibsi`, 256 for `vallieres` and 64 for `mazda`.
    `ibsi` also takes `bin_width`, in place of `bins`, and `directions="averaged"`; `vallieres` takes
    `square_root=False`, and `mazda` `full_scale`. `mazda` is 2D, and measures a 3D region's largest slice.
    Voxels that are not finite are missing. A value is NaN where it is undefined or its region mostly missing.

    >>> image = nib.Nifti1Image(np.arange(8.0).reshape(2, 2, 2), np.eye(4))
    >>> extract(image, nib.Nifti1Image(np.full((2, 2, 2), 7.0), np.eye(4))).iloc[0].tolist()[1:]
    ['stat_mean', np.float64(3.5)]
    """
    import pandas as pd

    if feature_set not in _SETS:
        raise NeurodxError(
            f"feature_set must be one of {', '.join(_SETS)}, not {feature_set!r}.", ExitCode.USAGE
        )
    known = list(inspect.signature(_SETS[feature_set]).parameters)[2:]
    if unknown := sorted(options.keys() - known):
        raise NeurodxError(f"{feature_set} takes {', '.join(known)}, but not {unknown[0]}.", ExitCode.USAGE)
    scan, parcels = _volume(image, "image"), _volume(labels, "label image")
    _check_grids(scan, parcels)
    regions, names, values = _SETS[feature_set](scan, _whole(parcels.data), bins, **options)
    if not regions:
        raise NeurodxError("The label image is empty: it has no label but 0.")
    columns = {
        "region": pd.Index(regions).repeat(len(names)),
        "feature": pd.Index(names).take(np.tile(np.arange(len(names)), len(regions))),
        "value": np.ravel(values),
    }
    return pd.DataFrame(columns, copy=False)


def _ibsi(
    scan: Volume,
    labels: np.ndarray,
    bins: int | None,
    bin_width: float | None = None,
    directions: ibsi.Directions = "merged",
) -> Table:
    # The order of the axes changes no feature, and NIfTI's order then needs no copy.
    data, labels = (scan.data.T, labels.T) if labels.flags.f_contiguous else (scan.data, labels)
    regions = split(labels)
    return (
        list(regions),
        ibsi.names(directions),
        ibsi.features(data, regions.values(), bins, bin_width, directions),
    )


def _vallieres(scan: Volume, labels: np.ndarray, bins: int | None, square_root: bool = True) -> Table:
    # The wavelet is not symmetric, so the direction in which an axis is stored would show in the values.
    flipped = tuple(np.flatnonzero(nib.io_orientation(scan.affine)[:, 1] < 0).tolist())
    data, labels = np.flip(scan.data, flipped), np.flip(labels, flipped)
    regions, bins = list(split(labels.T)), vallieres.BINS if bins is None else bins
    rows = [
        vallieres.features(data, labels == region, scan.voxel_mm, bins, square_root) for region in regions
    ]
    return regions, vallieres.NAMES, [list(row.values()) for row in rows]


def _mazda(scan: Volume, labels: np.ndarray, bins: int | None, full_scale: float | None = None) -> Table:
    # Features name directions, so the axes are first turned to run right, forward and up.
    turn = nib.io_orientation(scan.affine)
    data, labels = nib.apply_orientation(scan.data, turn), nib.apply_orientation(labels, turn)
    regions, rows, bins = split(labels), [], mazda.BINS if bins is None else bins
    for region, indices in regions.items():
        voxels = np.unravel_index(indices, labels.shape)
        axis, at = _largest_slice(voxels, labels.shape, scan.voxel_mm[np.argsort(turn[:, 0])])
        pixels, mask = np.rot90(data.take(at, axis)), np.rot90(labels.take(at, axis) == region)
        rows.append(list(mazda.features(pixels, mask, bins, full_scale).values()))
    return list(regions), mazda.NAMES, rows


def _largest_slice(voxels: Sequence[np.ndarray], shape: Sequence[int], mm: np.ndarray) -> tuple[int, int]:
    """An axis and a place on it. The plane: the image's or region's own, that of thick slices, or coronal."""
    axis = max((1, 2, 0), key=lambda k: (shape[k] == 1, np.ptp(voxels[k]) == 0, mm[k] > 1.5 * np.median(mm)))
    areas = np.bincount(voxels[axis])
    largest = np.flatnonzero(areas == areas.max())
    return axis, int(largest[len(largest) // 2])


_SETS: dict[str, Callable[..., Table]] = {"ibsi": _ibsi, "vallieres": _vallieres, "mazda": _mazda}


def _volume(image: SpatialImage, role: str) -> Volume:
    if not isinstance(image, SpatialImage):
        raise NeurodxError(f"The {role} must be a nibabel image, not {type(image).__name__}.", ExitCode.USAGE)
    role, shape = f"{role} {image.get_filename() or ''}".strip(), image.shape
    if len(shape) < 2 or 0 in shape or any(length > 1 for length in shape[3:]):
        raise NeurodxError(f"The {role} has the shape {shape}. It must be a single volume.")
    data = np.asarray(image.dataobj).reshape((*shape, 1)[:3])
    if data.dtype.kind not in "biuf":
        raise NeurodxError(f"The voxels of the {role} are {data.dtype}, not single real numbers.")
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    return Volume(data.astype(data.dtype.newbyteorder("="), copy=False), affine)


def _check_grids(scan: Volume, labels: Volume) -> None:
    advice = "Resample the labels to the image: nibabel.processing.resample_from_to(labels, image, order=0)."
    if scan.data.shape != labels.data.shape:
        raise NeurodxError(
            f"The grids differ: the image is {scan.data.shape}, the labels {labels.data.shape}. {advice}"
        )
    apart = grids_apart_mm(scan.affine, labels.affine, scan.data.shape)
    if not apart <= 0.05 * scan.voxel_mm.min():
        raise NeurodxError(
            f"The grids differ: the affines put the image and the labels up to {apart:.3g} mm apart. {advice}"
        )


def _whole(labels: np.ndarray) -> np.ndarray:
    """NaN is background. A file's scale factor may leave labels slightly off whole numbers."""
    if labels.dtype.kind != "f":
        return labels
    whole = np.rint(labels)
    off = whole != labels
    if np.isinf(whole).any() or (np.abs(whole[off] - labels[off]) > 0.02).any():
        raise NeurodxError("The labels are not all whole numbers. Were they resampled by interpolation?")
    whole[np.isnan(whole)] = 0
    return whole
