"""A region's texture, selected by stability and a clinical scale, in SVMs (Li et al., 2019)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bidsapp.analyses import baseline
from bidsapp.analyses.core.results import Result, Skipped
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.core.voxels import Voxels, scaled_voxels
from bidsapp.analyses.radiomics import clusters, features, notes, tables
from bidsapp.analyses.radiomics.discovery import Discovery, discoveries
from bidsapp.analyses.radiomics.models import Fitted, fit_models
from bidsapp.analyses.radiomics.regions import TITLES, measure_region, signature_region
from bidsapp.dataset.people.held_out import SitesError


def run(study: Study, voxels: Voxels) -> Result | Skipped:
    """The signature region on everyone, and each t-test region on those who had no part in finding it."""
    if "signature" not in study.cohort.texture:
        return Skipped("It needs the participant level's --feature-set vallieres.")
    if study.cohort.texture["signature"].iloc[study.rows].nunique().max() < 2:
        return Skipped("The texture of the signature region is missing, or the same for everyone.")
    fits, found = [fit_models(signature_region(study), headline=True)], discoveries(study, voxels)
    opening = f"{notes.OPENING} {notes.selection(fits[0])}"
    result = Result(notes=(opening, notes.verdict(fits[0]), *notes.unsought(study, found)))
    for name, test in found.items():
        result += clusters.describe(name, test)
        if not test.mask.any():
            continue
        try:
            fits.append(_fit(study, name, test))
            result += Result(notes=(notes.verdict(fits[-1]),))
        except SitesError as error:
            result += Result(notes=(f"Too few people are left for models of {TITLES[name]}: {error}",))
    models = Result(tuple(model for fit in fits for model in fit.models), facts=_facts(study, fits, found))
    return models + tables.report(fits) + result + features.report(fits)


def _fit(study: Study, name: str, test: Discovery) -> Fitted:
    # Without the whole of the test set, also where this contrast shares only the controls with its t test.
    used = study.cohort.held_out if name == "test-set" else test.people.index
    rest = study.without(used, f"Without the people who gave {TITLES[name]}")
    baselines = (replace(model, name=f"{name}-{model.name}") for model in baseline.run(rest).models)
    return replace(fit_models(measure_region(name, rest, test.mask)), baselines=tuple(baselines))


def _facts(study: Study, fits: Sequence[Fitted], found: Mapping[str, Discovery]) -> dict[str, object]:
    scale, choices = study.cohort.scales.get(study.contrast), [c for fit in fits for c in fit.choices]
    return {
        "contrast": f"{study.contrast.case} against {study.contrast.control}",
        "scale": scale and scale.name,
        "patients": scale.patients if scale else (),
        "by_scale": sorted({choice.by_scale for choice in choices}),
        "stability": any(choice.retest for choice in choices),
        "removed": [*study.cohort.confounds],
        "discovery": {
            name: {"people": own.who, "voxels": int(own.mask.sum())} for name, own in found.items()
        },
    }


ANALYSIS = Analysis("Texture of uptake (radiomics)", run, needs=(scaled_voxels,))
