"""The `radiomics` analysis."""

from bidsapp.analyses.radiomics.analysis import ANALYSIS

__all__ = ["ANALYSIS"]
