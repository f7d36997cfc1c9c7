"""The texture features one by one: how stable, how often chosen, and how alike in two regions."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Line, Panel, Points
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.radiomics.models import Fitted
from bidsapp.analyses.radiomics.regions import REGION
from bidsapp.learning.svm.selection import FDR, STABLE_ALPHA, agreement
from bidsapp.radiomics import vallieres

COLUMNS = REGION | {
    "feature": "Its name in the feature tables.",
    "measure": "The matrix that it is taken from, and what it measures there.",
    "wavelet_ratio": "The weight of the middle frequencies in the image; 1 is no filter.",
    "splits": "All splits.",
    "stable": f"Splits in which its alpha was above {STABLE_ALPHA}.",
    "passed": "Splits in which it went with the scale, or else the class, beyond the false discovery rate.",
    "chosen": "Splits in which it was used, whether it passed or stood in because none did.",
    "r": "Pearson's correlation with the scale, or else with being a case; the median over the splits.",
    "alpha": "Cronbach's alpha between the controls' two scans; the median over the splits.",
    "rescan_icc": "Likewise ICC(A,1), which also counts a shift between the scans.",
}
VERY_STABLE_ALPHA = 0.95
STEPS = REGION | {
    "splits": "All splits.",
    "splits_with_rescans": "Those with enough controls who were scanned twice to judge stability.",
    "stable_features": f"Alpha above {STABLE_ALPHA}, in the median such split. If there are none, all stay.",
    "very_stable_features": f"Likewise above {VERY_STABLE_ALPHA}.",
    "passing_features": f"Those that then passed a false discovery rate of {FDR:.0%}, in the median split.",
    "splits_with_none": "None passed, so the features that differed most between the classes stood in.",
    "overlap": "The share of their features that successive splits have in common (Jaccard index).",
}
BETWEEN = {"regions_icc": "Its consistency, ICC(C,1), between the two t-test regions, among the cases."}
AGREEMENT = REGION | {
    "other": "The region that it is held against, which may be one of --roi.",
    "feature": COLUMNS["feature"],
    "cases": "The cases who gave neither region.",
    "icc_absolute": "ICC(A,1). Many features depend on a region's size, which lowers this.",
    "icc_consistency": "ICC(C,1), which ignores a shift between the regions.",
}


def report(fits: Sequence[Fitted]) -> Result:
    """The tables, and the chart of stability where that was judged."""
    features, pairs = pd.concat(map(_features, fits), ignore_index=True), _agreement(fits)
    every = Table("selection", "", "The stability and selection of each feature.", features, COLUMNS)
    return Result(
        tables=(
            every,
            _steps(fits),
            _top(features, pairs),
            *(_agreement_tables(pairs) if len(pairs) else ()),
        ),
        figures=_stability(fits, features),
    )


def _features(fit: Fitted) -> pd.DataFrame:
    names, retests = fit.region.texture.columns, [c.retest for c in fit.choices if c.retest]

    def by_feature(rows: list[np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame(np.reshape(rows, (-1, len(names))))

    alpha, meanings = by_feature([retest.alpha for retest in retests]), [*map(vallieres.meaning, names)]
    columns = {
        "region": fit.region.name,
        "feature": names,
        "measure": [f"{own.family}: {own.measure}" for own in meanings],
        "wavelet_ratio": [own.ratio for own in meanings],
        "splits": len(fit.choices),
        "stable": (alpha > STABLE_ALPHA).sum() if retests else np.nan,
        "passed": by_feature([choice.chosen & choice.significant for choice in fit.choices]).sum(),
        "chosen": by_feature([choice.chosen for choice in fit.choices]).sum(),
        "r": by_feature([choice.r for choice in fit.choices]).median(),
        "alpha": alpha.median(),
        "rescan_icc": by_feature([retest.absolute for retest in retests]).median(),
    }
    return pd.DataFrame(columns)


def _steps(fits: Sequence[Fitted]) -> Table:
    rows = []
    for fit in fits:
        alphas = [choice.retest.alpha for choice in fit.choices if choice.retest]
        stable = (
            round(np.median([(alpha > least).sum() for alpha in alphas])) if alphas else np.nan
            for least in (STABLE_ALPHA, VERY_STABLE_ALPHA)
        )
        chosen = np.array([choice.chosen for choice in fit.choices])
        passed = chosen.sum(axis=1) * [choice.significant for choice in fit.choices]
        shared, either = (chosen[1:] & chosen[:-1]).sum(), (chosen[1:] | chosen[:-1]).sum()
        counts = len(chosen), len(alphas), *stable, round(np.median(passed)), (passed == 0).sum()
        rows.append((fit.region.name, *counts, shared / either if either else np.nan))
    description = f"Of {fits[0].region.texture.shape[1]} features in each region."
    frame = pd.DataFrame(rows, columns=[*STEPS]).astype(dict.fromkeys([*STEPS][1:-1], "Int64"))
    return Table("steps", "How many features each step kept", description, frame, STEPS, 2)


def _top(features: pd.DataFrame, pairs: pd.DataFrame) -> Table:
    ranked = features.assign(strength=features["r"].abs())
    ranked = ranked.sort_values(["region", "chosen", "passed", "strength"], ascending=[True, *[False] * 3])
    top = ranked.groupby("region").head(10)
    tested = pairs.query("region == 't-test' and other == 'test-set'").set_index("feature")
    top = top.assign(
        regions_icc=top["feature"].map(tested["icc_consistency"]).where(top["region"] != "signature")
    )
    shown = ("region", "measure", "wavelet_ratio", "chosen", "passed", "splits", "r", "alpha")
    columns = {name: COLUMNS[name] for name in shown} | BETWEEN
    description = "Ten for each region, counted in splits. A measure recurs, as the filters change it little."
    return Table("top-features", "The features chosen most often", description, top[[*columns]], columns, 2)


def _agreement(fits: Sequence[Fitted]) -> pd.DataFrame:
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
    return pd.concat(frames) if frames else pd.DataFrame(columns=[*AGREEMENT])


def _agreement_tables(pairs: pd.DataFrame) -> tuple[Table, Table]:
    medians = pairs.drop(columns="feature").groupby(["region", "other", "cases"], as_index=False).median()
    description = "The median feature's intraclass correlation (ICC) among the cases: 1 is full agreement."
    return (
        Table("agreement", "", "Agreement of the cases' features between two regions.", pairs, AGREEMENT),
        Table("agreement-medians", "How alike the regions' textures are", description, medians, AGREEMENT, 2),
    )


def _stability(fits: Sequence[Fitted], features: pd.DataFrame) -> tuple[Chart, ...]:
    panels = []
    for fit in fits:
        own = features[features["region"] == fit.region.name]
        if own["alpha"].notna().any():
            ranked = own.assign(family=[vallieres.meaning(name).family for name in own["feature"]])
            ranked = ranked.sort_values(["family", "alpha"], ascending=[True, False], ignore_index=True)
            families = ranked.groupby("family")
            points = (
                Points(f.index.to_numpy() + 1, f["alpha"].clip(0).to_numpy(), str(n)) for n, f in families
            )
            limit = Line("", np.array([1, len(own)]), np.full(2, STABLE_ALPHA), guide=True)
            labels = "Features, by family", "Cronbach's alpha"
            panels.append(Panel((*points, limit), *labels, (-0.02, 1.02), fit.region.title))
    caption = (
        "How well each feature repeats when a control is scanned again: 1 is perfectly, and those above the "
        "dotted line count as stable. A dot is the median over the splits, drawn at 0 if negative."
    )
    title = "Stability of the features on a second scan"
    return (Chart("stability", title, caption, (tuple(panels),)),) if panels else ()
