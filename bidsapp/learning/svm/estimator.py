"""Feature selection, min-max scaling and an SVM, as one estimator."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bidsapp.learning.svm.machine import Kernel, balanced_bounds, fit_svm, kernel_matrix
from bidsapp.learning.svm.selection import choose_features
from bidsapp.learning.two_class import TwoClassEstimator


class SelectingSvm(TwoClassEstimator):
    """An SVM with LIBSVM's default parameters and equal class weights, on inputs scaled to -1 to 1.

    The columns of X are inputs that are always kept and then, if there are `candidates`: that many features,
    the same features of a rescan, and a clinical scale. Rescans and scale serve `choose_features` and are
    never inputs. Patients are the second class, or everyone if `all_patients`. Gaps take the training mean.

    With `pooled`, the chosen features together weigh as much as one kept input, which they would else swamp.
    """

    def __init__(
        self,
        kernel: Kernel = "linear",
        *,
        candidates: int = 0,
        all_patients: bool = False,
        pooled: bool = False,
    ) -> None:
        self.kernel = kernel
        self.candidates = candidates
        self.all_patients = all_patients
        self.pooled = pooled

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `choice_`, the `columns_` of X that are inputs, their scaling, and the support vectors."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        cases, kept = self._cases(y), X.shape[1]
        chosen = np.zeros(0, int)
        if self.candidates:
            kept -= 2 * self.candidates + 1
            features, rescans = np.hsplit(X[:, kept:-1], 2)
            self.choice_ = choose_features(features, rescans, X[:, -1], cases, cases | self.all_patients)
            chosen = kept + np.flatnonzero(self.choice_.chosen)
        columns = np.concatenate([np.arange(kept), chosen])
        low, high = np.fmin.reduce(X[:, columns]), np.fmax.reduce(X[:, columns])
        varying = high > low
        self.columns_, self.middle_ = columns[varying], (low + high)[varying] / 2
        self.mean_ = np.nanmean(X[:, self.columns_], axis=0)
        self.gain_ = 2 / (high - low)[varying]
        if self.pooled:
            self.gain_[self.columns_ >= kept] /= np.sqrt(max(len(chosen), 1))
        inputs = self._scaled(X)
        coef, self.intercept_ = fit_svm(self._kernel(inputs, inputs), balanced_bounds(cases))
        self.support_vectors_, self.dual_coef_ = inputs[coef != 0], coef[coef != 0]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Positive for the second class, and 1 or -1 on the margin."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return self._kernel(self._scaled(X), self.support_vectors_) @ self.dual_coef_ + self.intercept_

    def adjusted_like(self, columns: int) -> np.ndarray:
        """For removing confounds: a rescan takes its feature's fit, so that the two differ as they did."""
        like = np.arange(columns)
        like[columns - 1 - self.candidates : -1] -= self.candidates
        return like

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        inputs = X[:, self.columns_]
        return (np.where(np.isnan(inputs), self.mean_, inputs) - self.middle_) * self.gain_

    def _kernel(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return kernel_matrix(self.kernel, rows, columns, 1 / max(len(self.columns_), 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
