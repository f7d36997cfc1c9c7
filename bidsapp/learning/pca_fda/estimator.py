"""Principal component analysis followed by Fisher discriminant analysis."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bidsapp.learning.gram import principal_axes
from bidsapp.learning.pca_fda.fisher import Discriminants, discriminants
from bidsapp.learning.two_class import TwoClassEstimator
from bidsapp.learning.validation.splits import blind_folds


class PcaFda(TwoClassEstimator):
    """Fisher's discriminant on the leading principal components, with equal priors.

    Without `n_components`, the number up to `max_components` with the best balanced accuracy over inner
    folds of the training rows is taken, and the smallest among equals. With `kernel="precomputed"`, X holds
    inner products with the training rows, as for scikit-learn's SVC.

    >>> X = np.array([[0.0, 1], [1, 0], [1, 2], [7, 1], [8, 0], [8, 2]])
    >>> PcaFda(n_components=1).fit(X, ["CN"] * 3 + ["AD"] * 3).predict([[6, 1]]).tolist()
    ['AD']
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_components: int = 15,
        inner_folds: int = 5,
        kernel: Literal["linear", "precomputed"] = "linear",
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.inner_folds = inner_folds
        self.kernel = kernel
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `n_components_`, and `coef_` and `intercept_` on the columns of X."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        cases = self._cases(y)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be square; got shape {X.shape}.")
        axes, fitted, (k,) = self._fit(X, cases[None])
        weights = fitted.direction[0, :k] * fitted.gain[0, k - 1]
        self.n_components_ = int(k)
        self.coef_ = axes[:, :k] @ weights
        self.intercept_ = -float(fitted.midpoint[0, :k] @ weights)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Log odds of the second class."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_ + self.intercept_

    def relabelled_decisions(self, train: np.ndarray, labellings: np.ndarray, test: np.ndarray) -> np.ndarray:
        """What `fit` and `decision_function` give for each row of boolean labels, with the PCAs done once."""
        axes, fitted, chosen = self._fit(train, labellings)
        return fitted.margins(test @ axes)[np.arange(len(chosen)), :, chosen - 1]

    def _fit(self, X: np.ndarray, labellings: np.ndarray) -> tuple[np.ndarray, Discriminants, np.ndarray]:
        """Components over the columns of X, and each labelling's discriminants and number of them."""
        gram = X if self.kernel == "precomputed" else X @ X.T
        counts = np.ones(len(gram))
        axes, scatter = principal_axes(gram, counts, self.n_components or self.max_components)
        supported = max(1, int(np.count_nonzero(scatter)))
        chosen = (
            np.full(len(labellings), self.n_components) if self.n_components else self._tune(gram, labellings)
        )
        fitted = discriminants(gram @ axes, scatter, counts, labellings)
        return (axes if self.kernel == "precomputed" else X.T @ axes), fitted, np.minimum(chosen, supported)

    def _tune(self, gram: np.ndarray, labellings: np.ndarray) -> np.ndarray:
        cases = labellings.sum(axis=1, keepdims=True)
        # Whole-numbered weights in proportion to balanced accuracy, so that ties are exact.
        worth = np.where(labellings, len(gram) - cases, cases)
        credit = np.zeros((len(labellings), self.max_components))
        for test in blind_folds(len(gram), self.inner_folds, np.random.default_rng(self.random_state)):
            counts = np.ones(len(gram))
            counts[test] = 0
            axes, scatter = principal_axes(gram, counts, self.max_components)
            scores = gram @ axes
            called = discriminants(scores, scatter, counts, labellings).margins(scores[test]) > 0
            credit += (worth[:, test, None] * (called == labellings[:, test, None])).sum(axis=1)
        return credit.argmax(axis=1) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
