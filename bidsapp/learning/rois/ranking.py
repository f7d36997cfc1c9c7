"""The best features by Fisher's coefficient and by POE+ACC. Both classes weigh the same.

Each takes z-scores without gaps, and gives the chosen columns, best first, with their scores.
"""

import numpy as np

from bidsapp.learning.rois.column_kernels import class_moments, overlap


def by_fisher(Z: np.ndarray, cases: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The squared difference of the class means, over the mean variance within the classes.

    >>> by_fisher(np.array([[0.0, 0], [2, 2], [1, 4], [3, 6]]), np.arange(4) > 1, 2)
    (array([1, 0]), array([16.,  1.]))
    """
    (first, first_variance), (second, second_variance) = class_moments(Z, cases), class_moments(Z, ~cases)
    with np.errstate(divide="ignore"):
        scores = (first - second) ** 2 * 2 / (first_variance + second_variance)
    # Rounded, so that of two features that are the same the first wins on any machine.
    best = np.argsort(-scores.astype(np.float32), kind="stable")[:count]
    return best, scores[best]


def by_poe_acc(Z: np.ndarray, cases: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """First the least probability of error, then the least mean of that and of the correlation so far.

    A sample is an error where it lies within the other class's range. Fisher's coefficient settles ties.
    """
    order, _ = by_fisher(Z, cases, Z.shape[1])
    errors = (overlap(Z, cases) + overlap(Z, ~cases)) / 2
    picked: list[int] = []
    scores, correlations = [], np.zeros(len(order))
    for taken in range(min(count, len(order))):
        score = (errors + correlations / taken) / 2 if taken else errors.copy()
        score[picked] = np.inf
        picked.append(order[score[order].round(9).argmin()])
        scores.append(score[picked[-1]])
        correlations += np.abs(Z[:, picked[-1]].copy() @ Z) / len(Z)
    return np.array(picked), np.array(scores)
