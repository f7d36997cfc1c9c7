"""Ridge regression on two classes, with every training row's leave-one-out score in closed form.

Its direction is that of a regularised linear discriminant. All that costs time is free of the labels, so a
permutation costs a few products of a matrix and a vector.
"""

from dataclasses import dataclass

import numpy as np

from bidsapp.learning.confounds import Removal

PENALTIES = np.array([0.1, 0.3, 1, 3, 10])
"""In units of the columns' total variance. At 1, the prior expects as much signal as noise."""
LIMIT_SD = 4.0
FEWEST = 5
"""A column that fewer people have tells nothing, and its mean is too nearly one person's value."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A score: `weights` times the columns' distances from `mean`, up to `limit`. Gaps count as the mean.

    The last columns are the confounds, whose weights take their effect out again.
    """

    mean: np.ndarray
    weights: np.ndarray
    limit: np.ndarray
    left_out: np.ndarray
    """Each training row's score by a fit without it; NaN if it has none."""
    dual: np.ndarray
    """An image's weights as a sum of the training rows."""


class Ridge:
    """The training rows of one source, ready to be fitted to any labels.

    Columns of a table are standardised, and count up to `LIMIT_SD`. Those of an `image` are left as they are.
    `present` marks the rows that have at least half of the `used` columns. No other row has any effect.
    """

    def __init__(self, X: np.ndarray, confounds: np.ndarray, image: bool = False) -> None:
        self.used = np.isfinite(X).sum(axis=0) >= FEWEST
        self.present = self.covers(X)
        X, confounds = X[self.present], confounds[self.present]
        known = np.maximum(np.isfinite(X).sum(axis=0), 1)
        mean = np.nansum(X, axis=0) / known
        centred = np.nan_to_num(X - mean)
        spread = np.sqrt((centred**2).sum(axis=0) / known)
        limit = np.full(len(spread), np.inf) if image else LIMIT_SD * spread
        self.removal = Removal.fit(confounds, np.ones(len(X)))
        self.leverage = 1 / max(len(X), 1) + np.einsum("ij,ji->i", self.removal.design, self.removal.weights)
        # Of a column that is constant, or is itself a confound, only rounding is left.
        left = np.sqrt((self._residuals(centred) ** 2).sum(axis=0) / known)
        varying = (left > 1e-6 * spread + 1e-12 * np.abs(mean)) & (known >= FEWEST) | image
        self.scale = varying / np.where(varying & (not image), left, 1)
        self.values = centred.clip(-limit, limit)
        self.adjusted = self._residuals(self.values) * self.scale
        self.scatter, self.axes = _spectrum(self.adjusted)
        self.penalties = PENALTIES * self.scatter.sum() / max(len(X), 1)
        self.shrinkage = self.scatter / (self.scatter + self.penalties[:, None])
        self.own_weight = self.shrinkage @ self.axes.T**2
        self.complexity = -np.log1p(-self.shrinkage).sum(axis=1)
        self.rest = np.where(self.leverage < 1 - 1e-6, 1 - self.leverage, np.nan)
        self.mean = np.r_[mean, self.removal.mean]
        self.limit = np.r_[limit, np.full(confounds.shape[1], np.inf)]

    def distances(self, X: np.ndarray, confounds: np.ndarray) -> np.ndarray:
        """Of any rows: what the weights of a `Fit` multiply."""
        return np.nan_to_num(np.hstack([X, confounds]) - self.mean).clip(-self.limit, self.limit)

    def covers(self, X: np.ndarray) -> np.ndarray:
        """Which rows have enough values for a score."""
        return (2 * np.isfinite(X[:, self.used]).sum(axis=1) >= self.used.sum()) & self.used.any()

    def fit(self, cases: np.ndarray) -> Fit | None:
        """With the penalty of greatest marginal likelihood. None, if there is nothing to learn from."""
        own = cases[self.present]
        if min(own.sum(), (~own).sum()) < 2 or not len(self.scatter):
            return None
        target = self._residuals(own.astype(float))
        along, total = target @ self.axes, target @ target
        if total < 1e-9:
            return None
        freedom = len(own) - self.leverage.sum()
        misfit = np.maximum(total - self.shrinkage @ along**2, 1e-12)
        best = np.argmin(self.complexity + freedom * np.log(misfit))
        errors = target - self.axes @ (self.shrinkage[best] * along)
        # The whole prediction without a row, less that from the intercept and the confounds alone. Those
        # would tilt against the row's own class, and so rank noise below chance.
        left_out, dual = np.full(len(cases), np.nan), np.zeros(len(cases))
        left_out[self.present] = target / self.rest - errors / (self.rest - self.own_weight[best])
        dual[self.present] = errors / self.penalties[best]
        weights = dual[self.present] @ self.adjusted * self.scale
        # Limiting moves the mean a little, which the midpoint of the left-out scores must share.
        raw = self.values @ weights
        left_out += raw.mean()
        slopes = self.removal.weights @ raw / self.removal.reach
        return Fit(self.mean, np.concatenate([weights, -slopes]), self.limit, left_out, dual)

    def _residuals(self, X: np.ndarray) -> np.ndarray:
        centred = X - X.sum(axis=0) / max(len(X), 1)
        return self.removal.from_rows(centred) if self.removal.design.size else centred


def _spectrum(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of X Xᵀ that are not zero, and their vectors, by way of the smaller product."""
    wide = X.shape[1] >= len(X)
    values, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = values > 1e-10 * values.max(initial=0)
    return values[kept], vectors[:, kept] if wide else X @ vectors[:, kept] / np.sqrt(values[kept])
