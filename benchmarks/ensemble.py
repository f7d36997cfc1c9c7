"""Is the ensemble as good as its best part, and calibrated? On synthetic sources, tested on new people.

    python benchmarks/ensemble.py [--cohorts N] [--cost PEOPLE]

The best part is the best, on average, of each member alone and of the baselines' discriminant on each table.
"""

import argparse
import resource
import time

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from bidsapp.learning import Ensemble, ShrunkDiscriminant
from bidsapp.learning.ensemble.pooling import platt
from bidsapp.learning.gram import coordinates
from bidsapp.learning.validation.out_of_fold import cross_validate, permutation_test
from bidsapp.learning.validation.splits import outer_splits

WIDTHS = {"voxels": 600, "means": 116, "texture": 215, "mri": 2, "scores": 3, "demographics": 2}
# The distance between the classes along one direction of a source, in standard deviations of its noise.
SIGNALS = {
    "voxels": {"voxels": 4},
    "scores": {"scores": 2},
    "weak scores": {"scores": 1},
    "spread": {"voxels": 2.5, "means": 1.8, "texture": 1.8, "mri": 1, "scores": 1, "demographics": 0.5},
    "none": {},
}
TESTED = 1000


def draw(
    people: int, signal: dict[str, float], rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Five factors, which all sources share, hold a third of each column's variance."""
    cases, factors, blocks = np.arange(people) % 2 == 0, rng.normal(size=(people, 5)), []
    for name, width in WIDTHS.items():
        direction = rng.normal(size=width)
        noise = rng.normal(size=(people, width)) + factors @ rng.normal(size=(5, width)) / np.sqrt(10)
        blocks.append(noise + np.outer(cases, signal.get(name, 0) * direction / np.linalg.norm(direction)))
    return blocks, cases


def trial(people: int, signal: dict[str, float], rng: np.random.Generator) -> dict[str, float]:
    """The AUC of the ensemble and of each part, and the calibration error with and without the scores."""
    blocks, cases = draw(people + TESTED, signal, rng)
    X, every = np.hstack(blocks), range(len(blocks))
    views = [every, [place for place, name in enumerate(WIDTHS) if name != "scores"], *([p] for p in every)]
    fitted = Ensemble([*WIDTHS.values()], image=True, views=views).fit(X[:people], cases[:people])
    whole, lacking, *alone = fitted.decision_function(X[people:]).T
    decisions = {"ensemble": whole, **dict(zip(WIDTHS, alone, strict=True))}
    for name, block in [*zip(WIDTHS, blocks, strict=True)][1:]:
        baseline = ShrunkDiscriminant().fit(block[:people], cases[:people])
        decisions[f"{name} (baseline)"] = baseline.decision_function(block[people:])
    found = {name: roc_auc_score(cases[people:], own) for name, own in decisions.items()}
    errors = {"error": whole, "error without scores": lacking}
    return found | {name: calibration_error(own, cases[people:]) for name, own in errors.items()}


def calibration_error(log_odds: np.ndarray, cases: np.ndarray) -> float:
    """The mean distance between the probabilities and those after recalibrating on the tested people."""
    offset, slope = platt(log_odds, cases)
    return float(np.abs(np.tanh(log_odds / 2) - np.tanh((offset + slope * log_odds) / 2)).mean() / 2)


def cost(people: int) -> None:
    """The default validation: the ensemble, its members alone, and the permutations."""
    blocks, cases = draw(people, SIGNALS["spread"], np.random.default_rng(0))
    voxels = np.random.default_rng(1).normal(size=(people, 2 * people))
    gram, start = blocks[0] @ blocks[0].T + voxels @ voxels.T / people, time.process_time()
    X, widths = np.hstack([coordinates(gram), *blocks[1:]]), [people, *[*WIDTHS.values()][1:]]
    splits = outer_splits(cases, repeats=2 if people > 500 else 10)
    cross_validate(Ensemble(widths, image=True), X, splits)
    cross_validate(Ensemble(widths, image=True, views=[[p] for p in range(len(widths))]), X, splits)
    if people <= 500:
        permutation_test(Ensemble(widths, image=True), X, cases)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{people} people: {time.process_time() - start:.1f} CPU-s, {peak:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--cost", type=int, metavar="PEOPLE")
    arguments, rows = parser.parse_args(), {}
    if arguments.cost:
        return cost(arguments.cost)
    for name, signal in SIGNALS.items():
        for people in (40, 100, 400):
            rng = np.random.default_rng(people)
            means = pd.DataFrame([trial(people, signal, rng) for _ in range(arguments.cohorts)]).mean()
            errors = means.filter(like="error")
            parts = means.drop(["ensemble", *errors.index])
            best = {"best part": parts.max(), "which": parts.idxmax()}
            rows[name, people] = {"ensemble": means["ensemble"], **best, **errors}
    return print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
