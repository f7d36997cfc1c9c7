"""Performance on held-out people, with 95% intervals, and paired comparisons of two models.

Splits share their training rows and, when repeated, their test rows, so they are not independent. Following
Nadeau and Bengio (2003), the variance of a mean over J splits is taken as (1/J + test size/training size)
times that of one split.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from bidsapp.learning.validation.out_of_fold import Evaluation
from bidsapp.learning.validation.splits import Splits

Z = 1.959964
# Any two people meet twice, each training the model that tests the other. Near chance this doubles the
# variance of AUC and of means over a person's tests, which Nadeau and Bengio's factor then understates.
DOUBLED = 2.0


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """One model's value less another's, with the two-sided p value of no difference."""

    p: float


def performance(evaluation: Evaluation) -> dict[str, Estimate]:
    """Balanced accuracy, AUC, accuracy, sensitivity, specificity and the two likelihood ratios."""
    labels = evaluation.splits.labels
    rows, right = _calls(evaluation)
    inflation = overlap_inflation(evaluation.splits)
    cases, controls = _class_sizes(evaluation.splits, rows)
    ranked = _class_sizes(evaluation.splits, _placements(evaluation)[0])

    def share(value: float, people: float) -> Estimate:
        return _score_interval(value, lambda true: inflation * true * (1 - true) / people)

    sensitivity = share(right[labels[rows]].mean(), cases)
    specificity = share(right[~labels[rows]].mean(), controls)
    return {
        "balanced_accuracy": share(_balanced_accuracy(evaluation), 4 / (1 / cases + 1 / controls)),
        "auc": _score_interval(
            _auc(evaluation),
            lambda true: _pair_inflation(evaluation.splits) * _auc_variance(true, *ranked),
        ),
        "accuracy": share(right.mean(), cases + controls),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "positive_likelihood_ratio": _ratio(sensitivity, _complement(specificity)),
        "negative_likelihood_ratio": _ratio(_complement(sensitivity), specificity),
    }


def compare(first: Evaluation, second: Evaluation) -> dict[str, Difference]:
    """The first model's balanced accuracy and AUC less the second's, paired person by person."""
    ours, theirs = first.splits, second.splits
    if not np.array_equal(ours.labels, theirs.labels) or not np.array_equal(
        _calls(first)[0], _calls(second)[0]
    ):
        raise ValueError("Only models evaluated on the same splits can be compared.")
    (rows, right), (_, other_right) = _calls(first), _calls(second)
    (ranked, placed), (_, other_placed) = _placements(first), _placements(second)
    return {
        "balanced_accuracy": _paired(
            _balanced_accuracy(first) - _balanced_accuracy(second), ours, rows, (right - other_right) / 2
        ),
        "auc": _paired(_auc(first) - _auc(second), ours, ranked, placed - other_placed),
    }


def by_split(evaluation: Evaluation) -> dict[str, np.ndarray]:
    """Accuracy, AUC, sensitivity and specificity within each split, which must test both classes."""
    rows = []
    for _, cases, decisions in _rankings(evaluation):
        right = (decisions > 0) == cases
        rows.append((right.mean(), _wins(cases, decisions).mean(), right[cases].mean(), right[~cases].mean()))
    return dict(zip(("accuracy", "auc", "sensitivity", "specificity"), np.transpose(rows), strict=True))


def overlap_inflation(splits: Splits) -> float:
    """The variance of a cross-validated mean, over that of testing one fixed model on everyone once."""
    if splits.external:
        return 1.0
    n, tested = len(splits.labels), np.mean([len(test) for test in splits.tests])
    return float((1 / len(splits.tests) + tested / (n - tested)) * n / tested)


def roc_curve(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, from the share of controls that outranked each case within its splits.

    No decisions of different fits are compared, and the area is the AUC where folds are of one size.
    """
    shares = _by_person(evaluation.splits, *_placements(evaluation))[evaluation.splits.labels]
    false = np.sort(1 - shares[~np.isnan(shares)])
    return np.r_[0, false.repeat(2), 1], np.linspace(0, 1, len(false) + 1).repeat(2)


def _pair_inflation(splits: Splits) -> float:
    return 1.0 if splits.external else max(overlap_inflation(splits), DOUBLED)


def _class_sizes(splits: Splits, rows: np.ndarray) -> tuple[int, int]:
    """The cases and controls that the variance of a mean over these tests refers to."""
    labels = splits.labels[rows] if splits.scheme == "sites" else splits.labels
    return int(labels.sum()), int((~labels).sum())


def _calls(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """The row of each test, and 1 where it was called right."""
    rows = np.concatenate(evaluation.splits.tests)
    return rows, ((np.concatenate(evaluation.decisions) > 0) == evaluation.splits.labels[rows]).astype(float)


def _balanced_accuracy(evaluation: Evaluation) -> float:
    rows, right = _calls(evaluation)
    cases = evaluation.splits.labels[rows]
    return float(right[cases].mean() + right[~cases].mean()) / 2


def _rankings(evaluation: Evaluation) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The rows, labels and decisions of each group of both classes that one fit ranked."""
    splits = evaluation.splits
    groups = zip(splits.pairs or splits.tests, evaluation.pair_decisions or evaluation.decisions, strict=True)
    labelled = ((rows, splits.labels[rows], decisions) for rows, decisions in groups)
    return [
        (rows, cases, decisions) for rows, cases, decisions in labelled if cases.any() and not cases.all()
    ]


def _wins(cases: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    return (1 + np.sign(decisions[cases, None] - decisions[~cases])) / 2


def _auc(evaluation: Evaluation) -> float:
    wins = [_wins(cases, decisions) for _, cases, decisions in _rankings(evaluation)]
    # Sites differ in size, so each counts by the precision of its AUC.
    weights = [own.size / sum(own.shape) for own in wins] if evaluation.splits.scheme == "sites" else None
    return float(np.average([own.mean() for own in wins], weights=weights))


def _placements(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """The row of each test, and the share of the other class that it was ranked right against."""
    rows, shares = [], []
    for tested, cases, decisions in _rankings(evaluation):
        wins = _wins(cases, decisions)
        rows += [tested[cases], tested[~cases]]
        shares += [wins.mean(axis=1), wins.mean(axis=0)]
    return np.concatenate(rows), np.concatenate(shares)


def _by_person(splits: Splits, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean over each person's tests; NaN for one who was never tested."""
    tests = np.bincount(rows, minlength=len(splits.labels))
    return np.bincount(rows, values, len(tests)) / np.where(tests > 0, tests, np.nan)


def _auc_variance(auc: float, cases: int, controls: int) -> float:
    """Hanley and McNeil's variance, in Newcombe's form that treats the two classes alike."""
    shared = ((cases + controls) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return auc * (1 - auc) * (1 + shared) / (cases * controls)


def _score_interval(value: float, variance: Callable[[float], float]) -> Estimate:
    """The true values that this one lies near enough to. As Wilson's interval, it has a width at 0 and 1."""

    def excess(true: float) -> float:
        return (value - true) ** 2 - Z**2 * variance(true)

    inside = float(np.clip(value, 1e-9, 1 - 1e-9))
    low = 0.0 if value <= 0 else brentq(excess, 0, inside)
    high = 1.0 if value >= 1 else brentq(excess, inside, 1)
    return Estimate(float(value), low, high)


def _complement(share: Estimate) -> Estimate:
    return Estimate(1 - share.value, 1 - share.high, 1 - share.low)


def _ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent shares, with its interval recovered from theirs (MOVER-R)."""

    def lowest(a: Estimate, b: Estimate) -> np.float64:
        product, reach = a.value * b.value, a.low * (2 * a.value - a.low)
        root = np.sqrt(max(product**2 - reach * b.high * (2 * b.value - b.high), 0))
        return np.float64(reach / (product + root) if reach else 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.float64(top.value) / bottom.value
        return Estimate(float(value), float(lowest(top, bottom)), float(1 / lowest(bottom, top)))


def _paired(value: float, splits: Splits, rows: np.ndarray, differences: np.ndarray) -> Difference:
    """A t interval for the sum over both classes of the mean difference, with people as the units."""
    personal = _by_person(splits, rows, differences)
    parts, freedom = np.zeros(2), np.zeros(2)
    for place, members in enumerate((splits.labels, ~splits.labels)):
        own = personal[members & ~np.isnan(personal)]
        freedom[place] = len(own) - 1
        # As if one more person had differed by a whole call: agreeing on a few people proves little.
        parts[place] = (
            (((own - own.mean()) ** 2).sum() + 0.25) / freedom[place] / _class_sizes(splits, rows)[place]
        )
    error = np.sqrt(_pair_inflation(splits) * parts.sum())
    degrees = parts.sum() ** 2 / (parts**2 / freedom).sum()
    reach = float(stdtrit(degrees, 0.975) * error)
    p = float(2 * stdtr(degrees, -abs(value) / error))
    return Difference(value, max(value - reach, -1), min(value + reach, 1), p)
