"""The bootstrap of PCA-FDA beside a scikit-learn loop on the voxels, on one thread.

python benchmarks/bootstrap.py [--people 56] [--peer-replicates 10]
"""

import argparse
from time import process_time

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from bidsapp.learning.gram import gram_matrix
from bidsapp.learning.pca_fda.bootstrap import bootstrap
from bidsapp.learning.validation.splits import bootstrap_counts
from bidsapp.template import bundled

REPLICATES, COMPONENTS = 500, 15


def peer_fit(X: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """One PCA and a discriminant for each number of components: the components, weights and right calls."""
    rows = np.repeat(np.arange(len(X)), counts)
    pca = PCA(COMPONENTS, svd_solver="full").fit(X[rows])
    scores = pca.transform(X)
    weights, right = np.zeros((COMPONENTS, COMPONENTS)), np.zeros((len(X), COMPONENTS))
    for k in range(1, COMPONENTS + 1):
        lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(scores[rows, :k], labels[rows])
        weights[k - 1, :k] = lda.coef_[0] / np.linalg.norm(lda.coef_[0])
        right[:, k - 1] = lda.predict(scores[:, :k]) == labels
    return pca.components_, weights, right


def peer_bootstrap(X: np.ndarray, labels: np.ndarray, replicates: np.ndarray) -> tuple[np.ndarray, float]:
    """Out-of-bag accuracy and both angles for each replicate, and the CPU seconds of one."""
    whole, whole_weights, _ = peer_fit(X, labels, np.ones(len(X), int))
    start, found = process_time(), []
    for counts in replicates:
        components, weights, right = peer_fit(X, labels, counts)
        cosines = whole @ components.T
        subspace = [np.linalg.svd(cosines[:k, :k], compute_uv=False)[-1] for k in range(1, COMPONENTS + 1)]
        angles = np.degrees(np.arccos([subspace, np.diag(whole_weights @ cosines @ weights.T)]))
        found.append([right[counts == 0].mean(axis=0), *angles])
    return np.array(found), (process_time() - start) / len(replicates)


def report(ours_s: float, peer_s: float, timed: str) -> None:
    """Print both times and their ratio."""
    print(f"neurodx       {ours_s:8.2f} s")
    print(f"scikit-learn  {peer_s:8.0f} s, from {timed}")
    print(f"ratio         {peer_s / ours_s:8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=56)
    parser.add_argument(
        "--peer-replicates", type=int, default=10, help="How many of the 500 the peer is timed on."
    )
    options = parser.parse_args()
    rng, brain = np.random.default_rng(0), bundled.mask("brain")
    labels = np.arange(options.people) % 2 == 0
    lesions = np.outer(rng.normal(0.1 * labels, 0.05), bundled.mask("signature")[brain])
    X = bundled.image("target-perfusion")[brain] * (rng.normal(1, 0.03, lesions.shape) - lesions)
    X = X.astype(np.float32)
    replicates = bootstrap_counts(labels, REPLICATES)

    start = process_time()
    found = bootstrap(gram_matrix(np.array_split(X, 30, axis=1)), labels, replicates, COMPONENTS)
    ours_s = process_time() - start
    peer, replicate_s = peer_bootstrap(X, labels, replicates[: options.peer_replicates])
    ours = np.stack([found.out_of_bag, found.subspace_angle, found.fda_angle], axis=1)[: len(peer)]
    accuracy, *angles = np.abs(ours - peer).max(axis=(0, 2))

    print(f"{REPLICATES} replicates, {len(X)} people, {X.shape[1]} voxels, 1 to {COMPONENTS} components")
    report(ours_s, REPLICATES * replicate_s, f"{len(peer)} replicates in float32")
    print(f"Largest differences: {accuracy:.2g} in accuracy, {max(angles):.2g} degrees")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
