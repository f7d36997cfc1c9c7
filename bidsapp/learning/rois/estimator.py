"""A classifier that learns from each ROI of a person, and calls the person."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bidsapp.learning.rois.column_kernels import filled_moments, z_scores
from bidsapp.learning.rois.ranking import by_fisher, by_poe_acc
from bidsapp.learning.rois.spaces import BOTTLENECK, LinearSpace, NonlinearSpace
from bidsapp.learning.two_class import TwoClassEstimator

RANKINGS = {"fisher": by_fisher, "poe-acc": by_poe_acc}
MOST_MISSING = 0.1


class RoiDiscriminant(TwoClassEstimator):
    """The best `n_features` by "fisher" or "poe-acc", in the space of "lda" or of "nda".

    A row is a person: the same features of each of `rois` regions, one region after another. So no split can
    part them. The person's decision is the mean over the regions that have any value. A feature is not
    eligible if it is constant, or missing in over a tenth of the training regions; gaps take its mean there.
    """

    def __init__(
        self,
        rois: int = 1,
        selection: str = "fisher",
        standardise: bool = True,
        space: str = "nda",
        n_features: int = 10,
        random_state: int = 0,
    ) -> None:
        self.rois = rois
        self.selection = selection
        self.standardise = standardise
        self.space = space
        self.n_features = n_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `features_` (places within a region, best first), their `scores_`, and `space_`.

        `embedding_` is where the training regions lie in it, by person, region and axis; NaN for nowhere.
        """
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", ensure_all_finite="allow-nan")
        if self.selection not in RANKINGS or self.space not in ("lda", "nda") or X.shape[1] % self.rois:
            raise ValueError(f"{self!r} has an unknown option, or does not fit {X.shape[1]} columns.")
        samples, present = self._samples(X)
        samples, cases = samples[present], self._cases(y).repeat(self.rois)[present]
        self.features_, self.scores_ = np.zeros(0, int), np.zeros(0)
        self.space_: LinearSpace | NonlinearSpace | None = None
        self.embedding_ = np.full((len(X), self.rois, 1 if self.space == "lda" else BOTTLENECK), np.nan)
        if cases.any() and not cases.all():
            self._select(samples, cases)
        if len(self.features_):
            inputs, linear = self._inputs(samples), self.space == "lda"
            self.space_ = (
                LinearSpace(inputs, cases) if linear else NonlinearSpace(inputs, cases, self.random_state)
            )
            self.embedding_[present.reshape(len(X), -1)] = self.space_.coordinates(inputs)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The mean margin of each person's regions; 0 where there is nothing to go by."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        samples, present = self._samples(X)
        margins = self.space_.margins(self._inputs(samples)) if self.space_ else np.zeros(len(samples))
        weights = present.reshape(len(X), -1)
        return (margins.reshape(len(X), -1) * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)

    def _select(self, samples: np.ndarray, cases: np.ndarray) -> None:
        mean, spread, gaps = filled_moments(samples)
        eligible = np.flatnonzero((spread > 1e-12 * np.abs(mean)) & (gaps <= MOST_MISSING + 1e-12))
        if not len(eligible):
            return
        Z = z_scores(samples, eligible, mean[eligible], spread[eligible])
        best, self.scores_ = RANKINGS[self.selection](Z, cases, self.n_features)
        self.features_ = eligible[best]
        self.mean_, self.scale_ = mean[self.features_], spread[self.features_] if self.standardise else 1.0

    def _samples(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples = X.reshape(len(X) * self.rois, -1)
        return samples, ~np.isnan(samples).all(axis=1)

    def _inputs(self, samples: np.ndarray) -> np.ndarray:
        return np.nan_to_num(samples[:, self.features_] - self.mean_) / self.scale_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
