"""How registration, smoothing and the reference region change the accuracy and robustness of PCA-FDA."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Panel, Slices
from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Map, Result, Skipped, Table
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.core.voxels import in_brain
from bidsapp.analyses.pca_fda import robustness
from bidsapp.analyses.pca_fda.robustness import BOXES, PAPER_COMPONENTS, REPLICATES, counted
from bidsapp.analyses.preprocessing.variants import (
    FWHM_MM,
    REGIONS,
    Variants,
    affine_variants,
    deformable_variants,
)
from bidsapp.dataset.tracers import DIRECT
from bidsapp.learning.pca_fda.bootstrap import NoComponentsError, bootstrap

BOTH_REGISTRATIONS = (
    "To get both, repeat your command `neurodx BIDS_DIR OUTPUT_DIR participant` with --both-registrations, "
    "or with --preset spect-pca-fda, and then this one."
)
VARIANT_COLUMNS = {
    "registration": "Registration to the template.",
    "fwhm": "Gaussian smoothing, in mm.",
    "reference_region": "Scans are divided by the mean of this region's brightest 25%.",
}


class Variant(NamedTuple):
    registration: str
    fwhm: int
    reference_region: str

    def __str__(self) -> str:
        return f"{self.registration}, {self.fwhm} mm, {self.reference_region}"


def run(study: Study, affine: Variants | None, deformable: Variants | None) -> Result | Skipped:
    """Bootstrap every variant on the same replicates."""
    if study.cohort.target not in DIRECT:
        return Skipped(f"It scales by the brightest 25%, which is wrong for {study.cohort.tracer}.")
    sources = [source for source in (affine, deformable) if source]
    if not sources:
        return Skipped(
            f"Neither the affine nor the deformable image exists for everyone. {BOTH_REGISTRATIONS}"
        )
    own = study.development()
    replicates = robustness.replicates(own)
    tables, unusable = [], []
    panels: dict[Variant, dict[str, Panel]] = {}
    for region, source, fwhm in progress(list(product(REGIONS, sources, FWHM_MM)), "Comparing variants"):
        variant = Variant(source.registration, fwhm, region)
        gram = source.gram(own.rows, fwhm, region)
        if gram is None:
            unusable.append(variant)
            panels[variant] = {}
            continue
        try:
            found = bootstrap(gram, own.labels, replicates, confounds=own.splits.confounds)
        except NoComponentsError:
            return robustness.ALIKE
        tables.append(robustness.statistics(found).assign(**variant._asdict()))
        panels[variant] = robustness.panels(found, str(variant))
    if not tables:
        return Skipped("No reference region has positive uptake in every scan.")

    everything = pd.concat(tables, ignore_index=True)[[*VARIANT_COLUMNS, *robustness.COLUMNS]]
    components = min(PAPER_COMPONENTS, *map(len, tables))
    fixed = everything[everything["components"] == components]
    best = Variant(*fixed.loc[fixed["accuracy_632"].idxmax(), list(VARIANT_COLUMNS)])
    maps, frequency = _brightest(study, sources[0])
    return Result(
        tables=_tables(everything, fixed, components),
        maps=maps,
        figures=(frequency, *_charts(panels, best)),
        notes=(_verdict(fixed, best, components), *_gaps(study, sources, unusable)),
        facts={
            "registrations": [source.registration for source in sources],
            "variants": len(tables),
            "components": components,
            "replicates": REPLICATES,
        },
    )


def _tables(everything: pd.DataFrame, fixed: pd.DataFrame, components: int) -> tuple[Table, ...]:
    def grid(name: str, title: str, column: str, decimals: int) -> Table:
        wide = fixed.pivot_table(column, "reference_region", ["registration", "fwhm"]).reindex(REGIONS)
        wide.columns = [f"{registration}_{fwhm}mm" for registration, fwhm in wide.columns]
        meanings = VARIANT_COLUMNS | dict.fromkeys(wide.columns, robustness.COLUMNS[column])
        description = f"With {counted(components)}, over the same {REPLICATES} bootstrap replicates."
        return Table(name, title, description, wide.reset_index(), meanings, decimals)

    return (
        grid("table-1-accuracy", "Table 1. The .632 accuracy", "accuracy_632", 2),
        grid("table-2-subspace-angle", "Table 2. Median angle between subspaces (°)", "subspace_angle", 0),
        grid("table-3-fda-angle", "Table 3. Median angle between discriminants (°)", "fda_angle", 0),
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
    groups = {"brightest-cases": [case], "brightest-controls": [control], "brightest-all": [case, control]}
    labels = {name: " and ".join(classes) for name, classes in groups.items()}
    text = f"in which a voxel is among the brain's brightest 25% ({source.registration}, {FWHM_MM[-1]} mm)."
    maps = []
    for name, classes in groups.items():
        share = (
            np.sum([source.brightest[c] for c in classes], axis=0) / study.people["label"].isin(classes).sum()
        )
        maps.append(Map(name, f"The share of the scans of {labels[name]} {text}", in_brain(share)))
    title = "Figure 1. The voxels that whole-brain scaling uses"
    return tuple(maps), Slices("figure-1-brightest", title, f"The share of scans {text}", labels, 0.05, 1)


def _charts(panels: dict[Variant, dict[str, Panel]], best: Variant) -> tuple[Chart, ...]:
    def grid(kind: str) -> tuple[tuple[Panel, ...], ...]:
        cells = {v: own.get(kind, Panel((), "", title=f"{v}: not usable")) for v, own in panels.items()}
        return tuple(tuple(cell for v, cell in cells.items() if v.reference_region == r) for r in REGIONS)

    angles = f"Between each replicate and everyone; the smaller, the more robust. {BOXES}"
    return (
        Chart("figure-2-accuracy", "Figure 2. Accuracy", "Means over the replicates.", grid("accuracy")),
        Chart("figure-3-subspace-angle", "Figure 3. Angle between subspaces", angles, grid("subspace")),
        Chart("figure-4-fda-angle", "Figure 4. Angle between discriminants", angles, grid("fda")),
        Chart(
            "figure-5-trade-off",
            "Figure 5. Accuracy against robustness",
            f"For the variant that leads Table 1. {BOXES}",
            ((panels[best]["accuracy"], panels[best]["fda"]),),
        ),
    )


def _verdict(fixed: pd.DataFrame, best: Variant, components: int) -> str:
    accuracy = fixed["accuracy_632"]
    return (
        f"With {counted(components)}, the .632 accuracy runs from {accuracy.min():.0%} to "
        f"{accuracy.max():.0%}, and is highest for: {best}. The best of {len(fixed)} is optimistic, since it "
        "was picked on the people that it was scored on. Do not report it as the accuracy, nor rerun these "
        "people with it for a headline; confirm it on others."
    )


def _gaps(study: Study, sources: list[Variants], unusable: list[Variant]) -> list[str]:
    notes = []
    if len(sources) == 1:
        notes.append(
            f"Only one registration ({sources[0].registration}) exists for everyone. {BOTH_REGISTRATIONS}"
        )
    estimated = np.any([source.estimated[study.rows] for source in sources], axis=0).sum(axis=0)
    notes += [
        f"{scans} scan(s) lack most of the {region}; its value comes from the template, scaled to the scan."
        for region, scans in zip(REGIONS, estimated, strict=True)
        if scans
    ]
    return notes + [
        f"Not compared, since some scan's reference value is not positive: {v}." for v in unusable
    ]


ANALYSIS = Analysis(
    "Choice of preprocessing", run, needs=(affine_variants, deformable_variants), by_default=False
)
