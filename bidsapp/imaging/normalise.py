"""Bring one scan into the template's space."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from nibabel.affines import apply_affine

from bidsapp.imaging.register.agreement import Agreement, measure_agreement
from bidsapp.imaging.register.deformable import WarpRecipe, fit_warp
from bidsapp.imaging.register.emission import emission_model
from bidsapp.imaging.register.linear import fit_affine
from bidsapp.imaging.register.model import TargetModel
from bidsapp.imaging.register.prepare import WorkingScan, prepare
from bidsapp.imaging.register.search import find_brain
from bidsapp.imaging.resample import regrid, resample, sample
from bidsapp.imaging.smooth import gaussian
from bidsapp.imaging.transform import Transform
from bidsapp.imaging.volume import Volume

Registration = Literal["none", "affine", "deformable"]


@dataclass(frozen=True)
class Normalisation:
    """A scan on the target's grid, keyed "affine" and, where asked for, "deformable"."""

    transforms: dict[str, Transform]
    images: dict[str, Volume]
    found: np.ndarray
    """The affine matrix that registration found, even if it was not applied."""
    agreement: Agreement
    route: Literal["emission", "none", "mri", "guided"]
    """Registered to a target of its own kind, left in place, matched to tissues, or led by a T1w."""


def normalise(
    scan: Volume,
    target: Volume,
    brain: np.ndarray,
    *,
    registration: Registration = "deformable",
    warp_grid: tuple[int, int, int] = (7, 8, 7),
    warp_sigma_mm: float | None = None,
    warp_metric: str = "least-squares",
) -> Normalisation:
    """Register a scan to a target of the same contrast, and resample it onto the target's grid.

    `brain` is a mask on that grid. With "none" the scan stays where its header puts it, and the affine fit
    serves only to check that it belongs there. Raises `ScanError` for an image with nothing in it.
    """
    model = emission_model(target, brain)
    working = prepare(scan)
    start = find_brain(working.coarse, model)
    head = working.around(apply_affine(start, model.few.points.T))
    matrix = fit_affine(head, model, start)
    agreement = measure_agreement(head, model, matrix)
    transforms = {"affine": Transform(np.eye(4) if registration == "none" else matrix)}
    if registration == "deformable":
        transforms["deformable"] = fit_warp(
            head, model, Transform(matrix), WarpRecipe(warp_grid, warp_sigma_mm, warp_metric)
        )
    images = {
        name: onto_grid(scan, working, transform, target, model) for name, transform in transforms.items()
    }
    return Normalisation(
        transforms, images, matrix, agreement, "none" if registration == "none" else "emission"
    )


def onto_grid(
    scan: Volume, working: WorkingScan, transform: Transform, grid: Volume, model: TargetModel
) -> Volume:
    """Resample a scan. Padding that reaches into the brain marks the end of the field of view: it is missing.

    Zeros that only surround the brain, as in a masked scan, stay zeros.
    """
    image = resample(scan, transform, grid)
    padding = Volume(working.padding.data.astype(np.float32), working.padding.affine)
    cut = model.core.copy()
    cut[cut] = sample(padding, transform.matrix, model.dense.points[:, cut[model.region]]) > 0.99
    if cut.sum() < 8:
        return image
    near = Volume(gaussian(cut, 16 / model.grid.voxel_mm), model.grid.affine)
    # Reslicing and binning mix the padding into its neighbours, so it is widened by a voxel.
    widened = resample(Volume(gaussian(padding.data, 0.8), padding.affine), transform, image).data > 0.15
    missing = widened & (regrid(near, image).data > 0)
    return Volume(np.where(missing, np.float32(np.nan), image.data), image.affine)
