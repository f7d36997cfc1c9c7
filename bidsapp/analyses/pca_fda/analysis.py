"""Principal components of the voxels, and Fisher's discriminant on them."""

from operator import attrgetter

import numpy as np

from bidsapp.analyses.core.results import Map, Result, Skipped
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.analyses.core.voxels import Voxels, in_brain, scaled_voxels
from bidsapp.analyses.pca_fda import report, robustness
from bidsapp.analyses.pca_fda.robustness import PAPER_COMPONENTS, REPLICATES, counted
from bidsapp.learning import PcaFda
from bidsapp.learning.pca_fda.bootstrap import Bootstrap, NoComponentsError
from bidsapp.learning.validation.out_of_fold import fit_to_all


def run(study: Study, voxels: Voxels) -> Result | Skipped:
    """The cross-validated headline, the paper's bootstrap statistics, and the images."""
    gram, own = voxels.gram(study.rows), study.development()
    try:
        found = robustness.resample(own, voxels.gram(own.rows))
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
        tables=report.tables(model, table),
        maps=_maps(own, voxels, found, chosen, shown),
        figures=report.figures(study, found, chosen, shown),
        notes=report.notes(study, voxels, model, table.iloc[shown - 1]),
        facts={
            "voxels": int(voxels.kept.sum()),
            "max_components": estimator.max_components,
            "bootstrap_components": len(table),
            "map_components": chosen,
            "replicates": REPLICATES,
        },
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


ANALYSIS = Analysis("Whole-brain pattern (PCA-FDA)", run, needs=(scaled_voxels,))
