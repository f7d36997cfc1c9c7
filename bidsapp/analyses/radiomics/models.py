"""The models of one region: its mean uptake, its texture, both, and the paper's four kernels."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pandas as pd
from sklearn.base import clone

from bidsapp.analyses.core.results import Model
from bidsapp.analyses.radiomics.regions import Region
from bidsapp.learning.svm.estimator import SelectingSvm, Variant
from bidsapp.learning.svm.machine import Kernel
from bidsapp.learning.svm.selection import Choice

KERNELS: dict[Kernel, str] = {
    "linear": "linear",
    "polynomial": "polynomial",
    "rbf": "RBF",
    "sigmoid": "sigmoid",
}
_MEAN, _AGE_SEX = (0,), (1, 2)
# Each model's name, title, sources and SVM.
MODELS = (
    (
        "mean-texture",
        "mean uptake with texture in {}",
        ("means", "texture"),
        Variant(fixed=_MEAN, pooled=True),
    ),
    ("mean-svm", "mean uptake alone in {} (SVM)", ("means",), Variant(fixed=_MEAN, chosen=False)),
    ("texture", "texture alone in {}", ("texture",), Variant(fixed=())),
    *(
        (
            key,
            f"texture in {{}}, age and sex: {name} kernel",
            ("texture", "demographics"),
            Variant(key, _AGE_SEX),
        )
        for key, name in KERNELS.items()
    ),
)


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
        """The selection in each split, which all the models share."""
        return (self.both.internal or self.both.evaluation).learned


def fit_models(region: Region, *, headline: bool = False) -> Fitted:
    """Validate the seven models on the splits of the region's study."""
    study, ids = region.study, region.study.people.index
    scale = study.cohort.scales.get(study.contrast)
    rating = pd.Series(scale.values if scale else {}, dtype=float).reindex(ids)
    blocks = (region.mean, study.people[["age", "sex"]], region.texture, region.rescans.reindex(ids), rating)
    X = np.column_stack([block.to_numpy(float) for block in blocks])
    estimator = SelectingSvm(
        tuple(variant for *_, variant in MODELS),
        candidates=region.texture.shape[1],
        all_patients=bool(scale and study.contrast.control in scale.patients),
    )
    described = [(f"{region.name}-{name}", title.format(region.title), on) for name, title, on, _ in MODELS]
    both, mean, texture, *kernels = study.evaluate_each(
        f"the SVMs of {region.title}", described, estimator, X, attrgetter("choice_")
    )
    if headline:
        both = study.as_headline(both, clone(estimator).set_params(variants=estimator.variants[:1]), X)
    return Fitted(region, both, mean, texture, dict(zip(KERNELS, kernels, strict=True)))
