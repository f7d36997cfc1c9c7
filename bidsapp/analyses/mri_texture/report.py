"""What the hippocampal texture models showed, as notes and tables."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bidsapp.analyses.core.comparison import gain
from bidsapp.analyses.core.results import Model, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.summary import METRICS
from bidsapp.analyses.mri_texture import charts
from bidsapp.analyses.mri_texture.variants import HEADLINE, NORMALISATIONS, SELECTIONS, SPACES, Fit, Variant
from bidsapp.radiomics import mazda

OPENING = (
    "Texture is the pattern of brightness in a small square within each hippocampus. The model named in "
    "advance gives the ten features that differ most between the classes to a small neural network "
    "(nonlinear discriminant analysis)."
)
KEYS = {
    "classifier": "Linear discriminant analysis (LDA) with the nearest neighbour, or nonlinear (NDA).",
    "grey_levels": "The range of brightness that was cut into levels: the scan's, or the square's own.",
    "selection": "Fisher takes the features that differ most; POE+ACC those that overlap least between the "
    "classes, and repeat each other least.",
    "standardised": "Whether the features were divided by their standard deviations.",
}


def report(study: Study, fits: Mapping[Variant, Fit], volume: Model | None) -> Result:
    """Names and titles begin with the kind of scan."""
    kind = study.cohort.kind
    return Result(
        tables=(_performance(kind, fits), _best_features(kind, fits), _confusion(study, fits)),
        figures=(charts.curves(kind, fits, volume), charts.spaces(study, fits)),
        notes=(f"{_verdict(study, fits[HEADLINE].model, volume)} {_families(fits[HEADLINE])}",),
    )


def _verdict(study: Study, texture: Model, volume: Model | None) -> str:
    kind, accuracy = study.cohort.kind, texture.performance["balanced_accuracy"].value
    cases = study.labels[study.splits.tests[0]] if study.internal else study.labels
    who = f"{cases.sum()} {study.contrast.case} and {(~cases).sum()} {study.contrast.control}"
    who += " of the test set" if study.internal else ""
    if not volume:
        return f"On {kind}, among {who}, texture had a balanced accuracy of {accuracy:.0%}."
    verdict, points = gain(texture, volume)
    return (
        f"Does texture beat hippocampal volume on {kind}? {verdict}: among {who}, balanced accuracy was "
        f"{accuracy:.0%} with texture and {volume.performance['balanced_accuracy'].value:.0%} with volume, "
        f"a difference of {points}."
    )


def _families(fit: Fit) -> str:
    counts = Counter(mazda.FAMILIES[mazda.FEATURES[place]] for place in fit.everyone.features_)
    if not counts:
        return "No feature varied."
    text = f"The best features by family: {', '.join(f'{n} {name}' for name, n in counts.most_common())}."
    return text + " Histogram features measure brightness, not its pattern." * ("histogram" in counts)


def _keys(variant: Variant) -> dict[str, str]:
    names = SPACES[variant.space], NORMALISATIONS[variant.normalisation], SELECTIONS[variant.selection]
    return dict(zip(KEYS, (*names, "yes" if variant.standardised else "no"), strict=True))


def _performance(kind: str, fits: Mapping[Variant, Fit]) -> Table:
    metrics = {name: METRICS[name] for name in ("sensitivity", "specificity", "auc", "balanced_accuracy")}
    rows = []
    for variant, (model, _) in fits.items():
        accuracy = model.performance["balanced_accuracy"]
        found = {name: model.performance[name].value for name in metrics}
        rows.append(_keys(variant) | found | {"low": accuracy.low, "high": accuracy.high})
    ends = {end: f"The {end} end of the 95% interval of balanced accuracy." for end in ("low", "high")}
    title = f"{kind}: accuracy of all {len(rows)} variants"
    description = "On people that the model had not seen. The best row, picked afterwards, is optimistic."
    return Table(f"{kind}-variants", title, description, pd.DataFrame(rows), KEYS | metrics | ends, 2)


def _best_features(kind: str, fits: Mapping[Variant, Fit]) -> Table:
    columns = {name: KEYS[name] for name in ("grey_levels", "selection")} | {
        "rank": "The order in which they were picked.",
        "feature": "MaZda's name. S(x,y) pairs pixels that lie x to the right and y above each other.",
        "family": "The kind of feature.",
        "value": "When it was picked: Fisher's coefficient, where high is good, or POE+ACC, where low is. "
        "The first POE+ACC is the probability of error alone.",
        "share_of_splits": "How often the training people of a split gave it too.",
    }
    rows = []
    for variant, (model, everyone) in fits.items():
        if variant.space == HEADLINE.space and variant.standardised:  # the others select the same
            splits, keys = (model.internal or model.evaluation).learned, _keys(variant)
            shares = np.bincount(np.concatenate(splits), minlength=len(mazda.FEATURES)) / len(splits)
            for rank, (place, value) in enumerate(zip(everyone.features_, everyone.scores_, strict=True), 1):
                name, way = mazda.FEATURES[place], (keys["grey_levels"], keys["selection"])
                rows.append((*way, rank, name, mazda.FAMILIES[name], value, shares[place]))
    description = "Picked among everyone outside a test set, only to describe: each split picked its own."
    frame = pd.DataFrame(rows, columns=[*columns])
    return Table(f"{kind}-best-features", f"{kind}: the best features", description, frame, columns, 2)


def _confusion(study: Study, fits: Mapping[Variant, Fit]) -> Table:
    case, control = study.contrast.case, study.contrast.control
    cases, rows = study.labels[np.concatenate(study.splits.tests)], []
    for variant, (model, _) in fits.items():
        called = np.concatenate(model.evaluation.decisions) > 0
        for label, own in ((case, cases), (control, ~cases)):
            counts = np.bincount(~called[own], minlength=2) / study.splits.repeats
            rows.append((*_keys(variant).values(), label, *counts))
    columns = KEYS | {
        "label": "The people's class.",
        "called_case": f"Those called {case}.",
        "called_control": f"Those called {control}.",
    }
    description = "The confusion matrix of each variant: held-out people, averaged over the repeats."
    return Table(
        f"{study.cohort.kind}-confusion", "", description, pd.DataFrame(rows, columns=[*columns]), columns
    )
