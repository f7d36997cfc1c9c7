"""The `fusion` analysis."""

from bidsapp.analyses.fusion.analysis import ANALYSIS

__all__ = ["ANALYSIS"]
