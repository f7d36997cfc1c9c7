"""Classifiers and their validation, on arrays. No files, no BIDS.

One row is one person. Outside the estimators, labels are booleans: true for a case, false for a control.
"""

from bidsapp.learning.ensemble.estimator import Ensemble
from bidsapp.learning.fusion.estimator import Fusion, Variant
from bidsapp.learning.pca_fda.estimator import PcaFda
from bidsapp.learning.rois.estimator import RoiDiscriminant
from bidsapp.learning.shrunk import ShrunkDiscriminant
from bidsapp.learning.svm.estimator import SelectingSvm
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import cross_validate
from bidsapp.learning.validation.splits import outer_splits

__all__ = [
    "Ensemble",
    "Fusion",
    "PcaFda",
    "RoiDiscriminant",
    "SelectingSvm",
    "ShrunkDiscriminant",
    "Variant",
    "cross_validate",
    "outer_splits",
    "performance",
]
