"""A scan's brain voxels, with what it lacks filled in. Training and prediction must do this alike."""

from functools import cache

import numpy as np

from bidsapp.dataset.tracers import DIRECT
from bidsapp.imaging.smooth import smooth
from bidsapp.imaging.volume import Volume
from bidsapp.template import blend, bundled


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
    parts = smooth(bundled.target(target), fwhm_mm).data[None] if target in DIRECT else blend.tissues(fwhm_mm)
    return parts[:, bundled.mask("brain")].astype(np.float64)
