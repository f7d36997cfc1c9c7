"""MaZda texture of the hippocampi, in linear and nonlinear discriminant analysis, against their volume."""

from dataclasses import replace

from bidsapp.analyses import baseline, confounds
from bidsapp.analyses.core.results import Result, Skipped
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.mri_texture.protocols import protocols
from bidsapp.analyses.mri_texture.report import OPENING, report
from bidsapp.analyses.mri_texture.variants import HEADLINE, LINEAR, fit_variants
from bidsapp.dataset.people.held_out import SitesError
from bidsapp.dataset.tracers import CONTRASTS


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
    return sum(results, Result(notes=(OPENING, *notes), facts=facts))


def _analyse(study: Study, leads: bool, headline: bool) -> Result:
    """The study that `leads` gets its baselines from their own analysis; others bring what differs."""
    kind, fits = study.cohort.kind, fit_variants(study, headline=headline)
    simple = baseline.run(study).models
    volume = next((model for model in simple if model.sources == ("mri",)), None)
    brought = (
        replace(model, name=f"{kind}-{model.name}")
        for model in simple
        if not leads and (study.subset or model is volume)
    )
    warnings = confounds.run(study).warnings if study.subset else ()
    found = Result(
        (fits[HEADLINE].model, fits[LINEAR].model, *brought),
        warnings=tuple(f"Among those with a {kind}, {text}" for text in warnings),
    )
    return found + report(study, fits, volume) + protocols(study)


ANALYSIS = Analysis("Hippocampal texture on MRI", run, reads=CONTRASTS)
