"""Images, scores and three ways to integrate them, as one estimator with its own inner loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bidsapp.learning.fusion.blocks import THRESHOLDS, Source, learn_blocks
from bidsapp.learning.fusion.kernels import grid_credit
from bidsapp.learning.fusion.reduction import Reduction
from bidsapp.learning.svm.machine import TOLERANCE, Kernel, balanced_bounds, fit_svm, kernel_matrix
from bidsapp.learning.two_class import TwoClassEstimator
from bidsapp.learning.validation.splits import FOLDS, blind_folds, training_rows

Integration = Literal["early", "intermediate", "late"]
COSTS = 2.0 ** np.arange(-3, 4)
WEIGHTS = np.arange(1, 10) / 10
# Among equals, the most even weight is taken.
EVEN_FIRST = np.array([4, 3, 5, 2, 6, 1, 7, 0, 8])
ALONE = np.ones(1)

Arrays = Mapping[Source, np.ndarray]
Features = Mapping[Source, list[np.ndarray]]


class Variant(NamedTuple):
    """A `reduction` of the images, some `scores` by their places, or both and their `integration`."""

    reduction: Reduction | None = "pca"
    scores: tuple[int, ...] = ()
    integration: Integration | None = None

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for source in (self.reduction, self.scores) if source)

    @property
    def machines(self) -> tuple["Variant", ...]:
        """The variants of one SVM each that it is made of."""
        return (
            (Variant(self.reduction), Variant(None, self.scores)) if self.integration == "late" else (self,)
        )


@dataclass(frozen=True, eq=False)
class Machine:
    """A fitted SVM and what was chosen for it. `weight` is that of the images; `threshold` is a place."""

    threshold: int
    kernel: Kernel
    weight: float
    cost: float
    coef: np.ndarray
    intercept: float


class Fusion(TwoClassEstimator):
    """SVMs on images and scores. X holds voxels, or any rotation of them, and then `n_scores` scores.

    Several `variants` share their reductions, and `decision_function` then has a column for each. Cost,
    kernel, kernel weight and, if asked, the threshold of the reduction are chosen by balanced accuracy over
    inner folds, in each of which the reduction, imputation and scaling are refitted.

    >>> X = np.array([[9, 1, 29], [8, 1, 30], [9, 2, 28], [5, 4, 22], [4, 5, np.nan], [5, 5, 21]])
    >>> fusion = Fusion((Variant("pca", (0,), "intermediate"),), n_scores=1)
    >>> fusion.fit(X, ["CN"] * 3 + ["AD"] * 3).predict([[5, 4, 23]]).tolist()
    ['AD']
    """

    def __init__(
        self,
        variants: tuple[Variant, ...] = (Variant(),),
        *,
        n_scores: int = 0,
        kernels: tuple[Kernel, ...] = ("linear",),
        tune_thresholds: bool = False,
        tolerance: float = TOLERANCE,
        random_state: int = 0,
    ) -> None:
        self.variants = variants
        self.n_scores = n_scores
        self.kernels = kernels
        self.tune_thresholds = tune_thresholds
        self.tolerance = tolerance
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `blocks_` and `features_` for each source, and `machines_` for each SVM."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        (self.machines_,) = self._fit(X, self._cases(y)[None])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Positive for the second class, and 1 or -1 on the margin."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return self._decide(self.machines_, self._features(X))

    def chosen(self, variant: Variant) -> tuple[float, int, Kernel, float, float]:
        """The threshold, number of components, kernel, weight and cost of an SVM that reads the images."""
        svm, reduction = self.machines_[variant], variant.reduction or "pca"
        components = self.features_[reduction][svm.threshold].shape[1]
        return THRESHOLDS[reduction][svm.threshold], components, svm.kernel, svm.weight, svm.cost

    def relabelled_decisions(self, train: np.ndarray, labellings: np.ndarray, test: np.ndarray) -> np.ndarray:
        """What `fit` and `decision_function` give for each row of boolean labels, with any PCA done once."""
        if any(variant.reduction in ("pls", "ica") for variant in self.variants):
            return np.array([clone(self).fit(train, labels).decision_function(test) for labels in labellings])
        scratch = clone(self)
        fitted, features = scratch._fit(train, labellings), scratch._features(test)
        return np.array([scratch._decide(machines, features) for machines in fitted])

    def _inputs(self, X: np.ndarray) -> Arrays:
        """Each source's scores, or inner products with the training images."""
        images, scores = np.hsplit(X, [X.shape[1] - self.n_scores])
        if np.isnan(images).any():
            raise ValueError("Only scores may be missing, but the images hold NaN.")
        inner = images @ self.images_.T
        ours, theirs = (np.maximum(np.linalg.norm(rows, axis=1), 1e-150) for rows in (images, self.images_))
        grams = {"pca": inner / ours[:, None] / theirs, "pls": inner, "ica": inner}
        return {
            source: grams[source] if isinstance(source, str) else scores[:, source]
            for variant in self.variants
            for source in variant.sources
        }

    def _features(self, X: np.ndarray) -> Features:
        return {
            key: [block(values) for block in self.blocks_[key]] for key, values in self._inputs(X).items()
        }

    def _fit(self, X: np.ndarray, labellings: np.ndarray) -> list[dict[Variant, Machine]]:
        """The SVMs of each labelling. Reductions are those of the first."""
        if any((len(variant.sources) == 2) != bool(variant.integration) for variant in self.variants):
            raise ValueError("A variant needs an integration if, and only if, it has two sources.")
        self.images_ = X[:, : X.shape[1] - self.n_scores]
        inputs, thresholds = self._inputs(X), len(THRESHOLDS["pca"]) if self.tune_thresholds else 1
        self.blocks_ = learn_blocks(inputs, labellings[0], thresholds, self.random_state)
        self.features_ = {key: [block(inputs[key]) for block in self.blocks_[key]] for key in inputs}
        bounds = [balanced_bounds(labels) for labels in labellings]
        fitted: list[dict[Variant, Machine]] = [{} for _ in labellings]
        for variant, credit in self._tune(inputs, labellings, thresholds).items():
            order = EVEN_FIRST if variant.integration == "intermediate" else np.zeros(1, int)
            for machines, own, limits in zip(fitted, credit[..., order, :], bounds, strict=True):
                threshold, k, w, c = map(int, np.unravel_index(own.argmax(), own.shape))
                choice = threshold, self.kernels[k], _weights(variant)[order[w]]
                gram = _mixed(variant, self.features_, self.features_, *choice)
                solution = fit_svm(gram, COSTS[c] * limits, tolerance=self.tolerance)
                machines[variant] = Machine(*choice, COSTS[c], *solution)
        return fitted

    def _tune(self, inputs: Arrays, labellings: np.ndarray, thresholds: int) -> dict[Variant, np.ndarray]:
        """For each SVM, inner balanced accuracy by labelling, threshold, kernel, weight and cost.

        It is counted in whole numbers, so that ties are exact.
        """
        n, cases = labellings.shape[1], labellings.sum(axis=1, keepdims=True)
        worth = np.where(labellings, n - cases, -cases)
        credit = {
            one: np.zeros((len(worth), thresholds, len(self.kernels), len(_weights(one)), len(COSTS)))
            for variant in self.variants
            for one in variant.machines
        }
        for test in blind_folds(n, FOLDS, np.random.default_rng(self.random_state)):
            train = training_rows(n, test)
            rows = np.concatenate([train, test])
            own = {
                key: X[np.ix_(rows, train)] if isinstance(key, str) else X[rows] for key, X in inputs.items()
            }
            seen = {key: X[: len(train)] for key, X in own.items()}
            blocks = learn_blocks(seen, labellings[0, train], thresholds, self.random_state)
            everyone = {key: [block(own[key]) for block in blocks[key]] for key in own}
            training = {key: [X[: len(train)] for X in everyone[key]] for key in own}
            bounds = np.array([balanced_bounds(labels) for labels in labellings[:, train]])
            at_stake = np.ascontiguousarray(worth[:, test])
            for (one, total), t, (k, kernel) in product(
                credit.items(), range(thresholds), enumerate(self.kernels)
            ):
                first, second = _kernels(one, everyone, training, t, kernel)
                total[:, t, k] += grid_credit(
                    first, second, _weights(one), COSTS, bounds, at_stake, self.tolerance
                )
        return credit

    def _decide(self, machines: Mapping[Variant, Machine], features: Features) -> np.ndarray:
        margins = {
            one: _mixed(one, features, self.features_, svm.threshold, svm.kernel, svm.weight) @ svm.coef
            + svm.intercept
            for one, svm in machines.items()
        }
        parts = (variant.machines for variant in self.variants)
        decisions = [larger_margin(margins[own[0]], margins[own[-1]]) for own in parts]
        return np.transpose(decisions) if len(decisions) > 1 else decisions[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.n_scores > 0
        return tags


def larger_margin(images: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Late integration: the decision that lies further from its boundary.

    >>> larger_margin(np.array([0.5, 0.5]), np.array([-0.2, -2.0])).tolist()
    [0.5, -2.0]
    """
    return np.where(np.abs(images) >= np.abs(scores), images, scores)


def _weights(variant: Variant) -> np.ndarray:
    return WEIGHTS if variant.integration == "intermediate" else ALONE


def _kernels(
    variant: Variant, rows: Features, columns: Features, threshold: int, kernel: Kernel
) -> tuple[np.ndarray, np.ndarray]:
    """The images' kernel and the scores'; but for intermediate integration, one and the same."""
    sides = [[side[source][threshold] for source in variant.sources] for side in (rows, columns)]
    if variant.integration == "early":
        sides = [[np.hstack(blocks) / np.sqrt(2)] for blocks in sides]
    matrices = [kernel_matrix(kernel, left, right, gamma=1.0) for left, right in zip(*sides, strict=True)]
    return matrices[0], matrices[-1]


def _mixed(
    variant: Variant, rows: Features, columns: Features, threshold: int, kernel: Kernel, weight: float
) -> np.ndarray:
    first, second = _kernels(variant, rows, columns, threshold, kernel)
    return weight * first + (1 - weight) * second
