"""Accuracy and robustness of PCA with Fisher's discriminant over bootstrap replicates."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bidsapp.learning.confounds import Removal
from bidsapp.learning.gram import principal_axes
from bidsapp.learning.pca_fda.fisher import discriminants


class NoComponentsError(ValueError):
    """The sample has no variance to decompose."""


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Statistics of shape (replicates, numbers of components), NaN where a replicate has too few rows.

    Angles are in degrees, between a replicate's fit and the whole sample's. `no_information` is the accuracy
    that the whole sample's fit would have on unrelated labels. `axes` (rows, components) and `directions`
    (components) describe each fit, the whole sample's first.
    """

    training: np.ndarray
    out_of_bag: np.ndarray
    subspace_angle: np.ndarray
    fda_angle: np.ndarray
    no_information: np.ndarray
    axes: np.ndarray
    directions: np.ndarray

    def accuracies(self) -> dict[str, np.ndarray]:
        """Mean training and out-of-bag accuracy, and Efron and Tibshirani's .632 and .632+ estimates."""
        training, out_of_bag = np.nanmean(self.training, axis=0), np.nanmean(self.out_of_bag, axis=0)
        plain = 0.368 * training + 0.632 * out_of_bag
        bounded = np.maximum(out_of_bag, self.no_information)
        gap = np.maximum(training - bounded, 0)
        overfit = gap / np.where(gap > 0, training - self.no_information, 1)
        plus = plain - gap * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
        return {
            "training": training,
            "out_of_bag": out_of_bag,
            "accuracy_632": plain,
            "accuracy_632_plus": plus,
        }

    def discriminants(self, components: int) -> np.ndarray:
        """For each fit, one coefficient a scan that gives its discriminant image, of unit length."""
        directions = self.directions[:, :components]
        length = np.linalg.norm(directions, axis=1, keepdims=True)
        return np.einsum(
            "fnk,fk->fn", self.axes[..., :components], directions / np.where(length > 0, length, 1)
        )


def bootstrap(
    gram: np.ndarray,
    labels: np.ndarray,
    replicates: Iterable[np.ndarray],
    max_components: int = 15,
    confounds: np.ndarray | None = None,
) -> Bootstrap:
    """Refit on each replicate, given as how often it holds each row. Any `confounds` are removed in each.

    The statistics go up to the most components that the whole sample and half of the replicates support.
    """
    fits = (_fit(gram, drawn, max_components, confounds) for drawn in chain([np.ones(len(gram))], replicates))
    counts, axes, scatter, scores = (np.array(part) for part in zip(*fits, strict=True))
    number = int(np.count_nonzero((scatter[0] > 0) & ((scatter[1:] > 0).mean(axis=0) >= 0.5)))
    if number == 0:
        raise NoComponentsError("The rows do not differ from each other.")

    fitted = discriminants(scores, scatter, counts, labels)
    called = fitted.margins(scores)[..., :number] > 0
    right = called[1:] == labels[:, None]
    cosines = (gram @ axes[0]).T @ axes[1:]
    unsupported = np.where(scatter[1:, :number] > 0, 0, np.nan)
    positive = called[0].mean(axis=0)
    return Bootstrap(
        training=_weighted_share(right, counts[1:]) + unsupported,
        out_of_bag=_weighted_share(right, counts[1:] == 0) + unsupported,
        subspace_angle=_subspace_angles(cosines, number) + unsupported,
        fda_angle=_vector_angles(cosines, fitted.direction)[:, :number] + unsupported,
        no_information=labels.mean() * positive + (1 - labels.mean()) * (1 - positive),
        axes=axes,
        directions=fitted.direction,
    )


def _fit(
    gram: np.ndarray, counts: np.ndarray, number: int, confounds: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """The counts, the components over the rows as given, their scatter, and everyone's scores."""
    removal = None if confounds is None else Removal.fit(confounds, counts)
    adjusted = removal.from_gram(gram) if removal else gram
    axes, scatter = principal_axes(adjusted, counts, number)
    return counts, removal.on_raw(axes) if removal else axes, scatter, adjusted @ axes


def _weighted_share(right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = weights.sum(axis=1, keepdims=True)
    return (right * weights[..., None]).sum(axis=1) / np.where(total > 0, total, np.nan)


def _subspace_angles(cosines: np.ndarray, number: int) -> np.ndarray:
    """The largest principal angles, from the cosines between two orthonormal sets of components."""
    smallest = [np.linalg.svd(cosines[:, :k, :k], compute_uv=False)[:, -1] for k in range(1, number + 1)]
    return _degrees(np.stack(smallest, axis=1))


def _vector_angles(cosines: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The angles in voxel space between the first direction and the others, each in its own components."""
    terms = directions[0][:, None] * cosines * directions[1:, None, :]
    inner = terms.cumsum(axis=1).cumsum(axis=2).diagonal(axis1=1, axis2=2)
    lengths = np.sqrt((directions**2).cumsum(axis=1))
    return _degrees(inner / np.maximum(lengths[0] * lengths[1:], np.finfo(float).tiny))


def _degrees(cosine: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))
