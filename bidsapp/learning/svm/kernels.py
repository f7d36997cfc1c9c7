"""The compiled solver of support vector machines."""

import numpy as np

from bidsapp.jit import kernel

# Stands in for a curvature that is not positive, as with repeated rows or the sigmoid kernel. The step then
# runs to a bound, which still improves the objective, as in LIBSVM.
FLAT = 1e-12
STEPS_A_ROW = 10_000
STEPS_A_SHORTLIST = 50


@kernel
def solve_svm(gram: np.ndarray, bounds: np.ndarray, coef: np.ndarray, tolerance: float) -> float:
    """Fit `coef` in place and return the intercept. Decisions are `gram @ coef + intercept`.

    `bounds` holds each row's cost: positive for a case, negative for a control, and zero for a row that is
    left out, so that an inner fold needs no copy of the symmetric `gram`. `coef` is the start: zeros, or the
    solution of any like problem. With an indefinite kernel the result is a local optimum, which may depend
    on the start. The method is sequential minimal optimisation with second-order choice of the pair,
    which is sought on a shortlist of the rows that violate the optimum: seldom more than a tenth of them.
    """
    n = len(bounds)
    upper, lower, diagonal, slope = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for t in range(n):
        upper[t], lower[t], diagonal[t] = max(bounds[t], 0.0), min(bounds[t], 0.0), gram[t, t]
        slope[t] = 1.0 if bounds[t] > 0 else -1.0
    _make_feasible(coef, lower, upper)
    for i in range(n):
        if coef[i] != 0:
            for t in range(n):
                slope[t] -= coef[i] * gram[i, t]
    space, age = np.empty(n, np.uint32), 0
    rows = space[:0]
    for _ in range(STEPS_A_ROW * n):
        if age == 0:
            rows = _violators(slope, coef, lower, upper, space)
        i, j = _worst_pair(gram, diagonal, slope, coef, lower, upper, tolerance, rows)
        if j < 0 and age == 0:
            break
        age = 0 if j < 0 else (age + 1) % STEPS_A_SHORTLIST
        if j < 0:
            continue
        rise, fall = upper[i] - coef[i], coef[j] - lower[j]
        step = min(rise, fall, (slope[i] - slope[j]) / max(diagonal[i] + diagonal[j] - 2 * gram[i, j], FLAT))
        coef[i] = upper[i] if step == rise else coef[i] + step
        coef[j] = lower[j] if step == fall else coef[j] - step
        for t in range(n):
            slope[t] -= step * (gram[i, t] - gram[j, t])
    return _intercept(slope, coef, lower, upper)


@kernel
def _make_feasible(coef: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    """Clip to the bounds, and shrink the heavier class until the coefficients sum to zero."""
    cases = controls = 0.0
    for t in range(len(coef)):
        coef[t] = min(max(coef[t], lower[t]), upper[t])
        cases += max(coef[t], 0.0)
        controls -= min(coef[t], 0.0)
    if abs(cases - controls) > 1e-12 * cases:
        for t in range(len(coef)):
            if coef[t] * (cases - controls) > 0:
                coef[t] *= min(cases, controls) / max(cases, controls)


@kernel
def _violators(
    slope: np.ndarray, coef: np.ndarray, lower: np.ndarray, upper: np.ndarray, space: np.ndarray
) -> np.ndarray:
    """The rows that are in some pair whose step would gain, as the start of `space`."""
    highest, lowest, count = -np.inf, np.inf, 0
    for t in range(len(coef)):
        highest = max(highest, slope[t] if coef[t] < upper[t] else -np.inf)
        lowest = min(lowest, slope[t] if coef[t] > lower[t] else np.inf)
    for t in range(len(coef)):
        space[count] = t
        count += (coef[t] < upper[t]) & (slope[t] > lowest) | (coef[t] > lower[t]) & (slope[t] < highest)
    return space[:count]


@kernel
def _worst_pair(
    gram: np.ndarray,
    diagonal: np.ndarray,
    slope: np.ndarray,
    coef: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    rows: np.ndarray,
) -> tuple[int, int]:
    """The row to raise and the row to lower; the second is -1 at the optimum."""
    i, steepest = 0, -np.inf
    for t in rows:
        if slope[t] > steepest and coef[t] < upper[t]:
            i, steepest = t, slope[t]
    j, best, widest = -1, 0.0, 0.0
    for t in rows:
        gap = steepest - slope[t] if coef[t] > lower[t] else 0.0
        widest = max(widest, gap)
        gain = gap * abs(gap) / max(diagonal[i] + diagonal[t] - 2 * gram[i, t], FLAT)
        if gain > best:
            j, best = t, gain
    return i, j if widest >= tolerance else -1


@kernel
def _intercept(slope: np.ndarray, coef: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """From the rows on the margin or, without any, the middle of what the others allow."""
    total, free, least, most = 0.0, 0, -np.inf, np.inf
    for t in range(len(coef)):
        # Rounding must not put a row on the margin, or a warm start would move the intercept.
        slack = 1e-9 * (upper[t] - lower[t])
        can_rise, can_fall = coef[t] < upper[t] - slack, coef[t] > lower[t] + slack
        if can_rise and can_fall:
            total, free = total + slope[t], free + 1
        elif can_rise:
            least = max(least, slope[t])
        elif can_fall:
            most = min(most, slope[t])
    if free:
        return total / free
    if np.isinf(least) or np.isinf(most):  # one class alone
        return 1.0 if np.isinf(most) else -1.0
    return (least + most) / 2
