"""MaZda texture of the hippocampi, in linear and nonlinear discriminant analysis, against their volume."""

from dataclasses import replace
from itertools import product
from operator import attrgetter

import numpy as np

from bidsapp.analyses import baseline, confounds
from bidsapp.analyses.core.results import Result, Skipped
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.mri_texture import report
from bidsapp.analyses.mri_texture.report import HEADLINE, NAMED, Fit, Variant
from bidsapp.dataset.cohort.feature_tables import HIPPOCAMPI
from bidsapp.dataset.people.held_out import SitesError
from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.learning import RoiDiscriminant
from bidsapp.learning.validation.out_of_fold import fit_to_all
from bidsapp.radiomics import mazda

VARIANTS = tuple(
    Variant(*choices)
    for choices in product(("lda", "nda"), mazda.NORMALISATIONS, ("fisher", "poe-acc"), (True, False))
)


def run(study: Study) -> Result | Skipped:
    """T1w and T2w apart, each on all who have one. The one with more people gives the headline."""
    studies, notes = [], []
    for cohort in study.cohorts(CONTRASTS):
        try:
            studies.append(study.on(cohort))
        except SitesError as error:
            notes.append(f"The {cohort.kind} scans were not analysed. {error}")
    if not studies:
        return Skipped(" ".join(notes))
    studies.sort(key=lambda own: (-len(own.rows), own.cohort.kind))
    facts = {
        "kinds": sorted(own.cohort.kind for own in studies),
        "headline": studies[0].cohort.kind,
        "pooled": study.settings.pool_voxel_sizes,
        "own_splits": any(own.subset for own in studies),
    }
    results = (_analyse(own, leads=own is study, headline=own is studies[0]) for own in studies)
    return sum(results, Result(notes=tuple(notes), facts=facts))


def _analyse(study: Study, leads: bool, headline: bool) -> Result:
    """The study that `leads` gets its baselines from their own analysis; others bring what differs."""
    kind, fits = study.cohort.kind, {variant: _fit(study, variant, headline) for variant in VARIANTS}
    simple = baseline.run(study).models
    volume = next((model for model in simple if model.sources == ("mri",)), None)
    brought = (
        replace(model, name=f"{kind}-{model.name}")
        for model in simple
        if not leads and (study.subset or model is volume)
    )
    warnings = confounds.run(study).warnings if study.subset else ()
    found = Result(
        (*(fits[variant].model for variant in NAMED), *brought),
        warnings=tuple(f"Among those with a {kind}, {text}" for text in warnings),
    )
    return found + report.report(study, fits, volume)


def _fit(study: Study, variant: Variant, headline: bool) -> Fit:
    names = [f"{variant.normalisation}_{feature}" for feature in mazda.FEATURES]
    table = study.cohort.hippocampi.iloc[study.rows]
    X = np.hstack([table[side]["mazda"][names].to_numpy(float) for side in HIPPOCAMPI])
    estimator = RoiDiscriminant(
        len(HIPPOCAMPI),
        variant.selection,
        variant.standardised,
        variant.space,
        random_state=study.settings.random_seed,
    )
    model = study.evaluate(
        f"{study.cohort.kind}-{variant.space}-{variant.normalisation}-{variant.selection}",
        f"{'non' * (variant.space == 'nda')}linear discriminant analysis of {study.cohort.kind} texture",
        estimator,
        X,
        sources=("mri",),
        headline=headline and variant == HEADLINE,
        keep=attrgetter("features_"),
    )
    own = study.development()
    return Fit(model, fit_to_all(estimator, X[np.isin(study.rows, own.rows)], own.splits))


ANALYSIS = Analysis("Hippocampal texture on MRI", run, reads=CONTRASTS)
