"""The automatic verdict on a normalised scan. docs/registration.md lists the limits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bidsapp.imaging.normalise import Normalisation
from bidsapp.imaging.scale import MIN_COVERAGE
from bidsapp.imaging.transform import mean_distance_mm

Status = Literal["pass", "warn", "fail"]
Finding = tuple[Status, str]

# Limits, as (warn, fail).
OUTLINE = {"emission": (0.8, 0.6), "none": (0.8, 0.6), "mri": (0.6, 0.45), "guided": (0.45, 0.35)}
DETAIL = (0.5, 0.3)
BRAIN_COVERAGE = (0.97, 0.6)
STRETCH = (1.3, 1.45)
ROTATION_DEG = (60, 80)
OFFSET_MM = (5, 8)
UNSETTLED_MM = (4, 8)
SIZE = (0.7, 1.2)
DOUBTFUL_STRETCH = 1.22
MOTION_MM = 8
PEAK_RATIO = (8, 30)


@dataclass(frozen=True)
class Verdict:
    """A status, its reasons in plain words with the gravest first, and the numbers behind it."""

    status: Status
    reasons: tuple[str, ...]
    measures: dict[str, float]

    def adding(self, findings: Iterable[Finding], **measures: float) -> "Verdict":
        """The verdict once these are known too."""
        known = [(self.status, reason) for reason in self.reasons]
        ordered = sorted([*known, *findings], key=lambda finding: finding[0] != "fail")
        rounded = {name: round(float(value), 4) for name, value in measures.items()}
        status = ordered[0][0] if ordered else "pass"
        return Verdict(status, tuple(reason for _, reason in ordered), self.measures | rounded)


def assess(
    normalisation: Normalisation,
    regions: Mapping[str, np.ndarray],
    reference: np.ndarray | None = None,
    motion_mm: float = 0.0,
) -> Verdict:
    """Judge the fit, the transform, the orientation and the coverage.

    `regions` are masks by name, with "brain" among them; `reference` is what the scan is scaled by, if any.
    """
    image = list(normalisation.images.values())[-1]
    present = ~np.isnan(image.data)
    left, sizes, right = np.linalg.svd(normalisation.found[:3, :3])
    rotation, detail = left @ right, normalisation.agreement.detail
    measures = {
        "outline_correlation": normalisation.agreement.outline,
        **({} if detail is None else {"detail_correlation": detail}),
        "unsettled_mm": normalisation.agreement.unsettled_mm,
        "size": np.cbrt(sizes.prod()),
        "stretch": sizes[0] / sizes[2],
        "rotation_deg": np.degrees(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1))),
        "motion_mm": motion_mm,
        "peak_ratio": _peak_ratio(image.data[regions["brain"] & present]),
        **{
            f"coverage_{name}": present[mask].mean()
            for name, mask in {**regions, "reference": reference}.items()
            if mask is not None
        },
    }
    if normalisation.route == "none":
        voxels = 4 * np.array(np.nonzero(regions["brain"][::4, ::4, ::4]))
        measures["offset_mm"] = mean_distance_mm(normalisation.found @ image.affine, image.affine, voxels)
    if (transform := list(normalisation.transforms.values())[-1]).warps:
        volumes = transform.jacobian([axis[::2] for axis in image.axes_mm])[regions["brain"][::2, ::2, ::2]]
        measures |= {"jacobian_min": volumes.min(), "jacobian_max": volumes.max()}
    measures = {name: round(float(value), 4) for name, value in measures.items()}

    findings = list(
        _guided_fit(measures) if normalisation.route == "guided" else _fit(measures, normalisation.route)
    )
    if all(status != "fail" for status, _ in findings):  # without a brain, pose and coverage mean nothing
        gap = _side_of_gap(regions["brain"] & ~present, regions["brain"])
        findings += [*_orientation(measures, rotation), *_placement(measures), *_coverage(measures, gap)]
        spot = f"a spot in the brain is {measures['peak_ratio']:.0f} times as bright as the cortex"
        findings += beyond(measures["peak_ratio"], PEAK_RATIO, spot)
    if motion_mm > MOTION_MM:
        findings.append(
            ("warn", f"the head moved by up to {motion_mm:.0f} mm between frames, which were realigned")
        )
    return Verdict("pass", (), measures).adding(findings)


def _peak_ratio(values: np.ndarray) -> float:
    cortex = np.quantile(values[::7], 0.9) if len(values) else 0
    return values.max() / cortex if cortex > 0 else 0


def beyond(value: float, limits: tuple[float, float], reason: str) -> Iterator[Finding]:
    """A finding if the value lies past the first of two limits, which may rise or fall."""
    warn, fail = limits
    if (value - warn) * (fail - warn) > 0:
        yield "fail" if (value - fail) * (fail - warn) > 0 else "warn", reason


def _fit(measures: dict[str, float], route: str) -> Iterator[Finding]:
    outline, detail = measures["outline_correlation"], measures["detail_correlation"]
    numbers = f"correlation with the target {outline:.2f} in outline and {detail:.2f} in detail"
    # A weak fit that also needs an odd shape is a wrong one.
    needed = DETAIL[0] if measures["stretch"] > DOUBTFUL_STRETCH else DETAIL[1]
    # A user who vouches for the alignment may bring images without anatomical detail.
    vouched = measures.get("offset_mm", np.inf) < OFFSET_MM[1]
    if outline < OUTLINE[route][1] or (detail < needed and not vouched):
        causes = "it is not a head, has another tracer or contrast, is too noisy, or has a wrong voxel size"
        yield "fail", f"no brain was recognised in the image ({numbers}): {causes}"
    elif outline < OUTLINE[route][0] or detail < DETAIL[0]:
        yield "warn", f"the fit is weak ({numbers}), as with severe disease or few counts: check the contours"


def _guided_fit(measures: dict[str, float]) -> Iterator[Finding]:
    outline = measures["outline_correlation"]
    yield from beyond(
        outline, OUTLINE["guided"], f"the scan matches the T1w poorly (correlation {outline:.2f})"
    )


def _orientation(measures: dict[str, float], rotation: np.ndarray) -> Iterator[Finding]:
    angle = measures["rotation_deg"]
    if angle <= ROTATION_DEG[1]:
        yield from beyond(angle, ROTATION_DEG, f"the head is turned by {angle:.0f} degrees: check the header")
        return
    faults = [name for name, k in (("upside down", 2), ("back to front", 1)) if rotation[k, k] < -0.4]
    fault = " and ".join(faults) or f"turned by {angle:.0f} degrees"
    yield "fail", f"the image is {fault}: its header's orientation is wrong, so left and right are unknown"


def _placement(measures: dict[str, float]) -> Iterator[Finding]:
    size, stretch = measures["size"], measures["stretch"]
    if not SIZE[0] < size < SIZE[1]:
        yield "fail", f"the brain would be {size:.0%} of the template's length: check the header's voxel size"
    yield from beyond(
        stretch, STRETCH, f"the fit stretches one direction {stretch:.2f} times as much as another"
    )
    doubt = f"the registration did not settle: a second fit lies {measures['unsettled_mm']:.0f} mm from it"
    yield from beyond(measures["unsettled_mm"], UNSETTLED_MM, doubt)
    if "offset_mm" in measures:
        reason = f"the scan lies {measures['offset_mm']:.0f} mm from template space, and registration is off"
        yield from beyond(measures["offset_mm"], OFFSET_MM, reason)


def _coverage(measures: dict[str, float], gap: str) -> Iterator[Finding]:
    if measures.get("coverage_reference", 1) < MIN_COVERAGE:
        yield (
            "fail",
            f"only {measures['coverage_reference']:.0%} of the reference region is in the field of view",
        )
    covered = measures["coverage_brain"]
    yield from beyond(
        covered, BRAIN_COVERAGE, f"{1 - covered:.0%} of the brain is missing from the scan{gap}"
    )
    if (
        covered >= BRAIN_COVERAGE[0]
        and min(measures.get("coverage_cerebellum", 1), measures.get("coverage_reference", 1)) < 0.9
    ):
        yield "warn", f"part of the cerebellum or of the reference region is missing from the scan{gap}"


def _side_of_gap(gap: np.ndarray, brain: np.ndarray) -> str:
    """Where most of the missing brain lies, as the end of a sentence."""
    voxels = np.argwhere(gap)
    if not len(voxels):
        return ""
    offsets = voxels - np.argwhere(brain[::4, ::4, ::4]).mean(axis=0) * 4
    sides = []
    for axis, names in ((2, ("cerebellum", "vertex")), (1, ("back", "front")), (0, ("left", "right"))):
        sides = [
            name
            for name, sign in zip(names, (-1, 1), strict=True)
            if np.mean(sign * offsets[:, axis] > 8) > 0.3
        ]
        if sides and np.mean(np.abs(offsets[:, axis]) > 8) > 0.85:
            return f", at the {' and the '.join(sides)}"
    return ""
