"""The tables, figures and words of the comparison of preprocessing. Files are numbered as in the paper."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Panel, Slices
from bidsapp.analyses.core.results import Map, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.pca_fda import robustness
from bidsapp.analyses.pca_fda.robustness import BOXES, CURVES, PAPER_COMPONENTS, REPLICATES, counted
from bidsapp.analyses.preprocessing.variants import FWHM_MM, REGIONS, Variant, Variants
from bidsapp.learning.pca_fda.bootstrap import Bootstrap

BOTH_REGISTRATIONS = (
    "To get both, repeat your command `neurodx BIDS_DIR OUTPUT_DIR participant` with --both-registrations, "
    "or with --preset spect-pca-fda, and then this one."
)
VARIANT_COLUMNS = {
    "registration": "Registration to the template.",
    "fwhm": "Gaussian smoothing, in mm.",
    "reference_region": "Scans are divided by the mean of this region's brightest 25%.",
}
SUBSPACE = "How far the principal components turn when the people are resampled. Smaller is more robust."
PATTERN = "How far the separating pattern turns when the people are resampled. Smaller is more robust."


class Outcome(NamedTuple):
    """What is kept of one variant's bootstrap, which itself is too large to hold twenty times."""

    statistics: pd.DataFrame
    panels: dict[str, Panel]

    @classmethod
    def of(cls, variant: Variant, found: Bootstrap) -> "Outcome":
        table = robustness.statistics(found).assign(**variant._asdict())
        return cls(table, robustness.panels(found, str(variant)))


Outcomes = Mapping[Variant, Outcome | None]
"""None where some scan's reference value is not positive."""


def report(study: Study, sources: Sequence[Variants], outcomes: Outcomes) -> Result:
    """`study` is without any test set."""
    tables = [outcome.statistics for outcome in outcomes.values() if outcome]
    everything = pd.concat(tables, ignore_index=True)[[*VARIANT_COLUMNS, *robustness.COLUMNS]]
    components = min(PAPER_COMPONENTS, *map(len, tables))
    fixed = everything[everything["components"] == components]
    best = Variant(*fixed.loc[fixed["accuracy_632"].idxmax(), list(VARIANT_COLUMNS)])
    maps, frequency = _brightest(study, sources[0])
    return Result(
        tables=_tables(everything, fixed, components),
        maps=maps,
        figures=(*_charts(outcomes, best), frequency),
        notes=(*_verdict(study, fixed, best, components), *_gaps(study, sources, outcomes)),
        facts={
            "registrations": [source.registration for source in sources],
            "variants": len(tables),
            "components": components,
            "replicates": REPLICATES,
        },
    )


def _tables(everything: pd.DataFrame, fixed: pd.DataFrame, components: int) -> tuple[Table, ...]:
    def grid(name: str, title: str, meaning: str, column: str, decimals: int) -> Table:
        wide = fixed.pivot_table(column, "reference_region", ["registration", "fwhm"]).reindex(REGIONS)
        wide.columns = [f"{registration}_{fwhm}mm" for registration, fwhm in wide.columns]
        meanings = VARIANT_COLUMNS | dict.fromkeys(wide.columns, robustness.COLUMNS[column])
        description = f"{meaning} With {counted(components)}, over the same {REPLICATES} replicates."
        return Table(name, title, description, wide.reset_index(), meanings, decimals)

    accuracy = "The .632 bootstrap estimate, by reference region, registration and smoothing."
    return (
        grid("table-1-accuracy", "Accuracy of each variant", accuracy, "accuracy_632", 2),
        grid("table-2-subspace-angle", "Median turn of the components (°)", SUBSPACE, "subspace_angle", 0),
        grid("table-3-fda-angle", "Median turn of the pattern (°)", PATTERN, "fda_angle", 0),
        Table(
            "variants",
            "All variants",
            "Every variant and number of components, on the same replicates. The best row is optimistic.",
            everything,
            VARIANT_COLUMNS | robustness.COLUMNS,
        ),
    )


def _brightest(study: Study, source: Variants) -> tuple[tuple[Map, ...], Slices]:
    case, control = study.contrast.case, study.contrast.control
    groups = {
        "brightest-cases": (case, study.rows[study.labels]),
        "brightest-controls": (control, study.rows[~study.labels]),
        "brightest-all": (f"{case} and {control}", study.rows),
    }
    text = f"in which a voxel is among the brain's brightest 25% ({source.registration}, {FWHM_MM[-1]} mm)."
    maps = tuple(
        Map(name, f"The share of the scans of {label} {text}", source.brightest_share(rows))
        for name, (label, rows) in groups.items()
    )
    caption = (
        f"The share of scans {text} Where the classes differ, their scans are divided by different tissue."
    )
    labels = {name: label for name, (label, _) in groups.items()}
    return maps, Slices("figure-1-brightest", "Voxels used for whole-brain scaling", caption, labels, 0.05, 1)


def _charts(outcomes: Outcomes, best: Variant) -> tuple[Chart, ...]:
    def cell(variant: Variant, kind: str) -> Panel:
        outcome = outcomes[variant]
        return outcome.panels[kind] if outcome else Panel((), "", title=f"{variant}: not usable")

    def grid(kind: str) -> tuple[tuple[Panel, ...], ...]:
        return tuple(tuple(cell(v, kind) for v in outcomes if v.reference_region == r) for r in REGIONS)

    return (
        Chart("figure-2-accuracy", "Accuracy by number of components", CURVES, grid("accuracy")),
        Chart(
            "figure-3-subspace-angle", "Robustness of the components", f"{SUBSPACE} {BOXES}", grid("subspace")
        ),
        Chart(
            "figure-4-fda-angle",
            "Robustness of the pattern",
            f"{PATTERN} {BOXES} Beyond 90°, the pattern reversed.",
            grid("fda"),
        ),
        Chart(
            "figure-5-trade-off",
            "The most accurate variant",
            f"More components may buy accuracy at the cost of a less robust pattern. {BOXES}",
            ((cell(best, "accuracy"), cell(best, "fda")),),
        ),
    )


def _verdict(study: Study, fixed: pd.DataFrame, best: Variant, components: int) -> tuple[str, ...]:
    accuracy = fixed["accuracy_632"]
    robust = Variant(*fixed.loc[fixed["fda_angle"].idxmin(), list(VARIANT_COLUMNS)])
    return (
        f"The whole-brain pattern was refitted with {counted(components)} under {len(fixed)} variants of "
        f"registration, smoothing and reference region. Its .632 bootstrap accuracy runs from "
        f"{accuracy.min():.0%} to {accuracy.max():.0%}, where one person is worth "
        f"{100 / len(study.rows):.1f} points. Most accurate: {best}. Most robust pattern: {robust}.",
        f"The best of {len(fixed)} is optimistic, since it was picked on the people that it was scored on. "
        "Do not report it as the accuracy, nor rerun these people with it; confirm it on others.",
    )


def _gaps(study: Study, sources: Sequence[Variants], outcomes: Outcomes) -> list[str]:
    notes = []
    if len(sources) == 1:
        notes.append(
            f"Only one registration ({sources[0].registration}) exists for everyone. {BOTH_REGISTRATIONS}"
        )
    estimated = np.any([source.estimated[study.rows] for source in sources], axis=0).sum(axis=0)
    notes += [
        f"{counted(scans, 'scan')} missed most of the {region}, whose value then came from the template, "
        "scaled to the scan."
        for region, scans in zip(REGIONS, estimated, strict=True)
        if scans
    ]
    unusable = (variant for variant, outcome in outcomes.items() if not outcome)
    return notes + [
        f"Not compared, since some scan's reference value is not positive: {v}." for v in unusable
    ]
