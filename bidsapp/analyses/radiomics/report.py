"""What the radiomics models showed, as notes, tables and figures."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bidsapp.analyses.core.comparison import COLUMNS as PAIRED
from bidsapp.analyses.core.comparison import gain
from bidsapp.analyses.core.figures import Chart, Line, Panel, Points
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.radiomics.models import Fitted
from bidsapp.learning.svm.selection import FEWEST_RATED, FEWEST_RESCANS, STABLE_ALPHA, STAND_INS, agreement
from bidsapp.learning.validation.metrics import by_split, compare

REGION = {"region": "signature, t-test, or test-set for the t test in the test set."}
FEATURES = REGION | {
    "feature": "The feature, with its wavelet ratio.",
    "passed": "Splits in which it passed FDR control.",
    "chosen": "Splits in which it was used: those, and the ones where it stood in because none passed.",
    "stable": f"Splits in which its alpha was above {STABLE_ALPHA}.",
    "splits": "All splits.",
    "r": "Pearson's correlation with the scale, or else with being a case; the median over the splits.",
    "alpha": "Cronbach's alpha between the controls' two scans; the median over the splits.",
    "icc": "Likewise ICC(A,1), which also counts a shift between the scans.",
}
AGREEMENT = REGION | {
    "other": "The region that it is held against, which may be one of --roi.",
    "feature": FEATURES["feature"],
    "cases": "The cases who gave neither region.",
    "icc_absolute": "ICC(A,1). Many features depend on a region's size, which lowers this.",
    "icc_consistency": "ICC(C,1), which ignores a shift between the regions.",
}


def report(fits: Sequence[Fitted]) -> Result:
    """The first region's result leads."""
    study = fits[0].region.study
    features = pd.concat(map(_features, fits), ignore_index=True)
    ranked = features.assign(strength=features["r"].abs()).sort_values(
        ["passed", "chosen", "strength"], ascending=False
    )
    top = features.loc[ranked.index].groupby("region").head(10).sort_values("region", kind="stable")
    tables = (
        _paired(fits),
        _kernels(fits),
        _people(study),
        Table("selection", "", "Stability and selection of each feature.", features, FEATURES),
        Table("top-features", "The features chosen most often", "Ten for each region.", top, FEATURES, 2),
        *_agreement(fits),
    )
    notes = [note for fit in fits for note in (_verdict(fit), f"{_stability(fit)} {_selection(fit)}")]
    shown = tuple(table for table in tables if len(table.frame))
    return Result(tables=shown, figures=_alphas(fits, features), notes=tuple(notes))


def _verdict(fit: Fitted) -> str:
    verdict, points = gain(fit.both, fit.mean)
    both, mean, texture = (
        m.performance["balanced_accuracy"].value for m in (fit.both, fit.mean, fit.texture)
    )
    return (
        f"Does texture add to mean uptake in {fit.region.title}? {verdict}: balanced accuracy was {both:.0%} "
        f"with both, {mean:.0%} with the mean alone and {texture:.0%} with texture alone. "
        f"The gain is {points}."
    )


def _stability(fit: Fitted) -> str:
    control, splits = fit.region.study.contrast.control, len(fit.choices)
    stable = [(choice.retest.alpha > STABLE_ALPHA).sum() for choice in fit.choices if choice.retest]
    needs = f"{FEWEST_RESCANS} {control} among the training people with a second scan dated within a year"
    if not stable:
        return f"Stability was not judged: that needs {needs}."
    text = f"A median of {np.median(stable):.0f} of {fit.region.texture.shape[1]} features were stable."
    if len(stable) < splits:
        text += f" In {splits - len(stable)} of {splits} splits this step was skipped: it needs {needs}."
    if none := stable.count(0):
        text += f" In {none} splits none was stable, and all stayed eligible."
    return text


def _selection(fit: Fitted) -> str:
    study, splits = fit.region.study, len(fit.choices)
    scale, by_scale = study.cohort.scales.get(study.contrast), sum(c.by_scale for c in fit.choices)
    chosen = np.array([choice.chosen for choice in fit.choices])
    how = "their difference between the classes"
    if scale and by_scale:
        how = f"their correlation with {scale.name} among the training {' and '.join(scale.patients)}"
    passed = np.median([choice.chosen.sum() * choice.significant for choice in fit.choices])
    text = f"Judged by {how}, a median of {passed:.0f} features passed FDR control."
    if scale and by_scale < splits:
        text += (
            f" In {splits - by_scale} of {splits} splits the class stood in for {scale.name}, which must "
            f"vary among {FEWEST_RATED} training patients or more."
        )
    if none := sum(not choice.significant for choice in fit.choices):
        text += (
            f" In {none} of {splits} splits none passed, and the {STAND_INS} that differed most "
            "between the training classes stood in."
        )
    if splits > 1:
        shared, either = (chosen[1:] & chosen[:-1]).sum(), (chosen[1:] | chosen[:-1]).sum()
        text += f" The choices of successive splits had a Jaccard index of {shared / max(either, 1):.2f}."
    return text


def _features(fit: Fitted) -> pd.DataFrame:
    names, retests = fit.region.texture.columns, [c.retest for c in fit.choices if c.retest]

    def by_feature(rows: list[np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame(np.reshape(rows, (-1, len(names))))

    alpha = by_feature([retest.alpha for retest in retests])
    columns = {
        "region": fit.region.name,
        "feature": names,
        "passed": by_feature([choice.chosen & choice.significant for choice in fit.choices]).sum(),
        "chosen": by_feature([choice.chosen for choice in fit.choices]).sum(),
        "stable": (alpha > STABLE_ALPHA).sum() if retests else np.nan,
        "splits": len(fit.choices),
        "r": by_feature([choice.r for choice in fit.choices]).median(),
        "alpha": alpha.median(),
        "icc": by_feature([retest.absolute for retest in retests]).median(),
    }
    return pd.DataFrame(columns)


def _paired(fits: Sequence[Fitted]) -> Table:
    rows = [
        (fit.region.name, other.title, metric, found.value, found.low, found.high, found.p)
        for fit in fits
        for other in (fit.mean, fit.texture, *fit.baselines)
        for metric, found in compare(fit.both.evaluation, other.evaluation).items()
    ]
    columns = REGION | {"against": "The other model."} | {name: PAIRED[name] for name in [*PAIRED][3:]}
    description = "Mean uptake with texture less each other model, on the same people and splits."
    return Table(
        "paired", "What texture adds", description, pd.DataFrame(rows, columns=[*columns]), columns, 3
    )


def _kernels(fits: Sequence[Fitted]) -> Table:
    """The paper's statistics. A split of one person has none of them."""
    rows = []
    for fit in fits:
        for kernel, model in fit.kernels.items():
            for run in filter(None, (model.internal, model.evaluation)):
                if run.splits.scheme != "loo":
                    row = {"region": fit.region.name, "kernel": kernel, "validation": run.splits.scheme}
                    spread = pd.DataFrame(by_split(run)).agg(["mean", "std"]).unstack()
                    rows.append(
                        row | {name + "_sd" * (kind == "std"): v for (name, kind), v in spread.items()}
                    )
    frame = pd.DataFrame(rows)
    columns = {
        name: "Its standard deviation." if name.endswith("_sd") else "Mean over the splits." for name in frame
    }
    columns |= REGION | {"kernel": "Of the SVM.", "validation": "The splits; sites for the test set."}
    description = (
        "Texture, age and sex. The spread over splits is no interval, and the best row is optimistic."
    )
    return Table("kernels", "The four kernels", description, frame, columns, 2)


def _people(study: Study) -> Table:
    cohort, scale = study.cohort, study.cohort.scales.get(study.contrast)
    measures = {"rescan_days": {person: rescan.days for person, rescan in cohort.rescans.items()}}
    frame = pd.DataFrame(
        measures | ({"scale": scale.values} if scale else {}), study.people.index, dtype=float
    )
    table = frame.groupby(study.people["label"]).agg(["count", "mean", "std"])
    table.columns = ["_".join(names).replace("std", "sd").replace("days_count", "count") for names in table]
    columns = {"label": "The class."} | {
        name: f"Of {scale.name}."
        if scale and "scale" in name
        else "Of the days to a second scan within a year."
        for name in table
    }
    description = f"The scale is {scale.name}." if scale else "No clinical scale was used."
    return Table("people", "Rescans and the clinical scale", description, table.reset_index(), columns, 1)


def _agreement(fits: Sequence[Fitted]) -> tuple[Table, ...]:
    study = fits[0].region.study
    cases, own = study.people.index[study.labels], study.cohort.texture
    regions = [(fit.region.name, fit.region.texture) for fit in fits]
    regions += [(name, own[name]) for name in own.columns.unique(0) if name != "signature"]
    frames = []
    for (name, first), (other, second) in combinations(regions, 2):
        shared = cases.intersection(first.index).intersection(second.index)
        found = agreement(first.loc[shared].to_numpy(), second.loc[shared, first.columns].to_numpy())
        values = (name, other, first.columns, len(shared), found.absolute, found.consistency)
        frames.append(pd.DataFrame(dict(zip(AGREEMENT, values, strict=True))))
    if not frames:
        return ()
    frame, description = pd.concat(frames), "Agreement of the cases' features between two regions."
    medians = frame.drop(columns="feature").groupby(["region", "other", "cases"], as_index=False).median()
    return (
        Table("agreement", "", description, frame, AGREEMENT),
        Table(
            "agreement-medians",
            "Agreement between regions",
            "Medians over the features.",
            medians,
            AGREEMENT,
            2,
        ),
    )


def _alphas(fits: Sequence[Fitted], features: pd.DataFrame) -> tuple[Chart, ...]:
    panels = []
    for fit in fits:
        alpha = features.loc[features["region"] == fit.region.name, "alpha"]
        if alpha.notna().any():
            x = np.arange(len(alpha)) + 1
            series = (
                Points(x, alpha.clip(0).to_numpy()),
                Line("", x[[0, -1]], np.full(2, STABLE_ALPHA), True),
            )
            panels.append(Panel(series, "Feature", "Cronbach's alpha", (-0.02, 1.02), fit.region.title))
    caption = (
        "Each feature's median over the splits, drawn at 0 if negative. Above the dotted line it is stable."
    )
    return (Chart("stability", "Stability on a rescan", caption, (tuple(panels),)),) if panels else ()
