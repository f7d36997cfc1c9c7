"""Feature selection, min-max scaling and SVMs, as one estimator."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bidsapp.learning.svm.machine import Kernel, balanced_bounds, fit_svm, kernel_matrix
from bidsapp.learning.svm.selection import choose_features
from bidsapp.learning.two_class import TwoClassEstimator


class Variant(NamedTuple):
    """An SVM that reads some `fixed` inputs, by their places or else all, and the `chosen` features or not.

    With `pooled`, the chosen features together weigh as much as one fixed input, which they would else swamp.
    """

    kernel: Kernel = "linear"
    fixed: tuple[int, ...] | None = None
    chosen: bool = True
    pooled: bool = False


class SelectingSvm(TwoClassEstimator):
    """SVMs with LIBSVM's default parameters and equal class weights, on inputs scaled to -1 to 1.

    The columns of X are the fixed inputs and then, if there are `candidates`: that many features, the same
    features of a rescan, and a clinical scale. Rescans and scale serve `choose_features` and are never
    inputs. Patients are the second class, or everyone if `all_patients`. Gaps take the training mean.

    Several `variants` share one selection, and `decision_function` then has a column for each.
    """

    def __init__(
        self, variants: tuple[Variant, ...] = (Variant(),), *, candidates: int = 0, all_patients: bool = False
    ) -> None:
        self.variants = variants
        self.candidates = candidates
        self.all_patients = all_patients

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `choice_`, the `columns_` of X that are inputs, their scaling, and `machines_`."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        cases = self._cases(y)
        columns = np.arange(self._fixed())
        if self.candidates:
            features, rescans = np.hsplit(X[:, self._fixed() : -1], 2)
            self.choice_ = choose_features(features, rescans, X[:, -1], cases, cases | self.all_patients)
            columns = np.append(columns, self._fixed() + np.flatnonzero(self.choice_.chosen))
        low, high = np.fmin.reduce(X[:, columns]), np.fmax.reduce(X[:, columns])
        varying = high > low
        self.columns_, self.middle_ = columns[varying], (low + high)[varying] / 2
        self.mean_, self.gain_ = np.nanmean(X[:, self.columns_], axis=0), 2 / (high - low)[varying]
        self.inputs_, bounds = self._scaled(X), balanced_bounds(cases)
        self.machines_ = [fit_svm(self._kernel(variant, self.inputs_), bounds) for variant in self.variants]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Positive for the second class, and 1 or -1 on the margin."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        inputs = self._scaled(X)
        decisions = [
            self._kernel(variant, inputs) @ coef + intercept
            for variant, (coef, intercept) in zip(self.variants, self.machines_, strict=True)
        ]
        return np.transpose(decisions) if len(decisions) > 1 else decisions[0]

    def adjusted_like(self, columns: int) -> np.ndarray:
        """For removing confounds: a rescan takes its feature's fit, so that the two differ as they did."""
        like = np.arange(columns)
        like[columns - 1 - self.candidates : -1] -= self.candidates
        return like

    def _fixed(self) -> int:
        return self.n_features_in_ - (2 * self.candidates + 1 if self.candidates else 0)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        inputs = X[:, self.columns_]
        return (np.where(np.isnan(inputs), self.mean_, inputs) - self.middle_) * self.gain_

    def _kernel(self, variant: Variant, inputs: np.ndarray) -> np.ndarray:
        """Between these inputs and the training rows'."""
        chosen = self.columns_ >= self._fixed()
        read = ~chosen if variant.fixed is None else (self.columns_[:, None] == variant.fixed).any(axis=1)
        read |= chosen & variant.chosen
        weights = np.where(chosen & variant.pooled, 1 / np.sqrt(max(chosen.sum(), 1)), 1)[read]
        rows, columns = inputs[:, read] * weights, self.inputs_[:, read] * weights
        return kernel_matrix(variant.kernel, rows, columns, 1 / max(read.sum(), 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
