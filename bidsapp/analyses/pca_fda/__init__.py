"""The `pca-fda` analysis."""

from bidsapp.analyses.pca_fda.analysis import ANALYSIS

__all__ = ["ANALYSIS"]
