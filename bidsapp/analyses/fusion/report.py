"""The tables, figures and words of the fusion analysis."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from bidsapp.analyses.core import comparison, summary
from bidsapp.analyses.core.figures import Chart, Panel
from bidsapp.analyses.core.results import Model, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.learning.fusion.estimator import Variant
from bidsapp.learning.fusion.reduction import REDUCTIONS, Reduction
from bidsapp.learning.validation.metrics import compare

Models = Mapping[Variant, Model]
CHOSEN = {
    "threshold": "Share of the variance that the components had to gather.",
    "components": "Number of principal components.",
    "kernel": "The kernel of both sources.",
    "weight": "Weight of the images' kernel; the scores have the rest.",
    "cost": "The SVM's cost.",
}
BY_CLASS = {
    "score": "One of --scores, or a column of education.",
    "cases_mean": "Its mean among the cases.",
    "cases_sd": "Its standard deviation among them.",
    "controls_mean": "Its mean among the controls.",
    "controls_sd": "Its standard deviation among them.",
    "p": "Of Welch's t test, not corrected for the number of scores.",
}
APPROACHES = (
    "Each image is reduced to principal (PCA), partial least squares (PLS) or independent (ICA) components. "
    "A support vector machine then reads these and the scores as one list (early integration), or weighs the "
    "two sources (intermediate); or each source has its own, and the surer one decides (late)."
)


def report(study: Study, models: Models) -> Result:
    """`models` are in the order of the table."""
    first, headline = next((variant, model) for variant, model in models.items() if model.headline)
    scores = study.cohort.scores.iloc[study.rows]
    names = {v.scores: ", ".join(scores.columns[list(v.scores)]) for v in models if v.scores}
    chosen = pd.DataFrame(headline.evaluation.learned, columns=[*CHOSEN])
    description = "What the inner folds chose for the headline model, in each outer split."
    tables = (
        _added(models, names),
        _rates(models, names),
        _by_class(study.development()),
        Table("chosen", "Choices of the headline model", description, chosen, CHOSEN),
    )
    notes = [
        _answer("images", "scores", headline, models[Variant(None, first.scores)]),
        _answer("scores", "images", headline, models[Variant(first.reduction)]),
        f"{APPROACHES} The model named in advance is PCA with intermediate integration. It typically kept "
        f"{chosen['components'].median():.0f} components, and gave the images "
        f"{chosen['weight'].median():.0%} of the weight.",
    ]
    if len(names) > 1:
        notes.append(" ".join(f"Score set {number}: {own}." for number, own in enumerate(names.values(), 1)))
    if gaps := [f"{name} for {count}" for name, count in scores.isna().sum().items() if count]:
        notes.append(
            f"{scores.isna().any(axis=1).sum()} of {len(scores)} people lack a score ({', '.join(gaps)}); "
            "the mean of each fold's training people stood in."
        )
    facts = {
        "score_sets": list(names.values()),
        "kernels": study.settings.fusion_kernels,
        "tune_thresholds": study.settings.tune_thresholds,
        "random_sets": 0,
    }
    figures = (_curves(models, first.scores),)
    return Result(tuple(models.values()), tables, figures=figures, notes=tuple(notes), facts=facts)


def _answer(added: str, base: str, fused: Model, alone: Model) -> str:
    verdict, points = comparison.gain(fused, alone)
    return (
        f"Do the {added} add to the {base}? {verdict}: {fused.performance['balanced_accuracy'].value:.0%} "
        f"balanced accuracy with both, against {alone.performance['balanced_accuracy'].value:.0%} with the "
        f"{base} alone, or {points}."
    )


def _by_class(study: Study) -> Table:
    """It invites a choice of --scores, so `study` is without any test set."""
    scores = study.cohort.scores.iloc[study.rows]
    education = study.cohort.columns.select_dtypes("number").filter(regex="(?i)educ").iloc[study.rows]
    rows = []
    for name, column in (scores.to_dict("series") | education.to_dict("series")).items():
        classes = column[study.labels], column[~study.labels]
        cases, controls = ((own.mean(), own.std(), own.count()) for own in classes)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = stats.ttest_ind_from_stats(*cases, *controls, equal_var=False).pvalue
        rows.append((name, *cases[:2], *controls[:2], p))
    case, control = study.contrast.case, study.contrast.control
    description = (
        f"Cases: {case}. Controls: {control}. p is from Welch's t test of each score alone, among everyone "
        "outside a test set."
    )
    frame = pd.DataFrame(rows, columns=[*BY_CLASS])
    return Table("table-1", "How each score differs", description, frame, BY_CLASS, decimals=2)


def _approach(variant: Variant) -> str:
    return variant.integration or ("scores alone" if variant.scores else "images alone")


def _rates(models: Models, names: Mapping[tuple[int, ...], str]) -> Table:
    numbers = {scores: f"set {number}" for number, scores in enumerate(names, 1)}
    rows = [
        {
            "approach": _approach(variant),
            "reduction": variant.reduction.upper() if variant.reduction else "none",
            "scores": numbers.get(variant.scores, "none"),
            **{name: estimate.value for name, estimate in model.performance.items()},
        }
        for variant, model in models.items()
    ]
    columns = {
        "approach": "One source alone, or how the two are integrated.",
        "reduction": "How the images are reduced.",
        "scores": " ".join(f"{numbers[scores].capitalize()}: {own}." for scores, own in names.items()),
        **summary.METRICS,
    }
    description = (
        f"Every approach, on the same splits; summary.tsv holds the intervals. {columns['scores']} "
        "The best row, picked afterwards, is optimistic."
    )
    return Table("table-2", "Classification rates", description, pd.DataFrame(rows), columns, decimals=2)


def _added(models: Models, names: Mapping[tuple[int, ...], str]) -> Table:
    rows = [
        (added, names[variant.scores], metric, found.value, found.low, found.high, found.p)
        for variant, model in models.items()
        if (variant.reduction, variant.integration) == ("pca", "intermediate")
        for added, alone in (("images", Variant(None, variant.scores)), ("scores", Variant("pca")))
        for metric, found in compare(model.evaluation, models[alone].evaluation).items()
    ]
    columns = {
        "added": "The source that is added to the other.",
        "scores": "The set of scores.",
        "metric": comparison.COLUMNS["metric"],
        "difference": "With both sources, less with the other one alone.",
        **{name: comparison.COLUMNS[name] for name in ("low", "high", "p")},
    }
    description = (
        "Both sources (PCA, intermediate) less the other one alone, paired person by person. An interval "
        "that holds zero leaves the question open; it does not show that a source adds nothing."
    )
    frame = pd.DataFrame(rows, columns=[*columns])
    return Table("added-value", "What each source adds", description, frame, columns, decimals=3)


def _curves(models: Models, scores: tuple[int, ...]) -> Chart:
    def labelled(variant: Variant) -> tuple[str, Model]:
        return f"{_approach(variant)}, AUC {models[variant].performance['auc'].value:.2f}", models[variant]

    def panel(reduction: Reduction) -> Panel:
        shown = [v for v in models if v.reduction in (reduction, None) and v.scores in (scores, ())]
        shown.sort(key=lambda variant: variant.integration != "intermediate")
        return comparison.roc_panel(map(labelled, shown), f"Images reduced by {reduction.upper()}")

    caption = "With all the scores. The nearer a curve runs to the top left, the better; dotted is chance."
    return Chart("roc", "ROC curves, alone and together", caption, (tuple(map(panel, REDUCTIONS)),))
