"""The steps that one emission scan goes through."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bidsapp.dataset.files import checksum, read_volume, stem_of
from bidsapp.dataset.outputs.derivatives import scaled_registration
from bidsapp.dataset.outputs.features import Measured
from bidsapp.dataset.outputs.scan_outputs import Findings, ScanOutputs
from bidsapp.dataset.raw.acquisition import FramePlan, plan_frames
from bidsapp.dataset.raw.regions import SIGNATURE, Regions
from bidsapp.dataset.raw.scans import RawScan
from bidsapp.dataset.tracers import DIRECT
from bidsapp.errors import ScanError
from bidsapp.imaging.frames import average_frames
from bidsapp.imaging.normalise import Normalisation, normalise
from bidsapp.imaging.quality import Verdict, assess
from bidsapp.imaging.scale import reference_value, region_means
from bidsapp.imaging.smooth import smooth
from bidsapp.imaging.volume import Volume
from bidsapp.radiomics import ibsi, vallieres
from bidsapp.radiomics.regions import split
from bidsapp.template import blend, bundled
from bidsapp.workflows.engine.steps import Failure
from bidsapp.workflows.participant.mri import lead


def normalise_scan(outputs: ScanOutputs, regions: Regions) -> Findings:
    """Average the frames, register, judge the fit, and write the normalised images and transforms."""
    scan = outputs.scan
    file = outputs.begin()
    plan = _plan(outputs, file.geometry.frames)
    sha256 = checksum(scan.path)
    static, motion_mm = average_frames(file.frames(plan.indices), plan.durations_s, plan.factors)
    masks = {name: bundled.mask(name) for name in (*bundled.REFERENCE_REGIONS, SIGNATURE)}
    judge = partial(assess, regions=masks, reference=regions.reference.load(), motion_mm=motion_mm)
    result, verdict, guide = _register(static, outputs, regions, judge)
    verdict = verdict.adding(("warn", warning) for warning in plan.warnings)

    findings = Findings(
        status=verdict.status,
        reasons=verdict.reasons,
        measures=verdict.measures,
        notes=file.geometry.notes + plan.notes,
        frames=_frame_fields(plan) if file.geometry.frames > 1 else {},
        sha256=sha256,
        further_sources=(guide.source,) if guide else (),
        details={"guide": f"bids:raw:{guide.source}"} if guide else {},
    )
    written = []
    for desc, image in result.images.items():
        description = "In template space; not smoothed or scaled. NaN is outside the field of view."
        written.append(outputs.write_image(desc, image, findings, Description=description))
        written.append(outputs.write_transform(desc, result.transforms[desc], findings))
    return replace(findings, written=tuple(written))


def measure_scan(outputs: ScanOutputs, regions: Regions, findings: Findings) -> Findings:
    """Smooth, scale by the reference region, and write that image and the regional values."""
    recipe = outputs.recipe
    smoothed = smooth(read_volume(outputs.files.image(scaled_registration(recipe))), recipe["fwhm"])
    divisor = reference_value(smoothed.data, regions.reference.load(), recipe["reference-statistic"])
    if not divisor > 0:
        reason = f"the reference region ({regions.reference.name}) has no uptake to divide by"
        return replace(findings, status="fail", reasons=(*findings.reasons, reason))
    suvr = Volume(smoothed.data / np.float32(divisor), smoothed.affine)
    image = outputs.write_image(
        "suvr",
        suvr,
        findings,
        Description="Smoothed, and divided by ReferenceValue. NaN is outside the field of view.",
        Units="1",
        ReferenceValue=divisor,
    )
    table = outputs.write_features(_features(suvr, smoothed.data, regions, recipe), findings)
    return replace(findings, written=(*findings.written, image, table))


def record_scan(outputs: ScanOutputs, findings: Findings | Failure) -> Findings | Failure:
    """Write the `_qc.json`. A scan that could not be processed keeps no other file."""
    if isinstance(findings, Failure):
        outputs.seal(Findings("fail", (f"{outputs.scan.path.name}: {findings.error}",)))
    else:
        outputs.seal(findings)
    return findings


def _register(
    static: Volume, outputs: ScanOutputs, regions: Regions, judge: Callable[[Normalisation], Verdict]
) -> tuple[Normalisation, Verdict, RawScan | None]:
    """Through a T1w where the recipe says so. A scan with a target of its own never fails for want of one."""
    recipe, doubts = outputs.recipe, []
    direct = recipe["target"] in DIRECT
    if recipe.get("mri-guided"):
        try:
            result, guide = lead(static, outputs.scan.guides)
        except ScanError as error:
            if not direct:
                raise ScanError(f"{outputs.scan.tracer.name} needs a T1w to lead it, but {error}.") from error
            cause = str(error)
        else:
            if _how(recipe)["registration"] == "affine":
                result = replace(
                    result,
                    transforms={"affine": result.transforms["affine"]},
                    images={"affine": result.images["affine"]},
                )
            verdict = judge(result)
            if verdict.status != "fail" or not direct:
                return result, verdict, guide
            cause = f"by way of {guide.path.name}, {verdict.reasons[0]}"
        doubts.append(f"it was registered without MRI, since {cause}")
    target = regions.target_for(recipe["target"]).load() if direct else blend.resembling(static)
    result = normalise(static, target, bundled.mask("brain"), **_how(recipe))
    return result, judge(result).adding(("warn", doubt) for doubt in doubts), None


def _plan(outputs: ScanOutputs, count: int) -> FramePlan:
    scan = outputs.scan
    try:
        return plan_frames(scan.metadata, count, scan.tracer, outputs.recipe["frame-window"])
    except ScanError as error:
        raise ScanError(f"In {' and '.join(scan.sidecars)}, {error}") from error


def _how(recipe: dict[str, Any]) -> dict[str, Any]:
    if "warp-grid" not in recipe:
        return {"registration": recipe["registration"]}
    return {
        "registration": "deformable",
        "warp_grid": tuple(recipe["warp-grid"]),
        "warp_sigma_mm": recipe["warp-sigma"],
        "warp_metric": recipe["warp-metric"],
    }


def _frame_fields(plan: FramePlan) -> dict[str, Any]:
    window = {"AveragedMinutesAfterInjection": plan.window_min} if plan.window_min else {}
    return {"AveragedFrames": plan.indices, **window}


def _features(
    suvr: Volume, smoothed: np.ndarray, regions: Regions, recipe: dict[str, Any]
) -> Iterator[Measured]:
    labels, numbers = regions.atlas.load()
    indices = range(1, len(numbers) + 1)
    for name, value in zip(regions.atlas_names, region_means(suvr.data, labels, indices), strict=True):
        yield name, "means", {"mean": value}
    masks = {SIGNATURE: bundled.mask(SIGNATURE)} | {stem_of(roi.path): roi.load() for roi in regions.rois}
    for name, mask in masks.items():
        yield name, "means", {"mean": reference_value(suvr.data, mask, "mean")}
    references = {name: bundled.mask(name) for name in bundled.REFERENCE_REGIONS}
    for name, mask in (references | {regions.reference.name: regions.reference.load()}).items():
        statistics = ("brightest-quarter", "mean")
        yield name, "reference", {s.replace("-", "_"): reference_value(smoothed, mask, s) for s in statistics}
    if "vallieres" in recipe["feature-set"]:
        for name, mask in masks.items():
            yield name, "vallieres", vallieres.features(suvr.data, mask, suvr.voxel_mm)
    if "ibsi" in recipe["feature-set"]:
        voxels, directions = split(labels), recipe["ibsi-directions"]
        parcels = [voxels.get(index, np.empty(0, np.intp)) for index in indices]
        table = ibsi.features(suvr.data, parcels, recipe["ibsi-bins"], recipe["ibsi-bin-width"], directions)
        for name, row in zip(regions.atlas_names, table.tolist(), strict=True):
            yield name, "ibsi", dict(zip(ibsi.names(directions), row, strict=True))
