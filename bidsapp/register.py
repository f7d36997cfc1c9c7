"""One scan to the template from Python, with no data set around it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

import nibabel as nib

from bidsapp.dataset.files import as_nifti
from bidsapp.dataset.raw.images import ImageFile
from bidsapp.errors import ExitCode, NeurodxError, ScanError
from bidsapp.imaging.normalise import normalise
from bidsapp.imaging.quality import Verdict, assess
from bidsapp.imaging.transform import Transform
from bidsapp.template import bundled


@dataclass(frozen=True)
class Registered:
    """A scan on the template's grid, neither smoothed nor scaled, and how it got there."""

    image: nib.Nifti1Image
    template_to_scan: Transform
    quality: Verdict


def to_template(
    path: str | PathLike[str],
    target: Literal["fdg", "perfusion"] = "fdg",
    registration: Literal["affine", "deformable"] = "deformable",
) -> Registered:
    """Register a static FDG or perfusion scan as the participant level does, and judge the fit."""
    if target not in ("fdg", "perfusion") or registration not in ("affine", "deformable"):
        raise NeurodxError(
            "The target is 'fdg' or 'perfusion', and the registration 'affine' or 'deformable'.",
            ExitCode.USAGE,
        )
    masks = {name: bundled.mask(name) for name in ("brain", "cerebellum")}
    try:
        scan = ImageFile(Path(path)).volume()
        result = normalise(scan, bundled.target(target), masks["brain"], registration=registration)
    except ScanError as error:
        raise ScanError(f"{path}: {error}") from error
    return Registered(
        as_nifti(result.images[registration]), result.transforms[registration], assess(result, masks)
    )
