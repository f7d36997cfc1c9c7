"""A scan's brain voxels, with what it lacks filled in. Training and prediction must do this alike."""

from functools import cache

import numpy as np

from bidsapp.dataset.tracers import DIRECT
from bidsapp.imaging.smooth import smooth
from bidsapp.imaging.volume import Volume
from bidsapp.template import blend, bundled, space


def brain_values(scan: Volume, target: str, fwhm_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The values, and where they were gaps. Those come from the smoothed target, fitted to the rest."""
    values = scan.data[bundled.mask("brain")].astype(np.float32, copy=False)
    gaps = ~np.isfinite(values)
    if gaps.any():
        parts = _parts(target, fwhm_mm)
        values[gaps] = blend.uptakes(parts, values) @ parts[:, gaps]
    return values, gaps


@cache
def _parts(target: str, fwhm_mm: float) -> np.ndarray:
    if target in DIRECT:
        parts = smooth(Volume(bundled.image(f"target-{target}"), space.AFFINE), fwhm_mm).data[None]
    else:
        parts = blend.tissues(fwhm_mm)
    return parts[:, bundled.mask("brain")].astype(np.float64)
