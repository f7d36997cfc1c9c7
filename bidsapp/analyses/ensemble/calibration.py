"""Whether a model's probabilities mean what they say, among people that it had not learned from."""

import numpy as np
import pandas as pd
from scipy.special import expit

from bidsapp.analyses.core.figures import Chart, Line, Panel, Points
from bidsapp.analyses.core.results import Model, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.learning.validation.out_of_fold import Evaluation
from bidsapp.model.saved import Distribution

PEOPLE_A_BIN = 12
COLUMNS = {
    "predicted": "The mean probability of the case class in a bin, at even prior.",
    "observed": "The share of cases in it, with both classes weighted alike.",
    "tests": "The predictions in it. Repeated splits test a person several times.",
}


def calibration(study: Study, model: Model) -> Result:
    """The plot and its table, for a model whose decisions are log odds at even prior."""
    log_odds, cases, people = _tests(model.evaluation)
    p, weights = expit(log_odds), 1 / np.where(cases, cases.sum(), (~cases).sum())
    order = np.argsort(p, kind="stable")
    bins = np.array_split(order, np.clip(people // PEOPLE_A_BIN, 3, 10))
    rows = [(*np.average([p[own], cases[own]], 1, weights[own]), len(own)) for own in bins]
    frame, brier = pd.DataFrame(rows, columns=[*COLUMNS]), np.average((p - cases) ** 2, weights=weights)
    case, ends = study.contrast.case, np.array([0.0, 1.0])
    x, y = frame["predicted"].to_numpy(), frame["observed"].to_numpy()
    plot = Panel(
        (Line("", x, y), Points(x, y), Line("", ends, ends, guide=True)),
        f"Predicted probability of {case}",
        f"Observed share of {case}",
        (-0.02, 1.02),
    )
    curves = (
        Line(name, np.array(x), np.array(y))
        for name, (x, y) in distributions(study, model.evaluation).items()
    )
    caption = (
        "Left: probabilities on the dotted line mean what they say, where both classes are equally common. "
        f"The Brier score is {brier:.3f}: 0 is perfect, and guessing gives 0.25. Right: how far each class "
        "lies from even odds, at zero."
    )
    panels = (plot, Panel(tuple(curves), f"Log odds of {case}", "Density"))
    return Result(
        tables=(Table("calibration", "Calibration", f"The Brier score is {brier:.3f}.", frame, COLUMNS),),
        figures=(Chart("calibration", "Calibration", caption, (panels,)),),
    )


def distributions(study: Study, evaluation: Evaluation) -> dict[str, Distribution]:
    """Each class's log odds, smoothed and rounded, on a grid whose ends are nobody's own value."""
    log_odds, cases, people = _tests(evaluation)
    classes = {study.contrast.case: log_odds[cases], study.contrast.control: log_odds[~cases]}
    ends = [own.mean() + side * (4 * own.std() + 0.5) for own in classes.values() for side in (-1, 1)]
    grid, found = np.linspace(np.floor(min(ends)), np.ceil(max(ends)), 101), {}
    for name, own in classes.items():
        width = max(own.std() * (people * len(own) / len(cases)) ** -0.2, 2 * (grid[1] - grid[0]))
        density = (
            np.exp(-0.5 * ((grid[:, None] - own) / width) ** 2).mean(axis=1) / width / np.sqrt(2 * np.pi)
        )
        found[name] = Distribution(grid.round(3).tolist(), density.round(4).tolist())
    return found


def _tests(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray, int]:
    """Each test's log odds and label, and the number of people tested."""
    rows = np.concatenate(evaluation.splits.tests)
    return np.concatenate(evaluation.decisions), evaluation.splits.labels[rows], len(set(rows))
