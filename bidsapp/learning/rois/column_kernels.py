"""Compiled sweeps over the columns of a table with a row a sample, which numpy would copy many times."""

import numpy as np

from bidsapp.jit import kernel


@kernel
def filled_moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean, its standard deviation once the mean fills its gaps, and its share of gaps."""
    mean, squares, known = np.zeros(X.shape[1]), np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for row in X:
        for k in range(len(row)):
            mean[k] += 0.0 if np.isnan(row[k]) else row[k]
            known[k] += 0.0 if np.isnan(row[k]) else 1.0
    mean /= np.maximum(known, 1.0)
    for row in X:
        for k in range(len(row)):
            squares[k] += 0.0 if np.isnan(row[k]) else (row[k] - mean[k]) ** 2
    return mean, np.sqrt(squares / len(X)), (len(X) - known) / len(X)


@kernel
def z_scores(X: np.ndarray, columns: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Of some columns, given their own means and spreads. Gaps become 0."""
    Z = np.empty((len(X), len(columns)))
    for i in range(len(X)):
        for k in range(len(columns)):
            value = X[i, columns[k]]
            Z[i, k] = 0.0 if np.isnan(value) else (value - mean[k]) / spread[k]
    return Z


@kernel
def class_moments(X: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance among the members."""
    mean, squares, rows = np.zeros(X.shape[1]), np.zeros(X.shape[1]), np.flatnonzero(members)
    for i in rows:
        for k in range(len(mean)):
            mean[k] += X[i, k]
    mean /= len(rows)
    for i in rows:
        for k in range(len(mean)):
            squares[k] += (X[i, k] - mean[k]) ** 2
    return mean, squares / len(rows)


@kernel
def overlap(X: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For each column, the share of the members that lie within the range of the others."""
    low, high, inside = np.full(X.shape[1], np.inf), np.full(X.shape[1], -np.inf), np.zeros(X.shape[1])
    for i in np.flatnonzero(~members):
        for k in range(len(low)):
            low[k], high[k] = min(low[k], X[i, k]), max(high[k], X[i, k])
    for i in np.flatnonzero(members):
        for k in range(len(low)):
            inside[k] += (X[i, k] >= low[k]) & (X[i, k] <= high[k])
    return inside / members.sum()
