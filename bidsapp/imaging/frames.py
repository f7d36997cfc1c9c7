"""Realign and average the frames of a dynamic scan, one frame in memory at a time."""

from collections.abc import Iterable, Sequence

import numpy as np

from bidsapp.imaging.register.linear import RIGID, LinearProblem
from bidsapp.imaging.register.prepare import prepare
from bidsapp.imaging.register.regression import correlation, split_missing
from bidsapp.imaging.register.search import brain_sized_blobs
from bidsapp.imaging.resample import resample, sample
from bidsapp.imaging.smooth import coarsen, smooth
from bidsapp.imaging.transform import Transform, mean_distance_mm
from bidsapp.imaging.volume import Volume

STILL_MM = 0.3
"""A smaller motion is within the estimate's noise, and not worth an interpolation's blur."""
HEAD_RADIUS_MM, BRAIN_RADIUS_MM, SPACING_MM = 95, 70, 6


def average_frames(
    frames: Iterable[Volume], weights: Sequence[float], factors: Sequence[float] | None = None
) -> tuple[Volume, float]:
    """The weighted mean of the realigned frames, each times its factor, and the largest motion in mm.

    Each frame is aligned rigidly with the mean of those before it, so the result lies as the first does.
    Frames with nothing in them are left out.
    """
    running = None
    for frame, weight, factor in zip(frames, weights, factors or [1.0] * len(weights), strict=True):
        if len(weights) > 1 and np.any(frame.data > 0):
            running = running or _RunningMean(frame)
            running.add(frame, weight, factor)
    return (frame, 0.0) if running is None else (running.mean(), running.largest_mm)


class _RunningMean:
    def __init__(self, first: Volume) -> None:
        self.sums = Volume(np.zeros(first.data.shape, np.float32), first.affine)
        self.weights = np.zeros(first.data.shape, np.float32)
        self.total = self.total_at_reference = self.largest_mm = 0.0
        self.motion = np.eye(4)

    def mean(self) -> Volume:
        with np.errstate(invalid="ignore"):
            return Volume(self.sums.data / self.weights, self.sums.affine)

    def add(self, frame: Volume, weight: float, factor: float) -> None:
        if self.total:
            if self.total >= 1.5 * self.total_at_reference:  # the mean has gained enough counts to do better
                self.reference, self.total_at_reference = _Reference(self.mean()), self.total
            self.motion, moved_mm = self.reference.align(frame, self.motion)
            self.largest_mm = max(self.largest_mm, moved_mm)
            if moved_mm > STILL_MM:
                frame = resample(frame, Transform(self.motion), self.sums)
        values, present = split_missing(frame.data)
        self.sums.data[...] += values * np.float32(weight * factor)
        self.weights += present * np.float32(weight)
        self.total += weight


class _Reference:
    """The head in an image, as a target for rigid fits."""

    def __init__(self, image: Volume) -> None:
        working = prepare(image)
        steps = np.arange(-HEAD_RADIUS_MM, HEAD_RADIUS_MM, SPACING_MM)
        offsets = np.array(np.meshgrid(steps, steps, steps)).reshape(3, -1)
        radii = np.linalg.norm(offsets, axis=0)
        points = offsets + brain_sized_blobs(working.coarse)[0][:, None]
        self.brain = points[:, radii < BRAIN_RADIUS_MM][:, ::20]
        points = points[:, radii < HEAD_RADIUS_MM]

        shifts = np.tile(np.eye(4), (7, 1, 1))
        shifts[1:, :3, 3] = 2 * np.vstack([np.eye(3), -np.eye(3)])
        values = sample(_blurred(image), shifts, points) / np.float32(working.level)
        usable = ~np.isnan(values).any(axis=0)
        values = values[:, usable]
        # The square lets contrast change a little between frames, as the tracer goes on being taken up.
        terms = np.array([values[0], np.ones_like(values[0]), (values[0] - 0.5) ** 2])
        self.problem = LinearProblem.of(points[:, usable], terms, (values[1:4] - values[4:]) / 4, RIGID)

    def align(self, frame: Volume, start: np.ndarray) -> tuple[np.ndarray, float]:
        """The reference-to-frame matrix (`start` if the frame is mere noise), and the brain's move."""
        blurred = _blurred(frame)
        level = float(np.abs(split_missing(sample(blurred, start, self.problem.points))[0]).mean()) or 1.0
        blurred = Volume(blurred.data * np.float32(self.problem.columns[0].mean() / level), blurred.affine)
        matrix, fitted, sampled = self.problem.solve(blurred, start, 40, 0.02)
        if correlation(fitted, *split_missing(sampled)) < 0.5:
            matrix = start
        return matrix, mean_distance_mm(matrix, np.eye(4), self.brain)


def _blurred(image: Volume) -> Volume:
    return smooth(coarsen(image, 4.2), 9, truncate=2.5)
