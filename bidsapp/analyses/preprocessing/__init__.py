"""The `preprocessing` analysis."""

from bidsapp.analyses.preprocessing.analysis import ANALYSIS

__all__ = ["ANALYSIS"]
