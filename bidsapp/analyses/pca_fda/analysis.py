"""Principal components of the voxels, and Fisher's discriminant on them."""

from operator import attrgetter

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Figure, Slices
from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Map, Model, Result, Skipped, Table
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.core.voxels import Voxels, in_brain, scaled_voxels
from bidsapp.analyses.pca_fda import robustness
from bidsapp.analyses.pca_fda.robustness import PAPER_COMPONENTS, REPLICATES, counted
from bidsapp.learning import PcaFda
from bidsapp.learning.pca_fda.bootstrap import Bootstrap, NoComponentsError, bootstrap
from bidsapp.learning.validation.out_of_fold import fit_to_all


def run(study: Study, voxels: Voxels) -> Result | Skipped:
    """The cross-validated headline, the paper's bootstrap statistics, and the images."""
    gram, own = voxels.gram(study.rows), study.development()
    replicates = progress(robustness.replicates(own), "Bootstrap")
    try:
        found = bootstrap(voxels.gram(own.rows), own.labels, replicates, confounds=own.splits.confounds)
    except NoComponentsError:
        return robustness.ALIKE
    estimator = PcaFda(kernel="precomputed", random_state=study.settings.random_seed)
    model = study.evaluate(
        "pca-fda",
        "the whole-brain pattern (PCA-FDA)",
        estimator,
        gram,
        sources=("voxels",),
        headline=True,
        keep=attrgetter("n_components_"),
    )
    # Fitted to everyone outside a test set, for the images alone: no accuracy comes from this fit.
    chosen = fit_to_all(estimator, voxels.gram(own.rows), own.splits).n_components_
    table = robustness.statistics(found)
    shown = min(PAPER_COMPONENTS, len(table))
    return Result(
        models=(model,),
        tables=_tables(model, table),
        maps=_maps(own, voxels, found, chosen, shown),
        figures=_figures(study, found, chosen, shown),
        notes=_notes(study, voxels, model, table.iloc[shown - 1]),
        warnings=_copies(study, gram),
        facts={
            "voxels": int(voxels.kept.sum()),
            "max_components": estimator.max_components,
            "bootstrap_components": len(table),
            "map_components": chosen,
            "replicates": REPLICATES,
        },
    )


def _tables(model: Model, statistics: pd.DataFrame) -> tuple[Table, ...]:
    numbers, splits = np.unique(model.evaluation.learned, return_counts=True)
    return (
        Table(
            "bootstrap",
            "Bootstrap statistics",
            f"Over {REPLICATES} stratified replicates. The best row, picked afterwards, is optimistic.",
            statistics,
            robustness.COLUMNS,
            decimals=2,
        ),
        Table(
            "chosen-components",
            "Components of the headline model",
            "How often each number of components was chosen inside the training people.",
            pd.DataFrame({"components": numbers, "splits": splits}),
            {"components": robustness.COLUMNS["components"], "splits": "Outer splits that chose it."},
        ),
    )


def _maps(study: Study, voxels: Voxels, found: Bootstrap, chosen: int, shown: int) -> tuple[Map, ...]:
    whole, *resampled = found.discriminants(chosen)
    # A component's sign is arbitrary; turn each so that the cases score higher.
    components = (found.axes[0] * np.where(found.directions[0] < 0, -1, 1)).T[:shown]
    coefficients = np.vstack([whole, found.discriminants(shown)[0], components])
    # The triangular factor has the replicates' covariance, in no more rows than there are people.
    spread = np.linalg.qr(resampled - np.mean(resampled, axis=0), mode="r") / np.sqrt(len(resampled) - 1)

    def of_block(block: np.ndarray) -> np.ndarray:
        values, deviation = coefficients @ block, np.linalg.norm(spread @ block, axis=0)
        return np.vstack([values[0] / np.where(deviation > 1e-12, deviation, np.inf), values])

    sign = f"Unit length. Positive where higher uptake speaks for {study.contrast.case}."
    described = {
        "stability": "The discriminant image over its standard deviation across the bootstrap replicates.",
        "discriminant": f"Fisher's discriminant on {counted(chosen)}, by cross-validation. {sign}",
        "discriminant-fixed": f"Fisher's discriminant on {counted(shown)}. {sign}",
        **{f"component-{k}": f"Principal component {k}. {sign}" for k in range(1, shown + 1)},
    }
    images = voxels.images(study.rows, of_block)
    return (
        *(Map(name, text, image) for (name, text), image in zip(described.items(), images, strict=True)),
        Map("mask", "The analysis mask: brain voxels that 95% of the scans cover.", in_brain(voxels.kept)),
    )


def _figures(study: Study, found: Bootstrap, chosen: int, shown: int) -> tuple[Figure, ...]:
    case = study.contrast.case
    discriminants = {"discriminant": f"{counted(chosen)}, chosen by cross-validation"}
    if chosen != shown:
        discriminants["discriminant-fixed"] = f"{counted(shown)}, fixed in advance"
    return (
        Slices(
            "discriminant",
            "The pattern that separates the classes",
            f"Blue: lower uptake speaks for {case}. Red: higher uptake does, which after scaling often marks "
            "regions that are spared. These are a classifier's weights, not a test of each voxel.",
            discriminants,
        ),
        Slices(
            "stability",
            "Where the pattern is stable",
            f"Each weight over its standard deviation across {REPLICATES} replicates, shown from 2 up. "
            "It describes robustness, and is not corrected for the number of voxels.",
            {"stability": "Bootstrap ratio"},
            threshold=2,
        ),
        Slices(
            "components",
            "Principal components",
            f"The main ways in which the scans differ, found without the labels and signed so that {case} "
            "scores higher. They may show anatomy or the scanner as well as disease.",
            {f"component-{k}": f"Component {k}" for k in range(1, shown + 1)},
        ),
        Chart(
            "bootstrap",
            "Accuracy against robustness",
            "The angles say how far the components and the discriminant image turn when the people are "
            f"resampled: the smaller, the more robust. {robustness.BOXES}",
            (tuple(robustness.panels(found).values()),),
        ),
    )


def _notes(study: Study, voxels: Voxels, model: Model, paper: pd.Series) -> tuple[str, ...]:
    chosen = model.evaluation.learned
    notes = [
        f"The headline model chose its number of components within the training people of each split: from "
        f"{min(chosen)} to {max(chosen)}, with a median of {np.median(chosen):.0f}.",
        f"With the number fixed at {paper['components']:.0f}, the .632 bootstrap accuracy is "
        f"{paper['accuracy_632']:.0%} (.632+: {paper['accuracy_632_plus']:.0%}). This is the published "
        "statistic; it credits the fit to the training people, and tends to be higher than the headline.",
    ]
    filled = voxels.filled[study.rows]
    if cropped := int((filled > 0.01).sum()):
        notes.append(
            f"{cropped} scan(s) lack over 1% of the brain (at most {filled.max():.0%}); such gaps were "
            f"filled from the template. The analysis mask holds {voxels.kept.mean():.0%} of the brain."
        )
    return tuple(notes)


def _copies(study: Study, gram: np.ndarray) -> tuple[str, ...]:
    """One scan under two ids would train the model that tests it."""
    lengths = np.sqrt(gram.diagonal())
    same = gram > (1 - 1e-9) * np.outer(lengths, lengths)
    copies = study.people.index[same.sum(axis=1) > 1]
    if copies.empty:
        return ()
    return (
        f"These participants share their image with another, which inflates accuracy: {', '.join(copies)}. "
        "Keep one of each, and run again.",
    )


ANALYSIS = Analysis("Whole-brain pattern (PCA-FDA)", run, needs=(scaled_voxels,))
