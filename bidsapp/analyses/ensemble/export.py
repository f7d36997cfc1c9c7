"""The fitted ensemble as a saved model, which holds nothing of any one person."""

import re
from collections.abc import Collection
from dataclasses import asdict
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bidsapp.analyses.core.results import Model, Result
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import Voxels
from bidsapp.analyses.ensemble.calibration import distributions
from bidsapp.analyses.ensemble.inputs import Block, Inputs
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.dataset.outputs.derivatives import COPIES
from bidsapp.dataset.outputs.region_copies import copied_files
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS, is_control
from bidsapp.learning import Ensemble
from bidsapp.learning.ensemble.ridge import Fit
from bidsapp.model.normal import NormalDatabase
from bidsapp.model.saved import VOXELS, SavedModel, Spread
from bidsapp.model.seen import marks_of
from bidsapp.model.weights import Combination, Member, Term, key_of
from bidsapp.template import bundled

FAR_SCAN_QUANTILE = 0.999
VALIDATIONS = {
    "cv": "5-fold cross-validation",
    "loo": "leave-one-out cross-validation",
    "holdout": "splits of 70 to 30",
    "sites": "leave-one-site-out validation",
}


def export(
    study: Study,
    voxels: Voxels,
    inputs: Inputs,
    final: Ensemble,
    train: np.ndarray,
    whole: Model,
    scan: Model,
) -> Result:
    """`final` was fitted to the `train` rows of the study; `whole` and `scan` are its validations."""
    cohort, people, rows = study.cohort, study.people.iloc[train], study.rows[train]
    if obstacle := _obstacle(cohort):
        return Result(warnings=(f"No model was saved: {obstacle}",))
    members = [
        _member(inputs.blocks[place], inputs.confounds, fit, final.ridges_[place].used)
        for place, fit in zip(final.members_, final.fits_, strict=True)
    ]
    names, ages = [member.name for member in members], people["age"].dropna()
    mean, weights = _voxel_member(voxels, rows, final.fits_[0])
    normal_class, normal = _normal(study, voxels)
    model = SavedModel(
        case=study.contrast.case,
        control=study.contrast.control,
        tracer=cohort.tracer,
        modality=cohort.modality,
        recipe=cohort.recipe,
        simulated=cohort.simulated,
        people=people["label"].value_counts().sort_index().to_dict(),
        validation="a test on held-out people" if whole.internal else VALIDATIONS[study.splits.scheme],
        performance={name: asdict(estimate) for name, estimate in whole.performance.items()},
        scan_performance={name: asdict(estimate) for name, estimate in scan.performance.items()},
        log_odds=distributions(study, whole.internal or whole.evaluation),
        age=Spread(round(ages.mean(), 1), round(ages.std(), 1)) if len(ages) >= SMALLEST_CLASS else None,
        normal_class=normal_class,
        normal=normal,
        members=tuple(members),
        midpoints=dict(zip(names, final.pool_.midpoints.tolist(), strict=True)),
        combinations=_combinations(final, names),
        mean=mean,
        weights=weights,
        far_distance=_far_distance(voxels.gram(rows) / voxels.kept.sum()),
        removed=tuple(cohort.confounds),
        mri_acquisition=_mri_acquisition(cohort),
        marks=tuple(sorted(set().union(*(marks_of(cohort.output_dir, person) for person in people.index)))),
    )
    note = (
        f"The ensemble of {len(people)} people is saved in group/{study.contrast.folder}/model/, with a "
        f"normal database of {normal.controls} {normal_class}. --model applies it to new scans."
    )
    return Result(notes=(note,), saved=(model,))


def _obstacle(cohort: Cohort) -> str:
    for path in copied_files(cohort.recipe, cohort.output_dir / COPIES):
        if not path.is_file():
            return f"{COPIES} lacks its copy of {path.name}. Run the participant level again."
        if set(re.findall(r"sub-[A-Za-z0-9]+", path.name)) & {*cohort.people.index, *cohort.left_out}:
            return (
                f"it would hold {path.name}, which is named for a participant. Use a file that is nobody's."
            )
    return ""


def _member(block: Block, confounds: pd.DataFrame, fit: Fit, used: Collection[bool]) -> Member:
    # A column without weight may be one that very few people have.
    numbers = zip(fit.mean.tolist(), fit.weights.tolist(), fit.limit.tolist(), strict=True)
    terms = [
        Term(mean, weight, limit if limit < np.inf else None) if weight else Term(0, 0)
        for mean, weight, limit in numbers
    ]
    columns = {name: term for name, term, own in zip(block.table, terms, used, strict=False) if own}
    quantities: dict[str, Term] = {}
    categories: dict[str, dict[str, Term]] = {}
    for (name, level), term in zip(confounds, terms[len(used) :], strict=True):
        if not level:
            quantities[name] = term
        elif name != "site":  # Another study's site A is not this one's.
            categories.setdefault(name, {})[level] = term
    kept = {} if block.name == VOXELS else columns
    return Member(block.name, block.title, block.source, kept, quantities, categories)


def _voxel_member(voxels: Voxels, rows: np.ndarray, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Its mean and its weights, in one pass over the scans: both are weighted sums of them."""
    sums = np.vstack([np.full(len(rows), 1 / len(rows)), fit.dual])
    mean, weights = (image.data[bundled.mask("brain")] for image in voxels.images(rows, lambda b: sums @ b))
    return np.where(voxels.kept, mean, np.nan), weights


def _combinations(final: Ensemble, names: list[str]) -> dict[str, Combination]:
    found = {}
    for chosen in filter(any, product((False, True), repeat=len(names))):
        offset, weights = final.pool_.combination(np.array(chosen))
        own = {name: float(weight) for name, weight, has in zip(names, weights, chosen, strict=True) if has}
        found[key_of(own)] = Combination(offset, own)
    return found


def _far_distance(gram: np.ndarray) -> float:
    """A prediction limit for a new scan's distance from the mean, taking its logarithm as normal."""
    n = len(gram)
    squares = (gram.diagonal() - 2 * gram.mean(axis=0) + gram.mean()) * (n / (n - 1)) ** 2
    logs = np.log(squares.clip(1e-12)) / 2
    reach = stdtrit(n - 1, FAR_SCAN_QUANTILE) * logs.std(ddof=1) * np.sqrt(1 + 1 / n)
    return float(np.exp(logs.mean() + reach))


def _normal(study: Study, voxels: Voxels) -> tuple[str, NormalDatabase]:
    """Against patients, as in AD against MCI, a z map would hide the disease. So the healthy come first."""
    cohort, name = study.cohort, study.contrast.control
    labels = cohort.people["label"].drop(list(cohort.held_out))
    healthy = [own for own, n in labels.value_counts().items() if is_control(own) and n >= SMALLEST_CLASS]
    name = healthy[0] if len(healthy) == 1 else name
    means = cohort.means.loc[labels.index[labels == name]]
    return name, NormalDatabase.fit(
        lambda p: voxels.scan(cohort.people.index.get_loc(p)), means, cohort.people["age"]
    )


def _mri_acquisition(cohort: Cohort) -> dict[str, object]:
    """That of the commonest protocol, without the scanner."""
    for own in cohort.others:
        if own.kind == "T1w":
            protocols = own.protocols.loc[own.people.index, ["voxel_mm", "plane"]].agg(" ".join, axis=1)
            found = own.scans[(protocols == protocols.mode()[0]).idxmax()].acquisition
            return {name: found[name] for name in ("plane", "pixel_mm", "slice_mm")}
    return {}
