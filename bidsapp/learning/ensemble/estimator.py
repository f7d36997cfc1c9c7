"""A ridge classifier for each block of columns, pooled into one calibrated log likelihood ratio."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bidsapp.learning.ensemble.pooling import Pool
from bidsapp.learning.ensemble.ridge import Ridge
from bidsapp.learning.two_class import TwoClassEstimator


class Ensemble(TwoClassEstimator):
    """X holds the members' blocks side by side, then `n_confounds` columns, which are removed from each.

    Removing them beforehand would not do: it ties each row to the others, and a fit without a row would
    then know its label. A row that lacks most of a block is judged by the other members.

    `widths` are the blocks' numbers of columns; by default there is one block. With `image`, the first holds
    voxels, or `gram.coordinates`. With `views`, which are sets of members, there is a column of decisions
    for each, as if a row had no others.
    """

    def __init__(
        self,
        widths: Sequence[int] = (),
        image: bool = False,
        n_confounds: int = 0,
        views: Sequence[Sequence[int]] = (),
    ) -> None:
        self.widths = widths
        self.image = image
        self.n_confounds = n_confounds
        self.views = views

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `members_`, the places of the blocks that can be fitted; their `fits_`; and `pool_`."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        cases = self._cases(y)
        return self._prepare(X)._learn(cases)

    def decision_function(self, X: Any) -> np.ndarray:
        """Log odds of the second class, at even prior."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return self._decide(*self._unseen(X))

    def relabelled_decisions(self, X: np.ndarray, labellings: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """What a fit to each of these labellings of X decides for `unseen`."""
        prepared = clone(self)._prepare(X)
        tested = prepared._unseen(unseen)
        return np.array([prepared._learn(cases)._decide(*tested) for cases in labellings])

    def _prepare(self, X: np.ndarray) -> Self:
        blocks, confounds = self._blocks(X)
        self.ridges_ = [
            Ridge(block, confounds, self.image and place == 0) for place, block in enumerate(blocks)
        ]
        return self

    def _learn(self, cases: np.ndarray) -> Self:
        fits = {}
        for place, ridge in enumerate(self.ridges_):
            fit = ridge.fit(cases)
            if fit and min(np.isfinite(fit.left_out[own]).sum() for own in (cases, ~cases)) >= 2:
                fits[place] = fit
        self.members_ = list(fits)
        self.fits_ = list(fits.values())
        if fits:
            self.pool_ = Pool(np.column_stack([fit.left_out for fit in self.fits_]), cases)
        return self

    def _unseen(self, X: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """What no label enters: each block's distances, and a column of the rows that have enough of it."""
        blocks, confounds = self._blocks(X)
        pairs = list(zip(self.ridges_, blocks, strict=True))
        present = np.column_stack([ridge.covers(block) for ridge, block in pairs])
        return [ridge.distances(block, confounds) for ridge, block in pairs], present

    def _decide(self, distances: list[np.ndarray], present: np.ndarray) -> np.ndarray:
        views = self.views or [self.members_]
        decisions = np.zeros((len(present), len(views)))
        if self.members_:
            fitted = zip(self.members_, self.fits_, strict=True)
            scores = np.column_stack([distances[place] @ fit.weights for place, fit in fitted])
            for column, view in enumerate(views):
                available = present[:, self.members_] & [place in view for place in self.members_]
                for members in {row.tobytes(): row for row in available}.values():
                    rows = (available == members).all(axis=1)
                    offset, weights = self.pool_.combination(members)
                    decisions[rows, column] = offset + (scores[rows] - self.pool_.midpoints) @ weights
        return decisions if self.views else decisions[:, 0]

    def _blocks(self, X: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        *blocks, confounds = np.split(X, np.cumsum(self.widths or [X.shape[1] - self.n_confounds]), axis=1)
        return blocks, confounds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
