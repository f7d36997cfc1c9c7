"""One calibrated log likelihood ratio from several members' scores, for any set of them that a person has."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

DOUBT = 2.0
"""A separation of √DOUBT standard errors counts half."""
LEAST_SEPARATION = 0.01
"""Members of no proven worth still rank people, with probabilities near one half."""
INDEPENDENT_PEOPLE = 10
"""The members' correlations are shrunk as if so many more people had shown none."""


class Pool:
    """From the training rows' leave-one-out scores: a column a member, and NaN where a row has none.

    The classes count alike among those who have a score, so that lacking one is never a sign of a class.
    """

    def __init__(self, scores: np.ndarray, cases: np.ndarray) -> None:
        self.cases, self.present = cases, np.isfinite(scores)
        counts = np.array([self.present[own].sum(axis=0) for own in (~cases, cases)])
        means = np.array([np.nansum(scores[own], axis=0) for own in (~cases, cases)]) / counts
        residuals = np.nan_to_num(scores - means[cases.astype(int)])
        variances = np.array([(residuals[own] ** 2).sum(axis=0) for own in (~cases, cases)]) / (counts - 1)
        difference = means[1] - means[0]
        # A score that repeats the label has no spread within the classes.
        self.spread = np.sqrt(variances.mean(axis=0) + 1e-3 * difference**2) + 1e-300
        self.midpoints = means.mean(axis=0)
        self.standard = np.nan_to_num(scores - self.midpoints) / self.spread
        self.separation = difference / self.spread
        found, error = self.separation.clip(0), (1 / counts).sum(axis=0)
        self.trusted = np.maximum(found**3 / (found**2 + DOUBT * error), LEAST_SEPARATION)
        self.correlation = _correlation(residuals, self.present)
        self._weights: dict[bytes, np.ndarray] = {}

    def combination(self, members: np.ndarray) -> tuple[float, np.ndarray]:
        """The offset, and the weights of the scores less `midpoints`, for one who has just these members."""
        weights = self.weights(members)
        believed, found = weights @ self.trusted, weights @ self.separation
        if found <= believed:
            return 0.0, weights / self.spread
        # Rows that lack some of the members take part with the rest, on the same scale.
        available = self.present & members
        codes = available @ (1 << np.arange(len(members)))
        _, first, kind = np.unique(codes, return_index=True, return_inverse=True)
        pooled = (np.array([self.weights(own) for own in available[first]])[kind] * self.standard).sum(axis=1)
        cases = np.bincount(kind, self.cases)
        rows = (codes > 0) & ((cases > 0) & (cases < np.bincount(kind)))[kind]
        offset, slope = platt(pooled[rows], self.cases[rows], kind[rows]) if rows.any() else (0, 0)
        if slope <= 0:
            return 0.0, weights / self.spread
        # The weights have seen these very rows, whose separation is therefore too good.
        return believed / found * offset, believed / found * slope * weights / self.spread

    def weights(self, members: np.ndarray) -> np.ndarray:
        """Those of the linear discriminant of the standardised scores, with none below zero."""
        if (key := members.tobytes()) not in self._weights:
            self._weights[key] = np.zeros(len(members))
            if members.any():
                root = np.linalg.cholesky(self.correlation[np.ix_(members, members)])
                self._weights[key][members] = nnls(root.T, np.linalg.solve(root, self.trusted[members]))[0]
        return self._weights[key]

    def shares(self) -> np.ndarray:
        """Each member's part of the distance between the classes, for one who has them all."""
        parts = self.weights(np.ones(len(self.trusted), bool)) * self.trusted
        return parts / parts.sum()


def platt(scores: np.ndarray, cases: np.ndarray, strata: np.ndarray | int = 0) -> tuple[float, float]:
    """The offset and slope of the log odds, with the classes weighted alike within each stratum.

    Platt's targets keep them finite where the classes do not overlap.
    """
    size = np.where(cases, cases.sum(), (~cases).sum())
    targets, cells = np.where(cases, size + 1, 1) / (size + 2), 2 * strata + cases
    counts = np.bincount(cells)
    weights = counts[cells ^ 1] / (counts[cells] + counts[cells ^ 1])
    design, fitted = np.column_stack([np.ones(len(scores)), scores]), np.zeros(2)
    for _ in range(50):
        p = expit(design @ fitted)
        curvature = design.T * (p * (1 - p) * weights) @ design + 1e-12 * np.eye(2)
        step = np.linalg.solve(curvature, (targets - p) * weights @ design)
        fitted += step
        if np.abs(design @ step).max() < 1e-4:
            break
    return float(fitted[0]), float(fitted[1])


def _correlation(residuals: np.ndarray, present: np.ndarray) -> np.ndarray:
    """From the rows that have both scores. Such a matrix need not be positive definite, and is made so."""
    shared = present.T @ present.astype(float)
    squares = residuals.T**2 @ present
    found = residuals.T @ residuals / (np.sqrt(squares * squares.T) + 1e-300)
    found *= shared / (shared + INDEPENDENT_PEOPLE)
    np.fill_diagonal(found, 1)
    values, vectors = np.linalg.eigh(found)
    return vectors * values.clip(0.02) @ vectors.T
