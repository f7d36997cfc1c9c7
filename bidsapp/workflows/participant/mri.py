"""The step that a T1w or T2w scan goes through, and a T1w's part in leading an emission scan."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bidsapp.dataset.files import checksum, write_bytes
from bidsapp.dataset.outputs.derivatives import AnatFiles
from bidsapp.dataset.outputs.features import Measured
from bidsapp.dataset.outputs.scan_outputs import Findings, ScanOutputs
from bidsapp.dataset.raw.images import ImageFile
from bidsapp.dataset.raw.scans import RawScan
from bidsapp.errors import ScanError
from bidsapp.imaging.conform import from_ras
from bidsapp.imaging.mri.normalise import Structure, normalise_mri
from bidsapp.imaging.mri.quality import WHOLE, assess_head, assess_hippocampi
from bidsapp.imaging.mri.regions import PLANES, Square, as_shown, from_masks, place_square, slice_axis
from bidsapp.imaging.normalise import Normalisation
from bidsapp.imaging.volume import Volume
from bidsapp.radiomics import ibsi, mazda
from bidsapp.reports.drawing.hippocampi import close_ups
from bidsapp.template import bundled

FULL_SCALE = {"T1w": 2048, "T2w": 4096}
"""The top of MaZda's unnormalised levels. A slice's own maximum would follow scalp fat and defacing."""


def process_mri(outputs: ScanOutputs) -> Findings:
    """Register the scan, place and measure its hippocampi, and write it all."""
    scan, file = outputs.scan, outputs.begin()
    sha256 = checksum(scan.path)
    structure = normalise_mri(file.volume(), scan.tracer.modality, bundled.anatomy())
    head = assess_head(structure, scan.tracer.modality, bundled.anatomy())
    if scan.mask and head.status != "fail":
        structure = _with_masks(structure, scan.mask)
    verdict = assess_hippocampi(head, structure.hippocampi, automatic=not scan.mask)
    squares = {
        side: place_square(structure.corrected, hippocampus.voxels)
        for side, hippocampus in structure.hippocampi.items()
        if hippocampus.coverage >= WHOLE and len(hippocampus.voxels)
    }
    for side, square in squares.items():
        found = {"ml": structure.hippocampi[side].volume_ml, "square_inside": square.inside}
        verdict = verdict.adding([], **{f"hippocampus_{side}_{name}": value for name, value in found.items()})
    findings = Findings(
        verdict.status,
        verdict.reasons,
        verdict.measures,
        file.geometry.notes,
        sha256=sha256,
        details={"acquisition": _acquisition(structure.corrected, scan.metadata)},
    )

    labels = from_ras(structure.labels().data, file.geometry.affine)
    written = [
        outputs.write_transform("deformable", structure.normalisation.transforms["deformable"], findings),
        outputs.write_features(_features(structure, squares, scan.tracer.modality), findings),
        *outputs.write_labels(labels, [f"hippocampus_{side}" for side in structure.hippocampi], findings),
    ]
    # Cutting to the brain removes the face only if the brain was really found.
    if verdict.status != "fail" or head.status == "pass":
        written += _write_pictures(outputs, structure, squares, findings)
    return replace(findings, written=tuple(written))


def lead(scan: Volume, guides: Sequence[RawScan]) -> tuple[Normalisation, RawScan]:
    """Normalise an emission scan through the first T1w that is sound. An error completes "but ...".

    The T1w is registered afresh, so that no scan waits for another's job or reads its files.
    """
    from bidsapp.imaging.mri.guide import normalise_guided  # its optimiser is slow to import

    anatomy, faults = bundled.anatomy(), []
    for guide in guides:
        try:
            if guide.fault:
                raise ScanError(guide.fault)
            structure = normalise_mri(ImageFile(guide.path).volume(), "T1w", anatomy)
            if (verdict := assess_head(structure, "T1w", anatomy)).status == "fail":
                raise ScanError(verdict.reasons[0])
        except (ScanError, ValueError, ArithmeticError) as error:  # whatever a bad T1w does, it costs no PET
            faults.append(f"{guide.path.name} is not usable ({str(error).rstrip('.')})")
            continue
        warp = structure.normalisation.transforms["deformable"]
        return normalise_guided(scan, structure.corrected, warp, anatomy), guide
    raise ScanError("; ".join(faults) or "the participant has no T1w")


def _with_masks(structure: Structure, path: Path) -> Structure:
    try:
        theirs = from_masks(ImageFile(path).volume(), structure.corrected, structure.hippocampi)
    except ScanError as error:
        raise ScanError(f"Its mask, {path.name}, cannot be used. {error}") from error
    return replace(structure, hippocampi=theirs)


def _acquisition(scan: Volume, metadata: dict[str, Any]) -> dict[str, Any]:
    axis, sizes = slice_axis(scan), scan.voxel_mm.round(3).tolist()
    parts = [str(metadata.get(key, "")).strip() for key in ("Manufacturer", "ManufacturersModelName")]
    parts += [f"{tesla} T"] if (tesla := metadata.get("MagneticFieldStrength")) else []
    return {
        "plane": PLANES[axis],
        "pixel_mm": sizes[:axis] + sizes[axis + 1 :],
        "slice_mm": sizes[axis],
        "scanner": " ".join(filter(None, parts)) or "unknown",
    }


def _features(structure: Structure, squares: dict[str, Square], contrast: str) -> Iterator[Measured]:
    scan, brain, axis = structure.corrected, bundled.anatomy().brain, slice_axis(structure.corrected)
    voxel_ml = abs(np.linalg.det(structure.normalisation.found @ brain.affine)) / 1000
    yield "brain", "volume", {"ml": brain.data.sum() * voxel_ml}
    for side, hippocampus in structure.hippocampi.items():
        volume_ml, flat, deep = (
            math.nan,
            dict.fromkeys(mazda.NAMES, math.nan),
            [math.nan] * len(ibsi.names("merged")),
        )
        if square := squares.get(side):
            mask, index = np.zeros(scan.data.shape, bool), square.box[axis].start
            mask[square.box] = True
            pixels, own = (as_shown(data, axis, index) for data in (scan.data, mask))
            flat = mazda.features(pixels, own, full_scale=FULL_SCALE[contrast])
            voxels = np.sort(np.ravel_multi_index(tuple(hippocampus.voxels.T), scan.data.shape))
            volume_ml, deep = hippocampus.volume_ml, ibsi.features(scan.data, [voxels])[0].tolist()
        yield f"hippocampus_{side}", "volume", {"ml": volume_ml}
        yield f"hippocampus_{side}", "mazda", flat
        yield f"hippocampus_{side}", "ibsi", dict(zip(ibsi.names("merged"), deep, strict=True))


def _write_pictures(
    outputs: ScanOutputs, structure: Structure, squares: dict[str, Square], findings: Findings
) -> list[Path]:
    description = "In template space, without its bias field, and zero beyond the brain's surroundings."
    image = structure.normalisation.images["deformable"]
    written = [outputs.write_image("preproc", image, findings, Description=description)]
    if squares:
        content, path = io.BytesIO(), AnatFiles(outputs.output_dir, outputs.scan.name).figure
        close_ups(structure, squares).save(content, "PNG", compress_level=3)
        write_bytes(path, content.getvalue())
        written.append(path)
    return written
