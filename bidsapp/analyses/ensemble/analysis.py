"""All that is known of a person in one calibrated probability: the headline, and the model that is saved."""

import numpy as np

from bidsapp.analyses.core.results import Model, Result, Skipped
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.core.voxels import Voxels, scaled_voxels
from bidsapp.analyses.ensemble import report
from bidsapp.analyses.ensemble.calibration import calibration
from bidsapp.analyses.ensemble.export import export
from bidsapp.analyses.ensemble.inputs import Inputs
from bidsapp.learning import Ensemble
from bidsapp.learning.validation.splits import training_rows


def run(study: Study, voxels: Voxels | None = None) -> Result | Skipped:
    """Validate the ensemble and its parts, and fit the model of everyone outside a test set."""
    if voxels is None:
        return Skipped("It needs PET or SPECT scans of both classes.")
    inputs = Inputs.of(study, voxels)
    X, tested = inputs.X, study.splits.tests[0] if study.splits.external else np.zeros(0, int)
    train = training_rows(len(X), tested)
    final = inputs.estimator().fit(X[train], study.labels[train])
    if 0 not in final.members_:
        return Skipped("The scans are all the same, or --confounds leaves nothing of the classes.")
    members = {place: inputs.blocks[place] for place in final.members_}
    headline, *others = _validate(study, inputs, X, report.views(members))
    scan = next((model for model in others if model.name == report.SCAN_ALONE), headline)

    on_scan = final.set_params(views=[report.of_scan(members)]).decision_function(X[train])[:, 0]
    facts = {"members": [block.title for block in members.values()], "removed": [*study.cohort.confounds]}
    result = (
        Result((headline, *others), facts=facts | {"external": False})
        + report.shares(members, final, headline)
        + calibration(study, headline)
        + report.pattern(study, voxels, study.rows[train], on_scan)
    )
    return result + export(study, voxels, inputs, final, train, headline, scan)


def _validate(study: Study, inputs: Inputs, X: np.ndarray, views: list[report.View]) -> list[Model]:
    """The whole and its parts, from one fit in each split."""
    # The estimator removes the confounds itself, in each split, so that a saved model can do so too.
    own = study.unadjusted()
    estimator = inputs.estimator(tuple(view.members for view in views))
    whole, *parts = own.evaluate_each("the ensemble", [view[:3] for view in views], estimator, X, _shares)
    return [own.as_headline(whole, inputs.estimator(), X), *parts]


def _shares(fitted: Ensemble) -> dict[int, float]:
    return dict(zip(fitted.members_, fitted.pool_.shares(), strict=True)) if fitted.members_ else {}


ANALYSIS = Analysis("The ensemble", run, needs=(scaled_voxels,), reads=("pet", "T1w"))
