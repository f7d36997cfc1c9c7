"""A scan's quality measures in words, each beside the values that pass."""

from typing import Any

from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.imaging import quality
from bidsapp.reports.page import number

_MEASURES = {
    "outline_correlation": ("Correlation with the target's outline", 2, ""),
    "detail_correlation": ("Correlation with the target's inner detail", 2, f"≥ {quality.DETAIL[0]}"),
    "unsettled_mm": ("Distance to a second, plain fit (mm)", 1, f"≤ {quality.UNSETTLED_MM[0]}"),
    "peak_ratio": ("Brightest voxel over cortex", 1, f"≤ {quality.PEAK_RATIO[0]}"),
    "size": ("Brain's length over the template's", 2, "{} to {}".format(*quality.SIZE)),
    "stretch": ("Largest over smallest stretch", 2, f"≤ {quality.STRETCH[0]}"),
    "rotation_deg": ("Rotation of the head (degrees)", 0, f"≤ {quality.ROTATION_DEG[0]}"),
    "motion_mm": ("Motion between frames (mm)", 1, f"≤ {quality.MOTION_MM}"),
    "offset_mm": ("Distance from template space (mm)", 1, f"≤ {quality.OFFSET_MM[0]}"),
    "jacobian_min": ("Smallest local volume ratio of the warp", 2, ""),
    "jacobian_max": ("Largest local volume ratio of the warp", 2, ""),
}


def measure_rows(record: dict[str, Any]) -> list[tuple[str, str, str]]:
    """From a `_qc.json`. Regions wholly in view need no row, and the hippocampi have a table of their own."""
    rows = []
    for name, value in record["measures"].items():
        kind, _, region = name.partition("_")
        if (name == "motion_mm" and not value) or kind == "hippocampus":
            continue
        if kind != "coverage" or value is None:
            label, decimals, passing = _MEASURES.get(name, (name.replace("_", " ").capitalize(), 2, ""))
            if name == "outline_correlation":
                passing = f"≥ {quality.OUTLINE[_route(record)][0]}"
            rows.append((label, number(value, decimals), passing))
        elif region == "brain" or value < 0.995:
            passing = f"≥ {quality.BRAIN_COVERAGE[0]:.0%}" if region == "brain" else ""
            rows.append((f"{region.capitalize()} in the field of view", f"{value:.0%}", passing))
    return rows


def _route(record: dict[str, Any]) -> str:
    return "mri" if record["target"] in CONTRASTS else "guided" if "guide" in record else "emission"
