"""The fusion paper's table under nested leave-one-out, beside scikit-learn on the voxels, on one thread.

python benchmarks/fusion.py [--people 46] [--peer-folds 1] [--kernels linear rbf]
"""

import argparse
import warnings
from itertools import product
from time import process_time

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, FastICA
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from bidsapp.analyses.fusion.analysis import table_variants
from bidsapp.learning.fusion.estimator import Fusion, Variant
from bidsapp.learning.gram import coordinates, gram_matrix
from bidsapp.learning.validation.out_of_fold import cross_validate
from bidsapp.learning.validation.splits import Splits, blind_folds, outer_splits, training_rows
from bidsapp.template import bundled

COSTS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
WEIGHTS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)


def peer_features(
    source: str | tuple, data: tuple[np.ndarray, np.ndarray], y: np.ndarray, train: np.ndarray, tuned: bool
) -> list[np.ndarray]:
    """Everyone's features under each threshold, learned from the training rows."""
    voxels, scores = data
    most = min(20, len(train) - 2)
    reductions = {
        "pca": [Normalizer(), PCA(svd_solver="full")],
        "pls": [PLSRegression(most, scale=False)],
        "ica": [PCA(most, svd_solver="full"), FastICA(algorithm="deflation", random_state=0)],
    }
    if isinstance(source, str):
        X, steps = voxels, reductions[source]
    else:
        X, steps = scores[:, source], [SimpleImputer(), StandardScaler()]
    with warnings.catch_warnings(action="ignore"):
        features = make_pipeline(*steps).fit(X[train], y[train]).transform(X)
        cases, controls = features[train][y[train]], features[train][~y[train]]
        fisher = np.nan_to_num((cases.mean(0) - controls.mean(0)) ** 2 / (cases.var(0) + controls.var(0)))
    worth = features[train].var(axis=0) if source == "pca" else fisher
    order, found = np.argsort(-worth), []
    thresholds = (0.75, 0.65, 0.85, 0.95) if source == "pca" else (0.85, 0.65, 0.75, 0.95)
    for threshold in thresholds if tuned else thresholds[:1]:
        number = 1 + np.argmax(worth[order].cumsum() >= threshold * worth.sum())
        kept = features[:, order[:number]] if isinstance(source, str) else features
        found.append(kept / np.sqrt(kept[train].var(axis=0).sum()))
    return found


def balanced(y: np.ndarray) -> dict[bool, float]:
    """Class weights whose sums are exactly equal.

    Where a low cost puts every row at its bound, a range of intercepts is optimal. LIBSVM takes the middle,
    unless rounding in the weights leaves a row 1e-16 short of its bound: then it takes an end.
    """
    unit = float(np.float32(len(y) / 2 / y.sum() / (~y).sum()))
    return {True: unit * (~y).sum(), False: unit * y.sum()}


def peer_decisions(
    like: Fusion, data: tuple[np.ndarray, np.ndarray], y: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """A column for each variant. Each reduction is fitted only once a fold, which favours scikit-learn."""
    train = training_rows(len(y), test)
    inner = blind_folds(len(train), 5, np.random.default_rng(like.random_state))
    folds = [(np.delete(train, held), train[held]) for held in inner] + [(train, test)]
    sources = {source for variant in like.variants for source in variant.sources}
    features = [
        {s: peer_features(s, data, y, seen, like.tune_thresholds) for s in sources} for seen, _ in folds
    ]

    def decide(variant: Variant, fold: int, t: int, kernel: str, weight: float, cost: float) -> np.ndarray:
        (seen, held), blocks = folds[fold], [features[fold][source][t] for source in variant.sources]
        X = np.hstack(blocks) / np.sqrt(len(blocks))
        if variant.integration == "intermediate":
            a, b = (pairwise_kernels(x, x[seen], kernel, filter_params=True, gamma=1) for x in blocks)
            X, kernel = weight * a + (1 - weight) * b, "precomputed"
        svm = SVC(C=cost, kernel=kernel, gamma=1, class_weight=balanced(y[seen]), tol=like.tolerance)
        return svm.fit(X[seen], y[seen]).decision_function(X[held])

    def tuned(variant: Variant) -> np.ndarray:
        weights = WEIGHTS if variant.integration == "intermediate" else [1]
        grid = list(product(range(4 if like.tune_thresholds else 1), like.kernels, weights, COSTS))
        called = [np.concatenate([decide(variant, fold, *point) for fold in range(5)]) > 0 for point in grid]
        accuracy = [balanced_accuracy_score(y[train[np.concatenate(inner)]], calls) for calls in called]
        return decide(variant, 5, *grid[np.argmax(np.round(accuracy, 9))])

    margins = {one: tuned(one) for one in {one for variant in like.variants for one in variant.machines}}
    parts = [np.array([margins[one] for one in variant.machines]) for variant in like.variants]
    return np.transpose([part[np.abs(part).argmax(axis=0), range(len(test))] for part in parts])


def people(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Voxels that vary by region and by noise, seven scores, and labels in the paper's proportion."""
    rng, brain = np.random.default_rng(0), bundled.mask("brain")
    labels = rng.permutation(np.arange(n) < n * 26 / 46)
    regions = np.arange(brain.sum()) * 60 // brain.sum()
    typical, signature = bundled.image("target-fdg")[brain], bundled.mask("signature")[brain]
    voxels = np.empty((n, len(typical)))
    for row, case in zip(voxels, labels, strict=True):
        variation = rng.normal(1, 0.03, 60)[regions] + rng.normal(0, 0.02, len(row))
        row[:] = typical * (variation - rng.normal(0.08 * case, 0.05) * signature)
    return voxels, rng.normal(size=(n, 7)) + 0.6 * labels[:, None], labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=46)
    parser.add_argument("--peer-folds", type=int, default=1, help="How many folds the peer is timed on.")
    parser.add_argument("--kernels", nargs="+", choices=("linear", "rbf"), default=("linear", "rbf"))
    options = parser.parse_args()
    voxels, scores, labels = people(options.people)
    variants = tuple(table_variants([tuple(range(7)), tuple(range(5))]))
    fusion = Fusion(variants, n_scores=7, kernels=tuple(options.kernels))
    fusion.fit(np.hstack([voxels[:, :50], scores]), labels)  # loads the compiled code
    splits = outer_splits(labels, "loo")

    start = process_time()
    X = np.hstack([coordinates(gram_matrix(np.array_split(voxels, 30, axis=1))), scores])
    ours = np.concatenate(cross_validate(fusion, X, Splits("loo", labels, splits.tests, 1)).decisions)
    ours_s, start = process_time() - start, process_time()
    cross_validate(fusion, X, Splits("loo", labels, splits.pairs, 1))
    pairs_s, start = process_time() - start, process_time()
    tests = splits.tests[: options.peer_folds]
    peer = np.concatenate([peer_decisions(fusion, (voxels, scores), labels, test) for test in tests])
    peer_s = (process_time() - start) / len(tests) * len(labels)

    comparable = [variant.reduction != "ica" for variant in variants]
    ours, peer = ours[: len(peer), comparable], peer[:, comparable]
    print(f"{len(variants)} models, {len(labels)} people, {voxels.shape[1]} voxels")
    print(f"neurodx       {ours_s:8.2f} s, and {pairs_s:.0f} s for the {len(splits.pairs)} pairs of the AUC")
    print(f"scikit-learn  {peer_s:8.0f} s, from {len(tests)} fold(s): {peer_s / ours_s:.0f} times as long")
    print(f"Without ICA, {((ours > 0) == (peer > 0)).sum()} of {peer.size} predictions are the same,")
    print(f"and {(np.abs(ours - peer) < 0.01).sum()} decisions agree within 0.01.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
