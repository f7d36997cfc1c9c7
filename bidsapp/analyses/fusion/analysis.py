"""Images and test scores, alone and integrated in three ways."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from sklearn.base import clone

from bidsapp.analyses.core.results import Model, Result, Skipped
from bidsapp.analyses.core.study import LARGE_STUDY, Analysis, Study
from bidsapp.analyses.core.voxels import Voxels, scaled_voxels
from bidsapp.analyses.fusion.random_scores import random_score_result, random_score_tests
from bidsapp.analyses.fusion.report import report
from bidsapp.dataset.people.scores import usable_scores
from bidsapp.learning.fusion.estimator import Fusion, Integration, Variant
from bidsapp.learning.fusion.reduction import REDUCTIONS
from bidsapp.learning.gram import coordinates

RANDOM_SETS = 1000


def run(study: Study, voxels: Voxels) -> Result | Skipped:
    """The paper's table, curves and test, and what each source adds to the other."""
    settings, scores = study.settings, study.cohort.scores.iloc[study.rows]
    if not len(scores.columns):
        usable = usable_scores(study.cohort.columns.join(study.cohort.people["age"]).iloc[study.rows])
        return Skipped(f"Name test scores with --scores. {usable}")
    if not (scores.nunique() > 1).any():
        return Skipped(f"The scores ({', '.join(scores)}) are missing, or the same for everyone compared.")
    named = (tuple(scores), *study.cohort.score_sets)
    sets = list(dict.fromkeys(tuple(np.flatnonzero(scores.columns.isin(own)).tolist()) for own in named))
    images = coordinates(voxels.gram(study.rows))
    estimator = Fusion(
        n_scores=len(scores.columns),
        kernels=settings.fusion_kernels,
        tune_thresholds=settings.tune_thresholds,
        random_state=settings.random_seed,
    )
    result = report(study, _models(study, estimator, np.hstack([images, scores]), sets))
    draws = settings.random_scores
    if draws is None:
        draws = 0 if len(scores) > LARGE_STUDY else RANDOM_SETS
    if draws:
        result += random_score_result(random_score_tests(study, estimator, images, scores.to_numpy(), draws))
    return result


def table_variants(sets: Sequence[tuple[int, ...]]) -> list[Variant]:
    """The rows of the paper's Table 2, for these sets of scores."""
    return [
        *(Variant(reduction) for reduction in REDUCTIONS),
        *(Variant(None, own) for own in sets),
        *(Variant(r, own, how) for how in get_args(Integration) for own in sets for r in REDUCTIONS),
    ]


def _models(
    study: Study, estimator: Fusion, X: np.ndarray, sets: Sequence[tuple[int, ...]]
) -> dict[Variant, Model]:
    """All in one pass, which shares the reductions."""
    first, variants = Variant("pca", sets[0], "intermediate"), table_variants(sets)
    found = study.evaluate_each(
        "fusion",
        [_described(variant, sets) for variant in variants],
        clone(estimator).set_params(variants=tuple(variants)),
        X,
        keep=lambda fitted: fitted.chosen(first),
    )
    models = dict(zip(variants, found, strict=True))
    models[first] = study.as_headline(models[first], clone(estimator).set_params(variants=(first,)), X)
    return models


def _described(variant: Variant, sets: Sequence[tuple[int, ...]]) -> tuple[str, str, tuple[str, ...]]:
    """A model's name, title and sources."""
    if not variant.scores:
        return f"{variant.reduction}-images", f"images alone ({str(variant.reduction).upper()})", ("voxels",)
    number = sets.index(variant.scores) + 1
    suffix, scores = (f"-set{number}", f"score set {number}") if number > 1 else ("", "scores")
    if not variant.reduction:
        return f"svm-scores{suffix}", f"{scores} alone (SVM)", ("scores",)
    title = f"images with {scores} ({variant.reduction.upper()}, {variant.integration})"
    return f"{variant.reduction}-{variant.integration}{suffix}", title, ("voxels", "scores")


ANALYSIS = Analysis("Images with test scores (fusion)", run, needs=(scaled_voxels,))
