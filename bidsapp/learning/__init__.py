"""Classifiers and their validation, on arrays. No files, no BIDS.

One row is one person. Outside the estimators, labels are booleans: true for a case, false for a control.
"""

from bidsapp.learning.ensemble.estimator import Ensemble
from bidsapp.learning.pca_fda.estimator import PcaFda
from bidsapp.learning.rois.estimator import RoiDiscriminant
from bidsapp.learning.shrunk import ShrunkDiscriminant
from bidsapp.learning.svm.estimator import SelectingSvm

__all__ = ["Ensemble", "PcaFda", "RoiDiscriminant", "SelectingSvm", "ShrunkDiscriminant"]
