"""Out-of-fold decisions of any scikit-learn classifier, and its label-permutation test."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from bidsapp.learning.confounds import Removal, adjust_table
from bidsapp.learning.validation.splits import FOLDS, Splits, blind_folds, training_rows


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The decision values of the test rows of each split and pair; positive calls a person a case.

    `learned` holds, for each split, what the caller asked to keep of the fitted estimator.
    """

    splits: Splits
    decisions: tuple[np.ndarray, ...]
    pair_decisions: tuple[np.ndarray, ...] = ()
    learned: tuple[Any, ...] = ()

    def column(self, place: int) -> "Evaluation":
        """That of one model, where an estimator fits several and decides with a column for each."""
        tests, pairs = (
            tuple(own[:, place] for own in part) for part in (self.decisions, self.pair_decisions)
        )
        return Evaluation(self.splits, tests, pairs, self.learned)


@dataclass(frozen=True, eq=False)
class Permutation:
    """Balanced accuracy with the real labels and with each permutation of them, and the p value."""

    observed: float
    null: np.ndarray
    p: float


def cross_validate(
    estimator: BaseEstimator,
    X: np.ndarray,
    splits: Splits,
    *,
    keep: Callable[[Any], Any] = lambda fitted: None,
    progress: Callable[[tuple[np.ndarray, ...]], Iterable[np.ndarray]] = iter,
) -> Evaluation:
    """Fit a fresh copy of the estimator in each split. X may be a precomputed kernel."""
    decisions, learned = [], []
    for test in progress(splits.tests + splits.pairs):
        train, seen, unseen = _divide(estimator, X, test, splits.confounds)
        fitted = clone(estimator).fit(seen, splits.labels[train])
        decisions.append(fitted.decision_function(unseen))
        learned.append(keep(fitted))
    n = len(splits.tests)
    return Evaluation(splits, tuple(decisions[:n]), tuple(decisions[n:]), tuple(learned[:n]))


def permutation_test(
    estimator: BaseEstimator,
    X: np.ndarray,
    labels: np.ndarray,
    permutations: int = 199,
    seed: int = 0,
    sites: tuple[np.ndarray, ...] = (),
    confounds: np.ndarray | None = None,
) -> Permutation:
    """Does the estimator beat what it reaches, refitted and retuned, on shuffled labels?

    Real and shuffled labels go through one and the same repeat of five folds. These are not stratified: folds
    drawn with the real labels in view would treat those differently from the rest. An estimator may offer
    `relabelled_decisions` to share the work that labels do not enter.

    Given the rows of `sites`, those are the folds, and labels are shuffled within each and within the rest.
    """
    rng = np.random.default_rng([seed, 2])
    folds = sites or blind_folds(len(labels), FOLDS, rng)
    tested = np.sort(np.concatenate(folds))
    labellings = np.tile(labels, (permutations + 1, 1))
    for rows in (*sites, training_rows(len(labels), tested)) if sites else (tested,):
        labellings[1:, rows] = rng.permuted(labellings[1:, rows], axis=1)
    decisions = np.zeros(labellings.shape)
    for test in folds:
        train, seen, unseen = _divide(estimator, X, test, confounds)
        cases = labellings[:, train].sum(axis=1)
        usable = np.flatnonzero(np.minimum(cases, len(train) - cases) >= 2)
        if len(usable):
            decisions[np.ix_(usable, test)] = _refit(estimator, seen, labellings[usable][:, train], unseen)
    labels, labellings, decisions = labels[tested], labellings[:, tested], decisions[:, tested]

    # Whole numbers in proportion to balanced accuracy. Its many ties would make p too large, so the sum of
    # the cases' ranks settles them.
    worth = np.where(labellings, (~labels).sum(), labels.sum())
    credit = (worth * ((decisions > 0) == labellings)).sum(axis=1)
    ranks = (decisions.argsort(axis=1, kind="stable").argsort(axis=1) * labellings).sum(axis=1)
    as_good = (credit > credit[0]) | ((credit == credit[0]) & (ranks >= ranks[0]))
    accuracy = credit / worth.sum(axis=1)
    return Permutation(float(accuracy[0]), accuracy[1:], float(as_good.mean()))


def fit_to_all(estimator: BaseEstimator, X: np.ndarray, splits: Splits) -> Any:
    """A copy fitted as in a split that tests nobody."""
    return clone(estimator).fit(_divide(estimator, X, np.zeros(0, int), splits.confounds)[1], splits.labels)


def restricted(estimator: BaseEstimator, X: np.ndarray, without: np.ndarray) -> np.ndarray:
    """X without these people: their rows and, of a precomputed kernel, their columns."""
    return _divide(estimator, X, without)[1]


def _divide(
    estimator: BaseEstimator, X: np.ndarray, test: np.ndarray, confounds: np.ndarray | None = None
) -> tuple[np.ndarray, ...]:
    """The training rows, and the parts of X for fitting and for testing, without the confounds.

    A precomputed kernel must then be linear. An estimator's `adjusted_like` may tie columns to others' fits.
    """
    train = training_rows(len(X), test)
    counts = np.bincount(train, minlength=len(X))
    if get_tags(estimator).input_tags.pairwise:
        gram = X if confounds is None else Removal.fit(confounds, counts).from_gram(X)
        return train, gram[np.ix_(train, train)], gram[np.ix_(test, train)]
    if confounds is not None:
        X = adjust_table(X, confounds, counts, getattr(estimator, "adjusted_like", np.arange)(X.shape[1]))
    return train, X[train], X[test]


def _refit(
    estimator: BaseEstimator, seen: np.ndarray, labellings: np.ndarray, unseen: np.ndarray
) -> np.ndarray:
    if hasattr(estimator, "relabelled_decisions"):
        return estimator.relabelled_decisions(seen, labellings, unseen)
    return np.array([clone(estimator).fit(seen, labels).decision_function(unseen) for labels in labellings])
