"""Fisher's discriminant on the first 1, 2, 3, ... principal components, all at once.

The total scatter of component scores is diagonal, and differs from the within-class scatter by a matrix of
rank one. By the Sherman-Morrison formula, Fisher's direction is then the difference of the class means over
that diagonal, times a factor. So adding a component changes no earlier weight, and nothing is inverted.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Discriminants:
    """Arrays of shape (..., components). With k components, the weights are `direction[:k] * gain[k - 1]`."""

    direction: np.ndarray
    midpoint: np.ndarray
    gain: np.ndarray

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """Log odds of being a case, at equal priors, for each row of scores and each number of components."""
        terms = (scores - self.midpoint[..., None, :]) * self.direction[..., None, :]
        return terms.cumsum(axis=-1) * self.gain[..., None, :]


def discriminants(
    scores: np.ndarray, scatter: np.ndarray, counts: np.ndarray, labels: np.ndarray
) -> Discriminants:
    """Fit to scores (..., rows, components) on the principal axes of the sample that `counts` describes.

    Leading axes broadcast: over replicates, say, or over labellings. A sample that lacks a class gives
    margins of zero.
    """
    members = counts * labels, counts * ~labels
    cases, controls = (weights.sum(axis=-1, keepdims=True) for weights in members)
    case_mean, control_mean = (
        (weights[..., None, :] @ scores)[..., 0, :] / np.maximum(size, 1)
        for weights, size in zip(members, (cases, controls), strict=True)
    )
    difference = (case_mean - control_mean) * (cases * controls > 0)
    direction = difference / np.where(scatter > 0, scatter, np.inf)
    between = cases * controls / (cases + controls) * (difference * direction).cumsum(axis=-1)
    gain = (cases + controls) / np.maximum(1 - between, 1e-12)
    return Discriminants(direction, (case_mean + control_mean) / 2, gain)
