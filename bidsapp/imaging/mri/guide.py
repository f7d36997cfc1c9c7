"""Normalise an emission scan of any tracer through the same person's T1w."""

from functools import partial

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from bidsapp.imaging.mri.anatomy import Anatomy
from bidsapp.imaging.normalise import Normalisation, onto_grid
from bidsapp.imaging.register.agreement import Agreement
from bidsapp.imaging.register.information import JointHistogram
from bidsapp.imaging.register.prepare import prepare
from bidsapp.imaging.register.search import find_brain
from bidsapp.imaging.resample import sample
from bidsapp.imaging.transform import Transform, mean_distance_mm
from bidsapp.imaging.volume import Volume

NUDGE = np.array([3.0, -3, 3, -3, 3, -3])


def normalise_guided(scan: Volume, t1: Volume, template_to_t1: Transform, anatomy: Anatomy) -> Normalisation:
    """Register the scan rigidly to the bias-corrected T1w by mutual information, and follow the T1w's warp.

    The results are keyed "affine" and "deformable", as `normalise` has them.
    """
    working, to_t1 = prepare(scan), template_to_t1.matrix
    head = anatomy.outlines("T1w")[0]
    points = apply_affine(to_t1, head.dense.points.T)
    centre = apply_affine(to_t1, head.dense.centre)
    levels = sample(prepare(t1).around(points), np.eye(4), points.T)
    points, levels = points[~np.isnan(levels)].T, levels[~np.isnan(levels)]

    # The tracer's pattern is unknown, so the search is made for each kind; the headers may be right too.
    found = [find_brain(working.coarse, outline) for outline in anatomy.outlines("emission")]
    starts = [np.eye(4), *(_rigid(matrix @ np.linalg.inv(to_t1), centre) for matrix in found)]
    rough = [
        (*_maximise(part, points[:, ::13], levels[::13], start, centre), part)
        for start in starts
        for part in [working.around(apply_affine(start, points.T[::50]))]
    ]
    _, start, part = max(rough, key=lambda result: result[0])
    fit = partial(_maximise, part, centre=centre)
    _, rigid = fit(points[:, ::2], levels[::2], start)

    _, again = fit(points[:, 1::6], levels[1::6], rigid @ _motion(NUDGE, centre))
    agreement = Agreement(
        outline=JointHistogram(levels).correlation_ratio(sample(part, rigid, points)),
        detail=None,
        unsettled_mm=mean_distance_mm(rigid @ to_t1, again @ to_t1, head.few.points[:, head.few.in_brain]),
    )
    matrix = rigid @ to_t1
    transforms = {"affine": Transform(matrix), "deformable": Transform(matrix, template_to_t1.warps)}
    images = {
        name: onto_grid(scan, working, t, anatomy.brain, anatomy.tissues) for name, t in transforms.items()
    }
    return Normalisation(transforms, images, matrix, agreement, "guided")


def _maximise(
    scan: Volume, points: np.ndarray, levels: np.ndarray, start: np.ndarray, centre: np.ndarray
) -> tuple[float, np.ndarray]:
    """The most mutual information that a rigid motion from `start` reaches, and its T1w-to-scan matrix."""
    histogram = JointHistogram(levels)
    best = minimize(
        lambda move: -histogram.information(sample(scan, start @ _motion(move, centre), points)),
        np.zeros(6),
        method="Powell",
        options={"xtol": 0.01, "ftol": 2e-4, "maxfev": 500},
    )
    return -best.fun, start @ _motion(best.x, centre)


def _motion(move: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Three shifts in millimetres and three turns in degrees, about a point."""
    turn = Rotation.from_rotvec(move[3:], degrees=True).as_matrix()
    return from_matvec(turn, centre + move[:3] - turn @ centre)


def _rigid(matrix: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The rigid map nearest to an affine one, which sends `centre` to the same place."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    return from_matvec(left @ right, apply_affine(matrix, centre) - left @ right @ centre)
