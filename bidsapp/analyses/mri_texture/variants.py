"""The 24 ways to classify hippocampal texture, each validated on the shared splits."""

from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bidsapp.analyses.core.results import Model
from bidsapp.analyses.core.study import Study
from bidsapp.dataset.cohort.feature_tables import HIPPOCAMPI
from bidsapp.learning import RoiDiscriminant
from bidsapp.learning.validation.out_of_fold import fit_to_all
from bidsapp.radiomics import mazda

SPACES = {"lda": "linear", "nda": "nonlinear"}
NORMALISATIONS = dict(zip(mazda.NORMALISATIONS, ("full range", "mean ± 3 SD", "1% to 99%"), strict=True))
SELECTIONS = {"fisher": "Fisher", "poe-acc": "POE+ACC"}


class Variant(NamedTuple):
    """A discriminant space, a range of grey levels, a way to select features, and whether they are scaled."""

    space: str
    normalisation: str
    selection: str
    standardised: bool = True


class Fit(NamedTuple):
    """A variant on the shared splits, and fitted to `everyone` outside a test set, which is no validation."""

    model: Model
    everyone: RoiDiscriminant


# The paper's best of each space, so named before any data are seen.
HEADLINE, LINEAR = Variant("nda", "3sigma", "fisher"), Variant("lda", "1to99", "fisher")


def fit_variants(study: Study, *, headline: bool = False) -> dict[Variant, Fit]:
    """With `headline`, that variant is the analysis's headline, and is tested against permuted labels."""
    fits: dict[Variant, Fit] = {}
    for choices in product(SPACES, NORMALISATIONS, SELECTIONS):
        scaled, centred = Variant(*choices, True), Variant(*choices, False)
        fits[scaled] = _fit(study, scaled, headline and scaled == HEADLINE)
        # Fisher's direction does not depend on the features' units.
        fits[centred] = fits[scaled] if scaled.space == "lda" else _fit(study, centred, False)
    return fits


def _fit(study: Study, variant: Variant, headline: bool) -> Fit:
    names = [f"{variant.normalisation}_{feature}" for feature in mazda.FEATURES]
    table, kind = study.cohort.hippocampi, study.cohort.kind
    X = np.hstack([table[side]["mazda"][names].to_numpy(float) for side in HIPPOCAMPI])
    estimator = RoiDiscriminant(
        len(HIPPOCAMPI),
        variant.selection,
        variant.standardised,
        variant.space,
        random_state=study.settings.random_seed,
    )
    model = study.evaluate(
        f"{kind}-{variant.space}-{variant.normalisation}-{variant.selection}",
        f"{SPACES[variant.space]} discriminant analysis of {kind} texture",
        estimator,
        X[study.rows],
        sources=("mri",),
        headline=headline,
        keep=attrgetter("features_"),
    )
    own = study.development()
    return Fit(model, fit_to_all(estimator, X[own.rows], own.splits))
