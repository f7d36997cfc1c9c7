"""The figures of hippocampal texture: ROC curves, and where people lie in the discriminant spaces."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bidsapp.analyses.core.comparison import roc_panel
from bidsapp.analyses.core.figures import Chart, Panel, Points
from bidsapp.analyses.core.results import Model
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.mri_texture.variants import (
    HEADLINE,
    LINEAR,
    NORMALISATIONS,
    SELECTIONS,
    SPACES,
    Fit,
    Variant,
)


def curves(kind: str, fits: Mapping[Variant, Fit], volume: Model | None) -> Chart:
    """A panel for each range of grey levels, with the standardised variants and hippocampal volume."""
    panels = []
    for normalisation, title in NORMALISATIONS.items():
        models = [
            (f"{SPACES[space]}, {name}", fits[Variant(space, normalisation, selection)].model)
            for space in reversed(SPACES)
            for selection, name in SELECTIONS.items()
        ]
        panels.append(roc_panel(models + ([("volume", volume)] if volume else []), f"Grey levels: {title}"))
    caption = (
        "On people that the models had not seen. The panels differ in the range of brightness that texture "
        "was measured over; the curves in the classifier, and in how its ten features were chosen. "
        "The model named in advance is “Nonlinear, Fisher” in the middle."
    )
    return Chart(f"{kind}-roc", f"{kind}: ROC curves of texture and volume", caption, (tuple(panels),))


def spaces(study: Study, fits: Mapping[Variant, Fit]) -> Chart:
    """The held-out decisions against volume, then the two named models as they were trained."""

    def panel(places: np.ndarray, cases: np.ndarray, x_label: str, y_label: str, title: str) -> Panel:
        classes = (study.contrast.case, cases), (study.contrast.control, ~cases)
        xy = places.reshape(len(places), -1, 2)
        points = tuple(Points(xy[own, :, 0].ravel(), xy[own, :, 1].ravel(), name) for name, own in classes)
        return Panel(points, x_label, y_label, title=title)

    kind, case, volumes = study.cohort.kind, study.contrast.case, study.cohort.volumes.iloc[study.rows]
    decisions = pd.Series(np.concatenate(fits[HEADLINE].model.evaluation.decisions))
    personal = decisions.groupby(np.concatenate(study.splits.tests)).mean().reindex(range(len(volumes)))
    tested = np.column_stack([volumes.mean(axis=1), personal])
    linear, network = (fits[variant].everyone.embedding_ for variant in (LINEAR, HEADLINE))
    trained = study.development().labels
    panels = (
        panel(tested, study.labels, "Mean hippocampal volume (mL)", "Texture score", "Nonlinear, tested"),
        panel(network, trained, "First axis", "Second axis", "Nonlinear, as trained"),
        panel(linear, trained, "Score of the left side", "Score of the right side", "Linear, as trained"),
    )
    caption = (
        f"Judge by the left: each person's score from models that had not seen them, where above 0 calls "
        f"{case}. The other two show the hippocampi (middle) and people (right) that a model was fitted to, "
        "which it would part even if texture were noise."
    )
    return Chart(f"{kind}-space", f"{kind}: how texture parts the classes", caption, (panels,))
