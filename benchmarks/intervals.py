"""How often the 95% intervals of PCA-FDA hold the truth, and two equally good models seem to differ.

    python benchmarks/intervals.py [--cohorts 200] [--validation cv]

The truth is the mean over the cohorts: what the method reaches on new people at that training size.
"""

import argparse
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from bidsapp.learning import PcaFda
from bidsapp.learning.validation.metrics import compare, performance
from bidsapp.learning.validation.out_of_fold import cross_validate
from bidsapp.learning.validation.splits import outer_splits

SIZES = ((5, 5), (10, 50), (28, 28))
EFFECTS = (0, 2, 4)
METRICS = ("balanced_accuracy", "auc", "sensitivity", "specificity")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--validation", choices=("cv", "holdout", "loo"), default="cv")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    print("cases", "controls", "truth", *METRICS, "p<0.05 (accuracy)", "p<0.05 (AUC)", sep="\t")
    for (cases, controls), effect in product(SIZES, EFFECTS):
        labels = np.arange(cases + controls) < cases
        runs, differ = [], []
        for seed in range(options.cohorts):
            splits = outer_splits(labels, options.validation, seed=seed)
            sources = rng.normal(size=(2, len(labels), 100)) * 2 / np.sqrt(np.arange(1, 101))
            sources[:, labels, 3] += effect
            first, second = (cross_validate(PcaFda(), X, splits) for X in sources)
            runs.append([(e.low, e.value, e.high) for e in map(performance(first).get, METRICS)])
            differ.append([difference.p < 0.05 for difference in compare(first, second).values()])
        low, value, high = np.moveaxis(runs, 2, 0)
        truth = value.mean(axis=0)
        shares = (truth[0], *((low <= truth) & (truth <= high)).mean(axis=0), *np.mean(differ, axis=0))
        print(cases, controls, *(f"{share:.2f}" for share in shares), sep="\t", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
