"""The `mri-texture` analysis."""

from bidsapp.analyses.mri_texture.analysis import ANALYSIS

__all__ = ["ANALYSIS"]
