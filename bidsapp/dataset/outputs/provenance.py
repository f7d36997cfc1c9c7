"""What shaped a scan's outputs, so that a rerun knows whether they still hold."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bidsapp import __version__
from bidsapp.dataset.files import checksum, digest
from bidsapp.dataset.raw.regions import Regions
from bidsapp.dataset.raw.scans import RawScan
from bidsapp.dataset.tracers import CONTRASTS, DIRECT, UNKNOWN, Tracer
from bidsapp.radiomics.ibsi import BINS as IBSI_BINS
from bidsapp.settings import ParticipantSettings

_PACKAGE = Path(__file__).parents[2]
_NUMERICAL = (
    "imaging/**/*.py",
    "radiomics/*.py",
    "template/*.py",
    "template/data/mask-*",
    "dataset/raw/acquisition.py",
    "dataset/raw/images.py",
    "workflows/participant/scan.py",
    "workflows/participant/mri.py",
)
_EVERYTHING = ("**/*.py", "reports/templates/*")
_LIBRARIES = ("nibabel", "numba", "numpy", "pywavelets", "scipy")
_GROUP_LIBRARIES = ("matplotlib", "pandas", "scikit-learn")


def recipe_for(tracer: Tracer, settings: ParticipantSettings, regions: Regions) -> dict[str, Any]:
    """The resolved settings, keyed by option. Those without effect are left out, lest they split a cohort.

    Saved models hold recipes. So a new key must be absent wherever a scan is processed as it was before.
    """
    if tracer == UNKNOWN:
        return {}
    code = {"version": __version__, "code": _code_digest(_NUMERICAL)}
    if tracer.target in CONTRASTS:
        masks = "user" if settings.hippocampus_masks else "automatic"
        return {"target": tracer.target, "hippocampus-masks": masks, **code}
    spect, direct, guided = tracer.modality == "spect", tracer.target in DIRECT, is_guided(tracer, settings)
    registration = settings.registration or ("affine" if spect and not guided else "deformable")
    window = settings.frame_window
    warp = {
        "warp-grid": list(settings.warp_grid),
        "warp-sigma": settings.warp_sigma,
        "warp-metric": settings.warp_metric,
    }
    ibsi = {
        "ibsi-bins": None if settings.ibsi_bin_width else settings.ibsi_bins or IBSI_BINS,
        "ibsi-bin-width": settings.ibsi_bin_width,
        "ibsi-directions": settings.ibsi_directions,
    }
    warps = registration == "deformable" or (registration == "affine" and settings.both_registrations)
    return {
        "target": tracer.target,
        "frame-window": list(window) if window else None,
        **({} if direct or window else {"usual-window": list(tracer.window_min or ())}),
        "registration": registration,
        **({"mri-guided": True} if guided else {}),
        **(warp if warps and direct else {}),
        "fwhm": float((12 if spect else 10) if settings.fwhm is None else settings.fwhm),
        "reference-statistic": settings.reference_statistic if direct else "mean",
        "feature-set": sorted(set(settings.feature_set) - {"none"}),
        **(ibsi if "ibsi" in settings.feature_set else {}),
        **regions.recipe(tracer.target),
        **code,
    }


def is_guided(tracer: Tracer, settings: ParticipantSettings) -> bool:
    """Whether an emission scan goes to the template through a T1w."""
    return settings.registration != "none" and (settings.mri_guided or tracer.target not in DIRECT)


def fingerprint(scan: RawScan, recipe: dict[str, Any]) -> str:
    """A digest of all that decides a scan's files and page, but for the image itself."""
    code = _code_digest(_EVERYTHING)
    return digest(
        [scan.source, scan.fault, [*further_inputs(scan).items()], recipe, code, library_versions()]
    )


def further_inputs(scan: RawScan) -> dict[str, str | None]:
    """Checksums of the merged sidecars, and of the T1w scans or the mask that go with the image."""
    paths = [*(guide.path for guide in scan.guides), *filter(None, [scan.mask])]
    images = [(path.name, checksum(path) if os.access(path, os.R_OK) else None) for path in paths]
    return {"metadata": digest(scan.metadata), **dict(images)}


def program() -> dict[str, Any]:
    """What the group level runs on."""
    libraries = library_versions() | {name: version(name) for name in _GROUP_LIBRARIES}
    return {"Version": __version__, "Code": _code_digest(_EVERYTHING), "Libraries": libraries}


@cache
def library_versions() -> dict[str, str]:
    """The libraries that a scan's numbers pass through."""
    return {name: version(name) for name in _LIBRARIES}


@cache
def _code_digest(patterns: tuple[str, ...]) -> str:
    """The version number alone misses an installation from git, and an edited checkout."""
    paths = sorted(path for pattern in patterns for path in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()[:12]
