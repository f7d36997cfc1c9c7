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
        return self._decide(validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False))

    def relabelled_decisions(self, X: np.ndarray, labellings: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """What a fit to each of these labellings of X decides for `unseen`."""
        prepared = clone(self)._prepare(X)
        return np.array([prepared._learn(cases)._decide(unseen) for cases in labellings])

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

    def _decide(self, X: np.ndarray) -> np.ndarray:
        views = self.views or [self.members_]
        decisions = np.zeros((len(X), len(views)))
        if self.members_:
            scores, present = self._scores(X)
            for column, view in enumerate(views):
                available = present & np.isin(self.members_, view)
                for members in {row.tobytes(): row for row in available}.values():
                    rows = (available == members).all(axis=1)
                    offset, weights = self.pool_.combination(members)
                    decisions[rows, column] = offset + (scores[rows] - self.pool_.midpoints) @ weights
        return decisions if self.views else decisions[:, 0]

    def _scores(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A column for each of `members_`, and whether a row has enough of its values."""
        blocks, confounds = self._blocks(X)
        fitted = zip(self.members_, self.fits_, strict=True)
        scores = [fit.score(np.hstack([blocks[place], confounds])) for place, fit in fitted]
        present = [self.ridges_[place].covers(blocks[place]) for place in self.members_]
        return np.column_stack(scores), np.column_stack(present)

    def _blocks(self, X: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        *blocks, confounds = np.split(X, np.cumsum(self.widths or [X.shape[1] - self.n_confounds]), axis=1)
        return blocks, confounds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
