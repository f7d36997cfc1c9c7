"""The models of one region: its mean uptake, its texture, both, and the paper's four kernels."""

from dataclasses import dataclass
from operator import attrgetter
from typing import get_args

import numpy as np
import pandas as pd

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Model
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import read_normalised
from bidsapp.dataset.cohort.feature_tables import read_features
from bidsapp.learning.svm.estimator import SelectingSvm
from bidsapp.learning.svm.machine import Kernel
from bidsapp.learning.svm.selection import Choice
from bidsapp.radiomics import vallieres


@dataclass(frozen=True, eq=False)
class Region:
    """What was measured in a region, for the people of `study`: all who may be modelled with it."""

    name: str
    title: str
    study: Study
    mean: pd.Series
    texture: pd.DataFrame
    rescans: pd.DataFrame
    """The texture of the later scans, for cases too: under permuted labels they are controls."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A region's models, and the `baselines` of its people where those are not the whole contrast's."""

    region: Region
    both: Model
    mean: Model
    texture: Model
    kernels: dict[Kernel, Model]
    baselines: tuple[Model, ...] = ()

    @property
    def models(self) -> tuple[Model, ...]:
        return (self.both, self.mean, self.texture, *self.kernels.values(), *self.baselines)

    @property
    def choices(self) -> tuple[Choice, ...]:
        """The selection in each split, which is the same for all the models."""
        return (self.both.internal or self.both.evaluation).learned


def signature_region(study: Study) -> Region:
    """As the participant level measured it."""
    cohort, ids = study.cohort, study.people.index
    later = {person: cohort.rescans[person].scan.features for person in ids if person in cohort.rescans}
    texture = cohort.texture["signature"].loc[ids]
    rescans = read_features(later)[1].reindex(columns=cohort.texture.columns)["signature"]
    return Region(
        "signature", "the signature region", study, cohort.means["signature"][ids], texture, rescans
    )


def measure_region(name: str, title: str, study: Study, mask: np.ndarray) -> Region:
    """From the scaled images. Voxels that a scan lacks are left out of its region."""
    cohort, ids = study.cohort, study.people.index
    scans = {(False, person): cohort.scans[person] for person in ids}
    scans |= {(True, person): cohort.rescans[person].scan for person in ids if person in cohort.rescans}
    mean, texture = {}, {}
    for key, scan in progress(scans.items(), f"Texture of {title}"):
        image = read_normalised(scan.suvr)
        mean[key] = pd.Series(image.data[mask], dtype=float).mean()
        texture[key] = vallieres.features(image.data, mask, image.voxel_mm)
    table = pd.DataFrame(list(texture.values()), [person for _, person in scans])
    return Region(name, title, study, pd.Series(mean)[False], table[: len(ids)], table[len(ids) :])


def fit_models(region: Region, *, headline: bool = False) -> Fitted:
    """Validate the seven models on the splits of the region's study."""
    study, ids = region.study, region.study.people.index
    scale = study.cohort.scales.get(study.contrast)
    rating = pd.Series(scale.values if scale else {}, dtype=float).reindex(ids)
    columns = {
        "means": region.mean.to_numpy()[:, None],
        "demographics": study.people[["age", "sex"]].to_numpy(float),
        "texture": np.column_stack([region.texture, region.rescans.reindex(ids), rating]).astype(float),
    }

    def model(name: str, title: str, *sources: str, kernel: Kernel = "linear") -> Model:
        both = sources == ("means", "texture")
        estimator = SelectingSvm(
            kernel,
            candidates=region.texture.shape[1] if "texture" in sources else 0,
            all_patients=bool(scale and study.contrast.control in scale.patients),
            pooled=both,
        )
        return study.evaluate(
            f"{region.name}-{name}",
            title.format(region.title),
            estimator,
            np.hstack([block for source, block in columns.items() if source in sources]),
            sources=sources,
            headline=headline and both,
            keep=attrgetter("choice_") if both else lambda fitted: None,
        )

    return Fitted(
        region,
        model("mean-texture", "mean uptake with texture in {}", "means", "texture"),
        model("mean-svm", "mean uptake alone in {} (SVM)", "means"),
        model("texture", "texture alone in {}", "texture"),
        {
            kernel: model(
                kernel,
                f"texture in {{}}, age and sex: {kernel.replace('rbf', 'RBF')} kernel",
                "texture",
                "demographics",
                kernel=kernel,
            )
            for kernel in get_args(Kernel)
        },
    )
