"""How well a registered scan agrees with the target."""

from dataclasses import dataclass

import numpy as np

from bidsapp.imaging.register.linear import RIGID, LinearProblem, blend_parts, intensity_terms
from bidsapp.imaging.register.model import Samples, TargetModel
from bidsapp.imaging.register.regression import correlation, regress_thinned, split_missing
from bidsapp.imaging.resample import sample
from bidsapp.imaging.transform import mean_distance_mm
from bidsapp.imaging.volume import Volume


@dataclass(frozen=True)
class Agreement:
    """Two correlations, taken after smoothing so that count noise costs little, and a second opinion."""

    outline: float
    """With the fitted intensity model, in and around the brain."""
    detail: float | None
    """With the target's pattern of grey matter, white matter and ventricles, away from the edge, if known."""
    unsettled_mm: float
    """How far a plain rigid fit, started from the result, moves away from it."""


def measure_agreement(scan: Volume, model: TargetModel, matrix: np.ndarray) -> Agreement:
    """Compare a scan with the target under a template-to-scan matrix."""
    samples = model.dense
    sampled = sample(scan, matrix, samples.points)
    values, present = split_missing(sampled)
    shape, _ = blend_parts(samples, sampled)
    terms = intensity_terms(samples, shape)
    fitted = regress_thinned(terms, values, present) @ terms

    def local_means(within: np.ndarray, fwhm_mm: float, *arrays: np.ndarray) -> np.ndarray:
        share, *sums = (model.blur_samples(v * within, fwhm_mm) for v in (np.float32(1), *arrays))
        return np.array(sums) / (share + 1e-6)

    core = present & model.core[model.region]
    bands = local_means(core, 9, values, shape) - local_means(core, 30, values, shape)
    outline = local_means(present, 14, values, fitted)
    return Agreement(
        outline=float(correlation(outline[0], outline[1], present)),
        detail=float(correlation(bands[0], bands[1], core)),
        unsettled_mm=_unsettled_mm(scan, model.sparse, matrix),
    )


def _unsettled_mm(scan: Volume, samples: Samples, matrix: np.ndarray) -> float:
    shape, slope = blend_parts(samples, sample(scan, matrix, samples.points))
    problem = LinearProblem.of(samples.points, intensity_terms(samples, shape), slope, RIGID)
    again = problem.solve(scan, matrix, 8, 0.3, robust=True)[0]
    return mean_distance_mm(np.linalg.solve(matrix, again), np.eye(4), samples.points)
