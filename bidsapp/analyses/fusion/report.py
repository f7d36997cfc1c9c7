"""The tables, figures and words of the fusion analysis."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bidsapp.analyses.core import comparison, summary
from bidsapp.analyses.core.figures import Chart, Histogram, Line, Panel
from bidsapp.analyses.core.results import Model, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.learning.fusion.estimator import Variant
from bidsapp.learning.fusion.reduction import REDUCTIONS, Reduction
from bidsapp.learning.validation.metrics import compare, roc_curve
from bidsapp.learning.validation.out_of_fold import Permutation

Models = Mapping[Variant, Model]
CHOSEN = {
    "threshold": "Share of the variance that the components had to gather.",
    "components": "Number of principal components.",
    "kernel": "The kernel of both sources.",
    "weight": "Weight of the images' kernel; the scores have the rest.",
    "cost": "The SVM's cost.",
}


def report(study: Study, models: Models, tests: Mapping[Reduction, Permutation]) -> Result:
    """`models` are in the order of the table."""
    first, headline = next((variant, model) for variant, model in models.items() if model.headline)
    scores = study.cohort.scores.iloc[study.rows]
    names = {v.scores: ", ".join(scores.columns[list(v.scores)]) for v in models if v.scores}
    chosen = pd.DataFrame(headline.evaluation.learned, columns=[*CHOSEN])
    description = "What the inner folds chose for the headline model, in each outer split."
    tables = [
        _rates(models, names),
        _added(models, names),
        Table("chosen", "Choices of the headline model", description, chosen, CHOSEN),
    ]
    figures = [_curves(models, first.scores)]
    notes = [
        _answer("images", "scores", headline, models[Variant(None, first.scores)]),
        _answer("scores", "images", headline, models[Variant(first.reduction)]),
        f"In the median over the splits, the headline model kept {chosen['components'].median():.0f} "
        f"principal components, and gave the images a weight of {chosen['weight'].median():.2f} out of 1.",
        *(f"Score set {number}: {own}." for number, own in enumerate(names.values(), 1) if number > 1),
    ]
    if gaps := [f"{name} for {count}" for name, count in scores.isna().sum().items() if count]:
        notes.append(
            f"{scores.isna().any(axis=1).sum()} of {len(scores)} people lack a score ({', '.join(gaps)}); "
            "the mean of each fold's training people stood in."
        )
    if tests:
        tables.append(_random_table(tests))
        figures.append(_histograms(tests))
    facts = {
        "score_sets": list(names.values()),
        "kernels": study.settings.fusion_kernels,
        "tune_thresholds": study.settings.tune_thresholds,
        "random_sets": len(tests["pca"].null) if tests else 0,
    }
    return Result(
        tuple(models.values()), tuple(tables), figures=tuple(figures), notes=tuple(notes), facts=facts
    )


def _answer(added: str, base: str, fused: Model, alone: Model) -> str:
    gain, auc = (compare(fused.evaluation, alone.evaluation)[name] for name in ("balanced_accuracy", "auc"))
    # A useless source can fall well below 50%, and beating that is no merit.
    if gain.low > 0 and fused.performance["balanced_accuracy"].low > 0.5:
        verdict = "Yes"
    else:
        verdict = "No" if gain.high < 0 else "These data leave it open"
    return (
        f"Do the {added} add to the {base}? {verdict}: against the {base} alone, on the same splits, the "
        f"headline model's balanced accuracy differs by {100 * gain.value:+.1f} points (95% interval "
        f"{100 * gain.low:+.1f} to {100 * gain.high:+.1f}), and its AUC by {auc.value:+.3f} "
        f"({auc.low:+.3f} to {auc.high:+.3f})."
    )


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
        f"As Table 2 of Segovia et al. (2014); summary.tsv holds the intervals. {columns['scores']} "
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
        "PCA with intermediate integration against each source alone, paired person by person. An interval "
        "that holds zero does not show that a source adds nothing."
    )
    frame = pd.DataFrame(rows, columns=[*columns])
    return Table("added-value", "What each source adds", description, frame, columns, decimals=3)


def _curves(models: Models, scores: tuple[int, ...]) -> Chart:
    def line(variant: Variant) -> Line:
        model = models[variant]
        label = f"{_approach(variant)}, AUC {model.performance['auc'].value:.2f}"
        return Line(label, *roc_curve(model.evaluation))

    chance, panels = Line("", np.array([0, 1]), np.array([0, 1]), guide=True), []
    for reduction in REDUCTIONS:
        shown = [v for v in models if v.reduction in (reduction, None) and v.scores in (scores, ())]
        shown.sort(key=lambda variant: variant.integration != "intermediate")
        lines = (*map(line, shown), chance)
        panels.append(Panel(lines, "1 − specificity", "Sensitivity", (0, 1.02), reduction.upper()))
    caption = "With all the scores. Each case is ranked against the controls of its own splits."
    return Chart("roc", "Each source alone, and their integrations", caption, (tuple(panels),))


def _random_table(tests: Mapping[Reduction, Permutation]) -> Table:
    columns = {
        "reduction": "How the images are reduced.",
        "sets": "Number of sets of random scores.",
        "real": "Balanced accuracy with the real scores.",
        "random_mean": "Its mean with random scores.",
        "random_95th_percentile": "What 5% of the random sets exceed.",
        "p": "Share of all sets, the real one included, that do as well as the real one.",
    }
    rows = [
        (name.upper(), len(test.null), test.observed, test.null.mean(), np.quantile(test.null, 0.95), test.p)
        for name, test in tests.items()
    ]
    description = "Late integration with linear kernels, on the first repeat of the splits."
    frame = pd.DataFrame(rows, columns=[*columns])
    return Table("random-scores", "Real against random scores", description, frame, columns, decimals=3)


def _histograms(tests: Mapping[Reduction, Permutation]) -> Chart:
    panels = tuple(
        Panel(
            (Histogram("Random scores", test.null, "Real scores", test.observed),),
            "Balanced accuracy",
            "Sets",
            title=f"{name.upper()}, p = {test.p:.2g}",
        )
        for name, test in tests.items()
    )
    caption = (
        "Late integration of the images with random scores of the same range. This shows whether the real "
        "scores are better than noise; what they add to the images is in the paired comparison."
    )
    return Chart("random-scores", "The test against random scores", caption, (panels,))
