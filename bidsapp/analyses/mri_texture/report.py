"""What the hippocampal texture models showed: the paper's five tables and its figures, and the protocols."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bidsapp.analyses import confounds
from bidsapp.analyses.core.comparison import gain, roc_panel
from bidsapp.analyses.core.figures import Chart, Panel, Points
from bidsapp.analyses.core.results import Model, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.summary import METRICS
from bidsapp.learning import RoiDiscriminant
from bidsapp.radiomics import mazda


class Variant(NamedTuple):
    """A row of the paper's Table 4 or 5."""

    space: str
    normalisation: str
    selection: str
    standardised: bool


class Fit(NamedTuple):
    """A variant on the shared splits, and fitted to `everyone`, which gives no accuracy."""

    model: Model
    everyone: RoiDiscriminant


# The paper's best of each space, so named before any data are seen.
NAMED = HEADLINE, LINEAR = Variant("nda", "3sigma", "fisher", True), Variant("lda", "1to99", "fisher", True)
NORMALISATIONS = {"none": "no normalisation", "3sigma": "3 sigma", "1to99": "1 to 99%"}
SELECTIONS = {"fisher": "Fisher", "poe-acc": "POE+ACC"}
KEYS = {
    "space": "lda with the nearest neighbour, or nda with its network.",
    "normalisation": "Of the grey levels: none, 3sigma or 1to99.",
    "selection": "How the ten features were chosen.",
    "standardised": "Whether they were divided by their standard deviations.",
}
PROTOCOL = {
    "voxel_mm": "The two edges of a pixel, then the slice's thickness.",
    "plane": "The plane in which texture was measured.",
    "scanner": "Maker, model and field strength, from the sidecar.",
    "analysed": "no for people who were left out for their voxel size or plane.",
    "cases": "Their number.",
    "controls": "Likewise.",
}


def report(study: Study, fits: Mapping[Variant, Fit], volume: Model | None) -> Result:
    """Names and titles begin with the kind of scan."""
    kind, protocols = study.cohort.kind, _protocols(study)
    tables = (
        *protocols.tables,
        *(_best(number, name, fits) for number, name in enumerate(mazda.NORMALISATIONS, 1)),
        *(_performance(number, space, fits) for number, space in ((4, "lda"), (5, "nda"))),
        *_confusion(study, fits),
    )
    figures = (_curves(fits, volume), _spaces(study, fits))
    return Result(
        tables=tuple(replace(own, name=f"{kind}-{own.name}", title=f"{kind}: {own.title}") for own in tables),
        figures=tuple(replace(f, name=f"{kind}-{f.name}", title=f"{kind}: {f.title}") for f in figures),
        notes=(_verdict(study, fits[HEADLINE].model, volume),),
        warnings=protocols.warnings,
    )


def _verdict(study: Study, texture: Model, volume: Model | None) -> str:
    accuracy = texture.performance["balanced_accuracy"].value
    text = (
        f"{study.cohort.kind}, {study.labels.sum()} {study.contrast.case} and {(~study.labels).sum()} "
        f"{study.contrast.control}: nonlinear discriminant analysis of the ten best features by Fisher's "
        f"coefficient, at 3 sigma, had a balanced accuracy of {accuracy:.0%}."
    )
    if not volume:
        return text
    verdict, points = gain(texture, volume)
    alone = volume.performance["balanced_accuracy"].value
    return f"{text} Does that beat hippocampal volume ({alone:.0%})? {verdict}. The gain is {points}."


def _protocols(study: Study) -> Result:
    """The table by class, and a warning for whatever goes with the classes among those analysed."""
    everyone, case, control = study.cohort.protocols, study.contrast.case, study.contrast.control
    known = everyone.assign(
        analysed=np.where(everyone.index.isin(study.cohort.people.index), "yes", "no"),
        cases=everyone["label"] == case,
        controls=everyone["label"] == control,
    ).query("cases or controls")
    frame = known.groupby([*PROTOCOL][:4], as_index=False)[["cases", "controls"]].sum()
    description = f"Cases are {case}, and controls {control}. Texture also measures the protocol."
    warnings, analysed = [], everyone.loc[study.people.index]
    for column, name in (("voxel_mm", "voxel size"), ("plane", "plane"), ("scanner", "scanner")):
        found = confounds.category(analysed[column][study.labels], analysed[column][~study.labels])
        if found.differs:
            warnings.append(
                f"{case} and {control} differ in the {name} of their {study.cohort.kind} ({found.cases} "
                f"against {found.controls}), and texture can learn that in place of the disease."
            )
    if lost := int((known["analysed"] == "no").sum()):
        warnings.append(
            f"{lost} of {len(known)} {study.cohort.kind} scans of {case} and {control} were left out for "
            "their voxel size or plane. --pool-voxel-sizes keeps them."
        )
    table = Table("protocols", "Protocols by class", description, frame, PROTOCOL, 0)
    return Result(tables=(table,), warnings=tuple(warnings))


def _best(number: int, normalisation: str, fits: Mapping[Variant, Fit]) -> Table:
    values, columns = {}, {"rank": "The order in which they were picked."}
    for selection, title in SELECTIONS.items():
        model, everyone = fits[Variant("lda", normalisation, selection, True)]
        splits, name = model.evaluation.learned, selection.replace("-", "_")
        counts = np.bincount(np.concatenate(splits), minlength=len(mazda.FEATURES))
        for end, column, meaning in (
            ("feature", np.take(mazda.FEATURES, everyone.features_), "MaZda's name."),
            ("value", everyone.scores_, f"Its {title} value when it was picked."),
            ("chosen", counts[everyone.features_] / len(splits), "The share of the splits that picked it."),
        ):
            values[f"{name}_{end}"], columns[f"{name}_{end}"] = column, meaning
    frame = pd.DataFrame(values)
    frame.insert(0, "rank", frame.index + 1)
    description = (
        "Picked from everyone outside a test set, to describe; each split picked its own. A high Fisher "
        "value is good, and a low POE+ACC. The first POE+ACC value is the probability of error alone."
    )
    title = f"Table {number}, the ten best features with {NORMALISATIONS[normalisation]}"
    return Table(f"table-{number}-{normalisation}", title, description, frame, columns, 3)


def _keys(variant: Variant) -> dict[str, str]:
    return variant._asdict() | {"standardised": "yes" if variant.standardised else "no"}


def _performance(number: int, space: str, fits: Mapping[Variant, Fit]) -> Table:
    metrics = {name: METRICS[name] for name in ("sensitivity", "specificity", "auc", "balanced_accuracy")}
    rows = []
    for variant, (model, _) in fits.items():
        if variant.space == space:
            accuracy = model.performance["balanced_accuracy"]
            found = {name: model.performance[name].value for name in metrics}
            rows.append(_keys(variant) | found | {"low": accuracy.low, "high": accuracy.high})
    columns = KEYS | metrics | {end: f"The {end} end of its 95% interval." for end in ("low", "high")}
    title = (
        f"Table {number}, {space.upper()} with {'its network' if space == 'nda' else 'the nearest neighbour'}"
    )
    description = "For people that the model had not seen. The best row is optimistic."
    return Table(f"table-{number}-{space}", title, description, pd.DataFrame(rows), columns, 2)


def _confusion(study: Study, fits: Mapping[Variant, Fit]) -> tuple[Table, Table]:
    cases, rows = study.labels[np.concatenate(study.splits.tests)], {}
    for variant, (model, _) in fits.items():
        called = np.concatenate(model.evaluation.decisions) > 0
        rows[variant] = [
            (
                *_keys(variant).values(),
                label,
                *(np.bincount(~called[own], minlength=2) / study.splits.repeats),
            )
            for label, own in ((study.contrast.case, cases), (study.contrast.control, ~cases))
        ]
    columns = KEYS | {
        "label": "The people's class.",
        "called_case": f"Those called {study.contrast.case}.",
        "called_control": f"Those called {study.contrast.control}.",
    }
    every, named = (
        pd.DataFrame([row for variant in variants for row in rows[variant]], columns=[*columns])
        for variants in (fits, NAMED)
    )
    description = "Held-out people, averaged over the repeats."
    return (
        Table("confusion", "Confusion matrices", description, every, columns),
        Table(
            "confusion-named", "Confusion matrices of the two named models", description, named, columns, 1
        ),
    )


def _curves(fits: Mapping[Variant, Fit], volume: Model | None) -> Chart:
    panels = []
    for normalisation, title in NORMALISATIONS.items():
        models = {
            f"{variant.space.upper()}, {SELECTIONS[variant.selection]}": fit.model
            for variant, fit in sorted(fits.items(), key=lambda pair: pair[0].space == "lda")
            if variant.normalisation == normalisation and variant.standardised
        }
        panels.append(roc_panel((models | ({"volume": volume} if volume else {})).items(), title))
    return Chart("roc", "ROC curves", "Held-out people, with standardised features.", (tuple(panels),))


def _spaces(study: Study, fits: Mapping[Variant, Fit]) -> Chart:
    def panel(places: np.ndarray, cases: np.ndarray, x_label: str, y_label: str, title: str) -> Panel:
        classes = (study.contrast.case, cases), (study.contrast.control, ~cases)
        xy = places.reshape(len(places), -1, 2)
        points = tuple(Points(xy[own, :, 0].ravel(), xy[own, :, 1].ravel(), name) for name, own in classes)
        return Panel(points, x_label, y_label, title=title)

    held_out, volumes = fits[HEADLINE].model.evaluation, study.cohort.volumes.iloc[study.rows]
    decisions = (
        pd.Series(np.concatenate(held_out.decisions)).groupby(np.concatenate(study.splits.tests)).mean()
    )
    tested = np.column_stack([volumes.mean(axis=1), decisions.reindex(range(len(volumes)))])
    linear, network = (fits[variant].everyone.embedding_ for variant in (LINEAR, HEADLINE))
    trained = study.development().labels
    panels = (
        panel(linear, trained, "Left hippocampus", "Right hippocampus", "LDA, as trained"),
        panel(network, trained, "First unit", "Second unit", "NDA bottleneck, as trained"),
        panel(tested, study.labels, "Mean hippocampal volume (ml)", "Decision", "NDA, held out"),
    )
    caption = (
        "The first two show people (LDA) and hippocampi (NDA) in a space fitted to them, which parts even "
        "noise. Judge by the third: each person's mean decision from the models that had not seen them."
    )
    return Chart("space", "The discriminant spaces", caption, (panels,))
