"""The compiled loops of fusion: a grid of SVMs, and FastICA."""

import numpy as np

from bidsapp.jit import kernel
from bidsapp.learning.svm.kernels import solve_svm


@kernel
def grid_credit(
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    costs: np.ndarray,
    bounds: np.ndarray,
    worth: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """The worth of the test rows that are called right, for each labelling, weight of `first` and cost.

    Both kernels have the training rows and then the test rows, and a column for each training row. `bounds`
    and `worth` have a row for each labelling, and are negative for controls.
    """
    n = first.shape[1]
    credit = np.zeros((len(bounds), len(weights), len(costs)))
    coef = np.zeros((len(bounds), len(costs), n))
    mixed, scaled = np.empty(first.shape), np.empty(n)
    for w, weight in enumerate(weights):
        for i in range(len(mixed)):
            for t in range(n):
                mixed[i, t] = weight * first[i, t] + (1 - weight) * second[i, t]
        for labelling in range(len(bounds)):
            for c, cost in enumerate(costs):
                # Each fit starts from that of the last weight or, at the first, from that of the last cost.
                own = coef[labelling, c]
                for t in range(n):
                    scaled[t] = cost * bounds[labelling, t]
                    if w == 0 and c > 0:
                        own[t] = coef[labelling, c - 1, t] * cost / costs[c - 1]
                intercept = solve_svm(mixed[:n], scaled, own, tolerance)
                for i, value in enumerate(worth[labelling]):
                    if (_dot(mixed[n + i], own) + intercept > 0) == (value > 0):
                        credit[labelling, w, c] += abs(value)
    return credit


@kernel
def fast_ica(white: np.ndarray, unmixing: np.ndarray, steps: int, tolerance: float) -> None:
    """Turn the rows of `unmixing` from their start into independent directions, one after the other.

    `white` has a row a person, and uncorrelated columns of unit variance. The contrast is log cosh.
    """
    n, k = white.shape
    new = np.empty(k)
    for j in range(k):
        own = unmixing[j]
        _orthonormalise(own, unmixing[:0])
        for _ in range(steps):
            new[:] = 0
            for i in range(n):
                bent = 1 - 2 / (np.exp(2 * _dot(white[i], own)) + 1)  # tanh, in half the time
                for t in range(k):
                    new[t] += bent * white[i, t] - (1 - bent * bent) * own[t]
            _orthonormalise(new, unmixing[:j])
            turn = 1 - abs(_dot(new, own))
            for t in range(k):
                own[t] = new[t]
            if turn < tolerance:
                break


@kernel
def _orthonormalise(vector: np.ndarray, others: np.ndarray) -> None:
    for j in range(len(others)):
        shared = _dot(vector, others[j])
        for t in range(len(vector)):
            vector[t] -= shared * others[j, t]
    length = max(np.sqrt(_dot(vector, vector)), 1e-300)
    for t in range(len(vector)):
        vector[t] /= length


@kernel
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for t in range(len(one)):
        total += one[t] * other[t]
    return total
