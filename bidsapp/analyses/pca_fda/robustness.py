"""The bootstrap statistics of PCA with Fisher's discriminant, as a table and as panels of charts."""

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Boxes, Line, Panel
from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Skipped
from bidsapp.analyses.core.study import Study
from bidsapp.learning.pca_fda.bootstrap import Bootstrap, bootstrap
from bidsapp.learning.validation.splits import bootstrap_counts

REPLICATES = 500
PAPER_COMPONENTS = 3
COMPONENTS = "Principal components"
ALIKE = Skipped("The scans are all the same image, so that they have no principal components.")

COLUMNS = {
    "components": "Number of principal components.",
    "replicates": "Bootstrap replicates with enough distinct people for that many components.",
    "training": "Mean accuracy on the people that a replicate drew, counted as often as drawn.",
    "out_of_bag": "Mean accuracy on the people that a replicate did not draw.",
    "accuracy_632": "The .632 estimate: 0.368 training + 0.632 out of bag. Optimistic with many components.",
    "accuracy_632_plus": "The .632+ estimate, which corrects that optimism.",
    "subspace_angle": "Median largest principal angle between the components of a replicate and of everyone, "
    "in degrees.",
    "fda_angle": "Median angle between the discriminant images of a replicate and of everyone, in degrees.",
}
ACCURACIES = {
    "accuracy_632": ".632",
    "accuracy_632_plus": ".632+",
    "training": "Training",
    "out_of_bag": "Out of bag",
}
CURVES = (
    "Accuracy on the people that a bootstrap replicate was fitted to (training), on the others (out of bag), "
    "and two blends of these: .632, and .632+, which trusts an overfitted model less."
)
BOXES = "Dots are medians; bars hold the middle 50% of the replicates, and thin lines 95%."


def counted(number: int, noun: str = "component") -> str:
    """
    >>> counted(1), counted(3, "scan")
    ('1 component', '3 scans')
    """
    return f"{number} {noun}{'s' * int(number != 1)}"


def replicates(study: Study) -> np.ndarray:
    """How often each replicate draws each person: the same in every analysis of the study."""
    return bootstrap_counts(study.labels, REPLICATES, study.settings.random_seed)


def resample(study: Study, gram: np.ndarray) -> Bootstrap:
    """Refit on each of those replicates, without any confounds."""
    drawn = progress(replicates(study), "Bootstrap")
    return bootstrap(gram, study.labels, drawn, confounds=study.splits.confounds)


def statistics(found: Bootstrap) -> pd.DataFrame:
    """A row for each number of components."""
    return pd.DataFrame(
        {
            "components": np.arange(found.training.shape[1]) + 1,
            "replicates": np.isfinite(found.training).sum(axis=0),
            **found.accuracies(),
            "subspace_angle": np.nanmedian(found.subspace_angle, axis=0),
            "fda_angle": np.nanmedian(found.fda_angle, axis=0),
        }
    )


def panels(found: Bootstrap, title: str = "") -> dict[str, Panel]:
    """Accuracy and the two angles, against the number of components."""
    table = statistics(found)
    lines = (
        Line(label, table["components"].to_numpy(), table[name].to_numpy())
        for name, label in ACCURACIES.items()
    )
    # A discriminant that flips reaches 180°; a few of those must not flatten the rest.
    top = max(90, table["fda_angle"].max()) + 2
    return {
        "accuracy": Panel(tuple(lines), COMPONENTS, "Accuracy", title=title),
        "subspace": Panel(
            (Boxes(found.subspace_angle),), COMPONENTS, "Turn of components (°)", (0, 92), title
        ),
        "fda": Panel((Boxes(found.fda_angle),), COMPONENTS, "Turn of pattern (°)", (0, top), title),
    }
