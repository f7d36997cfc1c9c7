"""A region's texture, selected by stability and a clinical scale, in SVMs (Li et al., 2019)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bidsapp.analyses import baseline
from bidsapp.analyses.core.figures import Slices
from bidsapp.analyses.core.results import Map, Result, Skipped, Table
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.core.voxels import Voxels, scaled_voxels
from bidsapp.analyses.radiomics import discovery, report
from bidsapp.analyses.radiomics.discovery import Discovery
from bidsapp.analyses.radiomics.models import Fitted, fit_models, measure_region, signature_region
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS
from bidsapp.dataset.people.held_out import SitesError
from bidsapp.imaging.volume import Volume
from bidsapp.template import space

TITLES = {"t-test": "the t-test region", "test-set": "the test set's t-test region"}


def run(study: Study, voxels: Voxels) -> Result | Skipped:
    """The signature region on everyone, and each t-test region on those who had no part in finding it."""
    if "signature" not in study.cohort.texture:
        return Skipped("It needs the participant level's --feature-set vallieres.")
    if study.cohort.texture["signature"].iloc[study.rows].nunique().max() < 2:
        return Skipped("The texture of the signature region is missing, or the same for everyone.")
    fits, parts = [fit_models(signature_region(study), headline=True)], []
    among = {"t-test": discovery.discovery_subset(study)}
    if among["t-test"].empty:
        parts.append(Result(notes=_no_discovery(study)))
    else:
        # The paper's check on its region: the same test in the second cohort.
        among["test-set"] = pd.Index(sorted(study.cohort.held_out), dtype=object)
    found = {name: test for name in among if (test := discovery.discover(study, voxels, among[name]))}
    for name, test in found.items():
        parts.append(_describe(name, test))
        try:
            fits += [_fit(study, name, test)] if test.mask.any() else []
        except SitesError as error:
            parts.append(Result(notes=(f"Too few people are left for models of {TITLES[name]}: {error}",)))
    scale = study.cohort.scales.get(study.contrast)
    facts = {
        "contrast": f"{study.contrast.case} against {study.contrast.control}",
        "scale": scale and scale.name,
        "patients": scale.patients if scale else (),
        "by_scale": sorted({choice.by_scale for fit in fits for choice in fit.choices}),
        "stability": any(choice.retest for fit in fits for choice in fit.choices),
        "removed": [*study.cohort.confounds],
        "discovery": {name: _facts(test) for name, test in found.items()},
    }
    models = tuple(model for fit in fits for model in fit.models)
    return sum(parts, Result(models, facts=facts)) + report.report(fits)


def _fit(study: Study, name: str, test: Discovery) -> Fitted:
    # Without the whole of the test set, also where this contrast shares only the controls with its t test.
    used = study.cohort.held_out if name == "test-set" else test.people.index
    rest = study.without(used, f"Without the people who gave {TITLES[name]}")
    baselines = (replace(model, name=f"{name}-{model.name}") for model in baseline.run(rest).models)
    return replace(
        fit_models(measure_region(name, TITLES[name], rest, test.mask)), baselines=tuple(baselines)
    )


def _no_discovery(study: Study) -> tuple[str, ...]:
    if study.settings.discovery_size == 0:
        return ()
    return (
        f"No region was sought by a t test. That needs {2 * discovery.PAPER_SIZE} people in each class, or "
        f"{2 * SMALLEST_CLASS} with a --discovery-size of {SMALLEST_CLASS} or more.",
    )


def _facts(test: Discovery) -> dict[str, object]:
    counts = test.people.value_counts()
    classes = (test.contrast.case, test.contrast.control)
    return {"people": " and ".join(f"{counts[c]} {c}" for c in classes), "voxels": int(test.mask.sum())}


def _describe(name: str, test: Discovery) -> Result:
    """The t map, the mask, its clusters, and who gave them."""
    who, title, t = _facts(test)["people"], TITLES[name], test.t.data[test.mask]
    maps = (
        Map(f"{name}-tmap", f"Student's t of {who}; negative where the first are lower.", test.t),
        Map(f"{name}-mask", "The voxels that survived correction.", Volume(test.mask, space.AFFINE)),
    )
    columns = {"participant_id": "The person.", "label": "The person's class."}
    frame = test.people.rename_axis("participant_id").reset_index()
    people = Table(f"{name}-people", "", "Left out of every model that reads this region.", frame, columns)
    tables = (discovery.cluster_table(f"{name}-clusters", f"Clusters of {title}", test), people)
    if not len(t):
        note = f"In the t test of {who}, nothing survived correction, so there are no models of {title}."
        return Result(tables=tables, maps=maps, notes=(note,))
    note = (
        f"A t test of {who} gave {title}: {len(t):,} voxels where {test.contrast.case} has "
        f"{'lower' if t[0] < 0 else 'higher'} uptake. Its models and their baselines leave these people out."
    )
    caption = f"t of {who}, where p is below {discovery.PEAK_P} after correction for the whole brain."
    kept = Map(
        f"{name}-tmap-masked", "The t map within the mask.", replace(test.t, data=test.t.data * test.mask)
    )
    figure = Slices(
        name, title.capitalize(), caption, {kept.name: ""}, 0.5 * np.abs(t).min(), np.abs(t).max()
    )
    return Result(tables=tables, maps=(*maps, kept), figures=(figure,), notes=(note,))


ANALYSIS = Analysis("Radiomics", run, needs=(scaled_voxels,))
