"""The `ensemble` analysis."""

from bidsapp.analyses.ensemble.analysis import ANALYSIS

__all__ = ["ANALYSIS"]
