"""Which features to keep: those that repeat on a rescan, and go with a clinical scale or the class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

STABLE_ALPHA = 0.8
FDR = 0.05
FEWEST_RESCANS = 10
FEWEST_RATED = 10
STAND_INS = 10


@dataclass(frozen=True, eq=False)
class Agreement:
    """For each feature measured twice: Cronbach's alpha, and McGraw and Wong's ICC(A,1) and ICC(C,1)."""

    alpha: np.ndarray
    absolute: np.ndarray
    consistency: np.ndarray


@dataclass(frozen=True, eq=False)
class Choice:
    """The `chosen` features, and every feature's correlation `r` with the criterion.

    `retest` is None where too few controls were rescanned. Where no feature was `significant`, the chosen
    ones are those that differ most between the classes.
    """

    chosen: np.ndarray
    r: np.ndarray
    retest: Agreement | None
    by_scale: bool
    significant: bool


def choose_features(
    features: np.ndarray, rescans: np.ndarray, scale: np.ndarray, cases: np.ndarray, patients: np.ndarray
) -> Choice:
    """Judge stability on the controls' `rescans`, and relevance by the `patients`' `scale`. Gaps are NaN.

    With too few rated patients, relevance is the difference between the classes: correlation with the label
    is Student's t test. Should no feature be stable, all stay eligible.
    """
    rescanned = ~cases & ~np.isnan(rescans).all(axis=1)
    retest = agreement(features[rescanned], rescans[rescanned]) if rescanned.sum() >= FEWEST_RESCANS else None
    rated = patients & ~np.isnan(scale)
    by_scale = bool(rated.sum() >= FEWEST_RATED and np.ptp(scale[rated]) > 0)
    difference = correlation(features, cases * 1.0)
    r, p = correlation(features[rated], scale[rated]) if by_scale else difference
    eligible = ~np.isnan(difference[1])
    if retest and (stable := eligible & (retest.alpha > STABLE_ALPHA)).any():
        eligible = stable
    ranked = _ranked(p, eligible & ~np.isnan(p))
    # Benjamini and Hochberg's step-up rule.
    passing = np.flatnonzero(p[ranked] * len(ranked) <= FDR * np.arange(1, len(ranked) + 1))
    chosen = np.zeros(len(p), bool)
    chosen[ranked[: passing[-1] + 1] if len(passing) else _ranked(difference[1], eligible)[:STAND_INS]] = True
    return Choice(chosen, r, retest, by_scale, bool(len(passing)))


def agreement(first: np.ndarray, second: np.ndarray) -> Agreement:
    """From the people who have both values of a feature. NaN for one that does not vary."""
    sums, n = _centred(first + second)
    differences, _ = _centred(first - second)
    with np.errstate(divide="ignore", invalid="ignore"):
        people, error = (np.square(values).sum(axis=0) / 2 / (n - 1) for values in (sums, differences))
        people = np.where((people > 0) & (n > 2), people, np.nan)
        shift = np.nansum(first - second, axis=0) ** 2 / 2 / n
        return Agreement(
            1 - error / people,
            (people - error) / (people + error + 2 * (shift - error) / n),
            (people - error) / (people + error),
        )


def correlation(features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r of each column with the target, over the rows that have it, and its two-sided p value."""
    x, n = _centred(features)
    y, known = target - target.mean(), ~np.isnan(features)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.square(x).sum(axis=0) * (y**2 @ known - (y @ known) ** 2 / n)
        r = np.where((n > 2) & (spread > 0), np.clip(y @ x / np.sqrt(spread), -1, 1), np.nan)
    return r, betainc((n - 2) / 2, 0.5, 1 - r**2)


def _ranked(p: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.flatnonzero(among)[np.argsort(p[among], kind="stable")]


def _centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns less their means, and their counts. Gaps, and columns that vary only by rounding, become 0."""
    n = (~np.isnan(values)).sum(axis=0)
    mean = np.nansum(values, axis=0) / np.maximum(n, 1)
    centred = np.where(np.isnan(values), 0, values - mean)
    return centred * (np.abs(centred).max(axis=0, initial=0) > 1e-12 * np.abs(mean)), n
