"""Who trains and who is tested. Every model of a contrast gets the same splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

Scheme = Literal["cv", "loo", "holdout"]
FOLDS = 5
HELD_OUT = 0.3
MAX_PAIRS = 1000


@dataclass(frozen=True, eq=False)
class Splits:
    """The test rows of each split; all other rows train.

    Under leave-one-out, `pairs` holds further splits of one case and one control. AUC is taken from those,
    because scores of different fits are not comparable: pooled, they rank noise far below 0.5.

    Each split removes the `confounds`, a row for each person, from whatever a model reads.
    """

    scheme: Scheme | Literal["sites", "external"]
    labels: np.ndarray
    tests: tuple[np.ndarray, ...]
    repeats: int
    pairs: tuple[np.ndarray, ...] = ()
    confounds: np.ndarray | None = None

    @property
    def external(self) -> bool:
        """Whether one model is tested once, on people from elsewhere."""
        return self.scheme in ("sites", "external") and len(self.tests) == 1


def outer_splits(labels: np.ndarray, scheme: Scheme = "cv", repeats: int = 10, seed: int = 0) -> Splits:
    """Stratified splits. Give the rows in a fixed order, such as by participant id.

    >>> splits = outer_splits(np.arange(20) < 10, "cv", repeats=2)
    >>> len(splits.tests), len(splits.tests[0])
    (10, 4)
    """
    labels = np.asarray(labels, dtype=bool)
    if min(labels.sum(), (~labels).sum()) < FOLDS:
        raise ValueError(f"Each class needs {FOLDS} people; found {labels.sum()} and {(~labels).sum()}.")
    rng = np.random.default_rng(seed)
    # The first row's class leads, so that swapping cases and controls changes no split.
    classes = np.flatnonzero(labels == labels[0]), np.flatnonzero(labels != labels[0])
    if scheme == "loo":
        return Splits(scheme, labels, tuple(np.arange(len(labels))[:, None]), 1, _pairs(*classes, rng))
    tests = []
    for _ in range(repeats):
        shuffled = [rng.permutation(rows) for rows in classes]
        if scheme == "cv":
            tests += _deal(np.concatenate(shuffled), FOLDS)
        else:
            tests.append(np.sort(np.concatenate([rows[: round(HELD_OUT * len(rows))] for rows in shuffled])))
    return Splits(scheme, labels, tuple(tests), repeats)


def site_splits(labels: np.ndarray, sites: Iterable[np.ndarray]) -> Splits:
    """Each of these sites or cohorts is tested in turn. They are boolean masks that do not overlap."""
    return Splits("sites", labels, tuple(map(np.flatnonzero, sites)), 1)


def blind_folds(n: int, folds: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The test rows of folds drawn without a look at the labels, which are thus alike for any labelling."""
    return _deal(rng.permutation(n), min(folds, n))


def training_rows(n: int, test: np.ndarray) -> np.ndarray:
    """All rows but the test rows."""
    return np.delete(np.arange(n), test)


def bootstrap_counts(labels: np.ndarray, replicates: int, seed: int = 0) -> np.ndarray:
    """How often each row is drawn in each replicate. Every replicate keeps the size of each class."""
    rng = np.random.default_rng([seed, 1])
    counts = np.zeros((replicates, len(labels)), dtype=np.int64)
    for members in (labels == labels[0], labels != labels[0]):
        size = members.sum()
        counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), replicates)
    return counts


def _deal(rows: np.ndarray, folds: int) -> list[np.ndarray]:
    return [np.sort(rows[fold::folds]) for fold in range(folds)]


def _pairs(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Every pair of one row from each class or, where those are too many, some that use the rows evenly."""
    few, many = sorted((rng.permutation(first), rng.permutation(second)), key=len)
    rounds = min(len(few), max(1, MAX_PAIRS // len(many)))
    return tuple(
        np.sort([row, few[(place + shift) % len(few)]])
        for shift in range(rounds)
        for place, row in enumerate(many)
    )
