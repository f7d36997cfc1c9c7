"""The models of one contrast side by side, and each headline model against each baseline."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Histogram, Intervals, Line, Panel
from bidsapp.analyses.core.results import Model, Result, Table
from bidsapp.learning.validation.metrics import compare, roc_curve

METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
COLUMNS = {
    "analysis": "The analysis whose headline model is compared.",
    "model": "That model.",
    "baseline": "The baseline that it is compared with, on the same splits.",
    "metric": "What is compared.",
    "difference": "The model's value less the baseline's.",
    "low": "Lower end of the 95% interval.",
    "high": "Upper end of the 95% interval.",
    "p": "Two-sided p value of no difference, not corrected for the number of comparisons.",
}


def compare_models(models: Mapping[str, tuple[Model, ...]]) -> Result:
    """From the models of each analysis, by its name."""
    baselines = [model for own in models.values() for model in own if model.baseline]
    headlines = {name: model for name, own in models.items() for model in own if model.headline}
    shown = tuple(model for model in (*headlines.values(), *baselines) if not model.subset)
    if not shown:
        return Result()
    rows = [
        (name, model.name, baseline.name, metric, found.value, found.low, found.high, found.p)
        for name, model in headlines.items()
        for baseline in baselines
        if baseline.subset == model.subset
        for metric, found in compare(model.evaluation, baseline.evaluation).items()
    ]
    description = "Each headline model against each baseline, paired person by person."
    table = Table(
        "paired", "Paired comparisons", description, pd.DataFrame(rows, columns=[*COLUMNS]), COLUMNS
    )
    return Result(tables=(table,) if rows else (), figures=(_intervals(shown), _curves(shown)))


def standing(model: Model, other: Model) -> int:
    """1 if the first has clearly the better balanced accuracy, -1 if clearly the worse, and else 0."""
    found = compare(model.evaluation, other.evaluation)["balanced_accuracy"]
    # A useless model can fall well below 50%, and beating that is no merit.
    return int(found.low > 0 and model.above_chance) - int(found.high < 0)


def gain(model: Model, other: Model) -> tuple[str, str]:
    """Whether the first has the better balanced accuracy, and by how much, in words."""
    found = compare(model.evaluation, other.evaluation)["balanced_accuracy"]
    value, low, high = (f"{100 * own:+.1f}".replace("-", "−") for own in (found.value, found.low, found.high))
    verdict = {1: "Yes", 0: "Not clearly", -1: "No, it does worse"}[standing(model, other)]
    return verdict, f"{value} points (95% interval {low} to {high})"


def roc_panel(models: Iterable[tuple[str, Model]], title: str) -> Panel:
    """The curve of each model, under its label."""
    chance = Line("", np.array([0, 1]), np.array([0, 1]), guide=True)
    curves = (Line(label, *roc_curve(model.evaluation)) for label, model in models)
    return Panel((*curves, chance), "1 − specificity", "Sensitivity", (0, 1.02), title)


def _intervals(models: tuple[Model, ...]) -> Chart:
    names, stressed = tuple(model.title for model in models), tuple(model.headline for model in models)
    panels = tuple(
        Panel((Intervals(names, tuple(model.performance[metric] for model in models), stressed, 0.5),), label)
        for metric, label in METRICS.items()
    )
    caption = "On people that the model had not seen, with 95% intervals. The dotted line is chance."
    return Chart("performance", "Performance beside the baselines", caption, (panels,))


def _curves(models: tuple[Model, ...]) -> Chart:
    """The first model with the baselines, and its permutation test. More would not be legible."""
    drawn = (models[0], *(model for model in models[1:] if not model.headline))
    panels = [roc_panel(((model.title, model) for model in drawn), "ROC curves")]
    caption = "Each case is ranked against the controls of its own splits."
    if not (test := models[0].permutation):
        return Chart("curves", "ROC curves", caption, (tuple(panels),))
    histogram = Histogram("Shuffled labels", test.null, "Real labels", test.observed)
    panels.append(Panel((histogram,), "Balanced accuracy", "Permutations", title=models[0].title))
    if models[0].evaluation.splits.scheme != "sites":
        caption += " The permutation test has folds of its own, so its accuracy can differ from the headline."
    return Chart("curves", "ROC curves, and the test against chance", caption, (tuple(panels),))
