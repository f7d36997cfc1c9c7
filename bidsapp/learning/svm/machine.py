"""Support vector machines on precomputed kernels, without the 0.6 ms that scikit-learn spends around a fit.

Compiled loops call `kernels.solve_svm` directly.
"""

from typing import Literal

import numpy as np

from bidsapp.learning.svm.kernels import solve_svm

Kernel = Literal["linear", "polynomial", "rbf", "sigmoid"]
TOLERANCE = 1e-3


def kernel_matrix(kernel: Kernel, rows: np.ndarray, columns: np.ndarray, gamma: float) -> np.ndarray:
    """LIBSVM's kernels, with its default degree of 3 and offset of 0."""
    inner = rows @ columns.T
    if kernel == "linear":
        return inner
    if kernel == "rbf":
        return np.exp(gamma * (2 * inner - (rows**2).sum(axis=1)[:, None] - (columns**2).sum(axis=1)))
    inner *= gamma
    return np.tanh(inner) if kernel == "sigmoid" else inner * inner * inner


def balanced_bounds(cases: np.ndarray, training: np.ndarray | bool = True) -> np.ndarray:
    """The solver's bounds at cost 1, with equal weight on both classes; zero outside `training`.

    >>> balanced_bounds(np.array([True, False, False, True]), np.array([True, True, True, False])).tolist()
    [1.5, -0.75, -0.75, 0.0]
    """
    sizes = np.array([(cases & training).sum(), (~cases & training).sum()])
    case, control = sizes.sum() / 2 / np.maximum(sizes, 1)
    return np.where(training, np.where(cases, case, -control), 0.0)


def fit_svm(
    gram: np.ndarray, bounds: np.ndarray, start: np.ndarray | None = None, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, float]:
    """A coefficient for each row, and the intercept. `bounds` is the cost times `balanced_bounds`.

    >>> x = np.array([[0.0], [2.0]])
    >>> coef, intercept = fit_svm(x @ x.T, balanced_bounds(np.array([False, True])))
    >>> (x @ x.T @ coef + intercept).tolist()
    [-1.0, 1.0]
    """
    coef = np.zeros(len(bounds)) if start is None else np.array(start, dtype=np.float64)
    if gram.shape != (len(bounds), len(coef)) or len(bounds) != len(coef) or not np.isfinite(gram).all():
        raise ValueError("The kernel must be finite and square, with a bound and a start for each row.")
    gram, bounds = np.ascontiguousarray(gram, np.float64), np.ascontiguousarray(bounds, np.float64)
    return coef, solve_svm(gram, bounds, coef, tolerance)
