"""A stand-in target for tracers whose disease decides whether cortex or white matter is brighter."""

import numpy as np

from bidsapp.imaging.resample import regrid
from bidsapp.imaging.smooth import smooth
from bidsapp.imaging.volume import Volume
from bidsapp.template import bundled


def tissues(fwhm_mm: float) -> np.ndarray:
    """Smoothed maps of cerebral and cerebellar grey matter, white matter, fluid and scalp."""
    head, cerebellum = bundled.anatomy(), bundled.mask("cerebellum")
    parts = (head.grey * ~cerebellum, head.grey * cerebellum, head.white, head.fluid, head.soft)
    return np.array([smooth(head.volume(part), fwhm_mm).data for part in parts])


def uptakes(parts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weights, none below zero, with which the parts best add up to the values that are present."""
    from scipy.optimize import nnls

    present = np.isfinite(values)
    return nnls(parts[:, present].T, values[present])[0] if present.any() else np.zeros(len(parts))


def resembling(scan: Volume) -> Volume:
    """The blend of tissues that is most like a scan in template space."""
    head, parts = bundled.anatomy(), tissues(6)
    weights = uptakes(parts, regrid(scan, head.brain).data)
    # A scan that lies elsewhere must still meet a head, so that it is told how far away it is.
    weights = weights / (weights.max() or 1) + 0.01
    return head.volume(np.tensordot(weights.astype(np.float32), parts, 1))
