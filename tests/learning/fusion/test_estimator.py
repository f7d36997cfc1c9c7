import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from bidsapp.analyses.fusion.analysis import table_variants
from bidsapp.learning.fusion.estimator import Fusion, Variant
from bidsapp.learning.gram import coordinates
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import cross_validate
from bidsapp.learning.validation.splits import outer_splits

TABLE = tuple(table_variants([(0, 1, 2)]))
HEADLINE = Variant("pca", (0, 1, 2), "intermediate")


def people(n, seed, effect=1.0):
    """Voxels, and three scores on different scales with gaps. Each source shows the class on its own."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(n) < 0.4 * n)
    factors = rng.normal(size=(n, 8)) + effect * np.outer(labels, [0, 1, 1, 0, 0, 0, 0, 0])
    voxels = 10 + (factors * np.linspace(3, 1, 8)) @ rng.normal(size=(8, 200)) + 3 * rng.normal(size=(n, 200))
    scores = (rng.normal(size=(n, 3)) + 0.8 * effect * labels[:, None]) * [1, 30, 0.01] + [0, 100, 5]
    scores[rng.random(scores.shape) < 0.05] = np.nan
    return voxels, scores, labels


def validated(variants, voxels, scores, labels):
    X = np.hstack([coordinates(voxels @ voxels.T), scores])
    found = cross_validate(Fusion(variants, n_scores=3), X, outer_splits(labels, repeats=1))
    each = [performance(found.column(place)) for place in range(len(variants))]
    return [[own[metric].value for own in each] for metric in ("balanced_accuracy", "auc")]


@parametrize_with_checks([Fusion((Variant("pls"),))])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("variants", "options"),
    [
        (tuple(v for v in table_variants([(0, 1, 2), (2, 0)]) if v.reduction != "ica"), {}),
        ((HEADLINE, Variant("pls", (1,), "early"), Variant(None, (1,))), {"kernels": ("linear", "rbf")}),
        ((Variant("pca"), Variant("pls", (0, 1), "early")), {"tune_thresholds": True}),
    ],
)
def test_decisions_equal_scikit_learn_on_the_voxels(variants, options):
    peer = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/fusion.py"))["peer_decisions"]
    voxels, scores, labels = people(50, len(variants))
    fusion = Fusion(variants, n_scores=3, tolerance=1e-8, random_state=3, **options)
    X = np.hstack([coordinates(voxels @ voxels.T), scores])
    found = fusion.fit(X[:36], labels[:36]).decision_function(X[36:])
    np.testing.assert_allclose(found, peer(fusion, (voxels, scores), labels, np.arange(36, 50)), atol=1e-3)


def test_nothing_is_learned_from_other_test_rows_or_other_variants():
    voxels, scores, labels = people(40, 0)

    def decisions(variants):
        X = np.hstack([coordinates(voxels @ voxels.T), scores])
        fusion = Fusion(variants, n_scores=3, tolerance=1e-9)
        return fusion.fit(X[:30], labels[:30]).decision_function(X[30:])[0]

    before = decisions(TABLE)
    voxels[31:], scores[31:] = voxels[31:] ** 2, 1e6
    np.testing.assert_allclose(decisions(TABLE), before, atol=1e-6)
    np.testing.assert_allclose([decisions((variant,)) for variant in TABLE], before, atol=1e-6)


def test_every_variant_is_at_chance_with_shuffled_labels():
    found = []
    for seed in range(30):
        voxels, scores, labels = people(46, seed)
        found.append(validated(TABLE, voxels, scores, np.random.default_rng([seed, 1]).permutation(labels)))
    assert np.abs(np.mean(found, axis=0) - 0.5).max() < 0.06


def test_the_headline_beats_either_source():
    variants = (HEADLINE, Variant("pca"), Variant(None, (0, 1, 2)))
    for fused, *alone in np.mean([validated(variants, *people(100, seed)) for seed in range(6)], axis=0):
        assert fused > max(alone) + 0.02


@pytest.mark.parametrize("reduction", ["pca", "pls"])
def test_shared_work_gives_what_refitting_gives(reduction):
    voxels, scores, labels = people(30, 0)
    X, fusion = np.hstack([voxels, scores]), Fusion((HEADLINE._replace(reduction=reduction),), n_scores=3)
    labellings = np.random.default_rng(0).permuted(np.tile(labels[:22], (6, 1)), axis=1)
    refitted = [clone(fusion).fit(X[:22], own).decision_function(X[22:]) for own in labellings]
    np.testing.assert_allclose(fusion.relabelled_decisions(X[:22], labellings, X[22:]), refitted, atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alike", [False, True])
def test_tiny_classes_identical_scans_and_useless_scores_give_finite_decisions(alike):
    voxels, scores, _ = people(9, 0)
    scores[:, 0], scores[:, 1] = np.nan, 0.1
    X = np.hstack([np.tile(voxels[0], (9, 1)) if alike else voxels, scores])
    fusion = Fusion(tuple(table_variants([(0, 1, 2), (0, 1)])), n_scores=3, kernels=("linear", "rbf"))
    assert np.abs(fusion.fit(X[:7], np.arange(7) < 1).decision_function(X[7:])).max() < 100


def test_two_sources_need_an_integration():
    with pytest.raises(ValueError, match="needs an integration"):
        Fusion((Variant("pca", (0,)),), n_scores=1).fit(np.eye(6), np.arange(6) < 3)
