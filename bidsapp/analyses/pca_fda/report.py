"""The tables, figures and words of the PCA-FDA analysis."""

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Figure, Slices
from bidsapp.analyses.core.results import Model, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import Voxels
from bidsapp.analyses.pca_fda import robustness
from bidsapp.analyses.pca_fda.robustness import REPLICATES, counted
from bidsapp.learning.pca_fda.bootstrap import Bootstrap


def tables(model: Model, statistics: pd.DataFrame) -> tuple[Table, ...]:
    """The bootstrap, and what the inner folds chose."""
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


def figures(study: Study, found: Bootstrap, chosen: int, shown: int) -> tuple[Figure, ...]:
    """For the number of components `chosen` by cross-validation, and for the fixed number `shown`."""
    case = study.contrast.case
    discriminants = {"discriminant": f"{counted(chosen)}, as cross-validation of everyone chooses"}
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
            f"The weights that keep their sign when the people are resampled: each over its standard "
            f"deviation across {REPLICATES} bootstrap replicates, shown beyond ±2. This is not corrected for "
            "the number of voxels.",
            {"stability": counted(chosen)},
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
            f"{robustness.CURVES} The angles say how far the components and the pattern turn when the people "
            f"are resampled; smaller is more robust. {robustness.BOXES}",
            (tuple(robustness.panels(found).values()),),
        ),
    )


def notes(study: Study, voxels: Voxels, model: Model, paper: pd.Series) -> tuple[str, ...]:
    """`paper` is the bootstrap's row for the fixed number of components."""
    chosen = model.evaluation.learned
    texts = [
        "Principal component analysis (PCA) reduces the scans to the main ways in which they differ, and "
        "Fisher's discriminant (FDA) weighs those into one pattern that separates the classes. It reached "
        f"{model.performance['balanced_accuracy'].value:.0%} balanced accuracy on people that it had not "
        f"seen, with a median of {counted(round(np.median(chosen)))} ({min(chosen)} to {max(chosen)}) chosen "
        "within each split.",
        f"With {counted(int(paper['components']))}, the .632 bootstrap accuracy of Merhof et al. (2011) is "
        f"{paper['accuracy_632']:.0%} (.632+: {paper['accuracy_632_plus']:.0%}). It partly credits the fit "
        "to the training people, so it tends to be higher.",
    ]
    filled = voxels.filled[study.rows]
    if cropped := int((filled > 0.01).sum()):
        texts.append(
            f"{counted(cropped, 'scan')} missed over 1% of the brain (at most {filled.max():.0%}); such gaps "
            f"were filled from the template. The analysis mask holds {voxels.kept.mean():.0%} of the brain."
        )
    return tuple(texts)
