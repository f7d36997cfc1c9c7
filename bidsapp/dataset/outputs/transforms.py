"""Transforms in ITK's formats, which ANTs and nitransforms apply.

ITK names a transform for the image that it moves, from the scan to the template, but stores the map of
points the other way, as we do. Its axes are LPS.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from bidsapp.dataset.files import sidecar_of, write_image, write_json, write_text
from bidsapp.imaging.transform import Transform
from bidsapp.imaging.volume import Volume
from bidsapp.template import space

FIELD_MM = 6.0
FINE_FIELD_MM = 4.0
"""For a map with local warps, as around the hippocampi."""
_PADDING = 4  # Readers that interpolate with splines ring at a field's edge.
_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def write_affine(path: Path, template_to_scan: np.ndarray, sidecar: Mapping[str, Any]) -> None:
    """Write an ITK text transform."""
    lps = _TO_LPS @ template_to_scan @ _TO_LPS
    parameters = " ".join(f"{value + 0:.9g}" for value in (*lps[:3, :3].ravel(), *lps[:3, 3]))
    write_json(sidecar_of(path), sidecar)
    write_text(
        path,
        "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {parameters}\nFixedParameters: 0 0 0\n",
    )


def write_field(path: Path, template_to_scan: Transform, sidecar: Mapping[str, Any]) -> None:
    """Write the whole map, affine part included, as one displacement field on a coarse grid."""
    fine = len(template_to_scan.warps) > 1
    step_mm = FINE_FIELD_MM if fine else FIELD_MM
    extent_mm = (np.array(space.SHAPE) - 1) * np.diag(space.AFFINE)[:3]
    shape = np.ceil(extent_mm / step_mm).astype(int) + 1 + 2 * _PADDING
    affine = from_matvec(step_mm * np.eye(3), space.AFFINE[:3, 3] - _PADDING * step_mm)
    axes_mm = Volume(np.empty(shape, bool), affine).axes_mm
    points = np.stack(np.meshgrid(*axes_mm, indexing="ij"), axis=-1)
    warped = points + np.moveaxis(template_to_scan.displacement(axes_mm), 0, -1)
    moves = (apply_affine(template_to_scan.matrix, warped) - points) * np.diag(_TO_LPS)[:3]
    if fine:  # Without the digits that mean nothing, the file is half the size.
        moves = np.round(moves * 32) / 32
    write_image(path, Volume(moves[:, :, :, None, :], affine), sidecar, intent="vector")
