"""How registration, smoothing and the reference region change the accuracy and robustness of PCA-FDA."""

from itertools import product

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Result, Skipped
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.pca_fda import robustness
from bidsapp.analyses.preprocessing.report import BOTH_REGISTRATIONS, Outcome, report
from bidsapp.analyses.preprocessing.variants import (
    FWHM_MM,
    REGIONS,
    Variant,
    Variants,
    affine_variants,
    deformable_variants,
)
from bidsapp.dataset.tracers import DIRECT
from bidsapp.learning.pca_fda.bootstrap import NoComponentsError


def run(study: Study, affine: Variants | None, deformable: Variants | None) -> Result | Skipped:
    """Bootstrap every variant on the same replicates."""
    if study.cohort.target not in DIRECT:
        return Skipped(f"It scales by the brightest 25%, which is wrong for {study.cohort.tracer}.")
    sources = [source for source in (affine, deformable) if source]
    if not sources:
        return Skipped(
            f"Neither the affine nor the deformable image exists for everyone. {BOTH_REGISTRATIONS}"
        )
    own = study.development()
    outcomes: dict[Variant, Outcome | None] = {}
    for region, source, fwhm in progress(list(product(REGIONS, sources, FWHM_MM)), "Comparing variants"):
        variant, gram = Variant(source.registration, fwhm, region), source.gram(own.rows, fwhm, region)
        try:
            outcomes[variant] = None if gram is None else Outcome.of(variant, robustness.resample(own, gram))
        except NoComponentsError:
            return robustness.ALIKE
    if not any(outcomes.values()):
        return Skipped("No reference region has positive uptake in every scan.")
    return report(own, sources, outcomes)


ANALYSIS = Analysis(
    "Choice of preprocessing", run, needs=(affine_variants, deformable_variants), by_default=False
)
