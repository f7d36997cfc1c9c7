"""What a sidecar says about how a scan was acquired, and which frames to average. No time is guessed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bidsapp.dataset.tracers import UNNAMED_PET, Tracer
from bidsapp.errors import ScanError
from bidsapp.imaging import timing

_LONGEST_FRAME_S = 3 * 3600
_LATEST_FRAME_S = 12 * 3600
_INJECTION_HINT = (
    " dcm2niix leaves it out. If FrameTimesStart begins at 0, and that was 30 minutes after the injection, "
    'add "InjectionStart": -1800.'
)
_SECONDS = ("s", "sec", "second", "seconds")
_UNCORRECTED = ("none", "no", "false", "nac", "uncorrected")


@dataclass(frozen=True)
class FramePlan:
    """The frames to average, counted from 0, with the duration and the decay factor of each."""

    indices: tuple[int, ...] = (0,)
    durations_s: tuple[float, ...] = (1.0,)
    factors: tuple[float, ...] = (1.0,)
    window_min: tuple[float, float] | None = None
    """From injection to the first frame's start and to the last one's end."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def plan_frames(
    metadata: Mapping[str, Any], count: int, tracer: Tracer, window_min: tuple[float, float] | None = None
) -> FramePlan:
    """Choose among `count` frames. Errors name the field; the caller adds the sidecar's name."""
    plan = _plan_series(metadata, count, tracer, window_min) if count > 1 else _plan_static(metadata, tracer)
    return replace(plan, warnings=(*_doubts(metadata, tracer), *plan.warnings))


def _doubts(metadata: Mapping[str, Any], tracer: Tracer) -> Iterator[str]:
    """What changes the contrast of a scan, though it may register well."""
    if tracer == UNNAMED_PET:
        yield (
            "no tracer is named, so it was registered as FDG: to confirm that for all scans, put "
            '{"TracerName": "FDG"} in a pet.json at the top of the data set'
        )
    correction = str(metadata.get("AttenuationCorrection", "")).strip()
    if tracer.modality == "pet" and correction.lower() in _UNCORRECTED:
        yield f"its AttenuationCorrection is {correction!r}: uncorrected PET is too dark deep in the brain"


def _plan_static(metadata: Mapping[str, Any], tracer: Tracer) -> FramePlan:
    """Static scans often carry zeros in place of their times, so an early one gets a note and no more."""
    try:
        durations = _times(metadata, "FrameDuration", 1)
        end = (_starts(metadata, durations, from_injection=True) + durations)[0]
    except ScanError:
        return FramePlan()
    if tracer.target != "fdg" or not 0 < end < timing.FDG_WINDOW_S[0]:
        return FramePlan()
    note = (
        f"By its sidecar the scan ended {end / 60:.3g} minutes after injection. If so, it shows blood flow."
    )
    return FramePlan(notes=(note,))


def _plan_series(
    metadata: Mapping[str, Any], count: int, tracer: Tracer, window_min: tuple[float, float] | None
) -> FramePlan:
    durations = _times(metadata, "FrameDuration", count)
    if durations.min() < 0 or not 0 < durations.max() <= _LONGEST_FRAME_S:
        raise ScanError(
            f"FrameDuration runs from {durations.min():g} to {durations.max():g}. "
            "Durations must be positive, and in seconds, not milliseconds."
        )
    # Perfusion tracers are trapped within minutes, so all frames show the same, whenever they began.
    from_injection = window_min is not None or tracer.target != "perfusion"
    starts = _starts(metadata, durations, from_injection) if from_injection or _decays(metadata) else None
    chosen = (
        _choose(starts, durations, tracer, window_min)
        if from_injection and starts is not None
        else durations > 0
    )

    factors, span, notes = np.ones(chosen.sum()), None, []
    if starts is not None and from_injection:
        span = (float(starts[chosen].min() / 60), float((starts + durations)[chosen].max() / 60))
    when = f", from {span[0]:.4g} to {span[1]:.4g} minutes after injection" if span else ""
    notes.append(f"{chosen.sum()} of {count} frames were averaged{when}.")
    if starts is not None and _decays(metadata):
        factors = timing.decay_factors(starts[chosen], durations[chosen], _half_life(tracer))
        notes.append("The frames were corrected for decay, since ImageDecayCorrected is false.")
    elif "ImageDecayCorrected" not in metadata:
        notes.append("The sidecar has no ImageDecayCorrected, so the frames were averaged as they are.")
    return FramePlan(
        tuple(np.flatnonzero(chosen).tolist()),
        tuple(durations[chosen].tolist()),
        tuple(factors.tolist()),
        span,
        tuple(notes),
        _shortfall(durations[chosen].sum() / 60, count - chosen.sum(), window_min),
    )


def _choose(
    starts: np.ndarray, durations: np.ndarray, tracer: Tracer, window_min: tuple[float, float] | None
) -> np.ndarray:
    if window_min is None:
        if tracer.window_min is None:
            raise ScanError(f"it has several frames, and {tracer.name} no usual window: give --frame-window.")
        first, last = tracer.window_min
        chosen = timing.late_frames(starts, durations, (60 * first, 60 * last))
        cause = (
            f"before {first} minutes the tracer still shows blood flow. If this is a late scan, correct "
            "InjectionStart (seconds from TimeZero, so often negative); to use early frames, give "
            "--frame-window"
        )
    else:
        chosen = timing.frames_within(starts, durations, (60 * window_min[0], 60 * window_min[1]))
        cause = f"none is centred in --frame-window {window_min[0]:g} {window_min[1]:g}"
    if not chosen.any():
        raise ScanError(
            f"FrameTimesStart and InjectionStart put the frames {starts.min() / 60:.4g} to "
            f"{(starts + durations).max() / 60:.4g} minutes after injection, and {cause}."
        )
    return chosen


def _shortfall(used_min: float, dropped: int, window_min: tuple[float, float] | None) -> tuple[str, ...]:
    if window_min and used_min < (window_min[1] - window_min[0]) / 2:
        return (f"the frames cover only {used_min:.3g} minutes of the window that was asked for",)
    if not window_min and dropped and used_min < 5:
        return (f"only {used_min:.3g} minutes of the scan were late enough to use",)
    return ()


def _starts(metadata: Mapping[str, Any], durations: np.ndarray, from_injection: bool) -> np.ndarray:
    """When each frame starts, from the injection or else from the first frame."""
    starts = _times(metadata, "FrameTimesStart", len(durations))
    if (np.diff(starts) < durations[:-1] / 2).any():
        raise ScanError("FrameTimesStart and FrameDuration make frames overlap. Both must be in seconds.")
    scan_start = metadata.get("ScanStart")
    if from_injection and _is_number(scan_start) and starts[0] + durations[0] <= scan_start:
        raise ScanError("FrameTimesStart begins before ScanStart. Both must count seconds from TimeZero.")
    starts = starts - (_times(metadata, "InjectionStart", 1)[0] if from_injection else starts[0])
    if np.abs(starts).max() > _LATEST_FRAME_S:
        raise ScanError(
            f"FrameTimesStart and InjectionStart span {np.abs(starts).max() / 3600:.0f} hours. "
            "Both must count seconds from TimeZero, not milliseconds or the time of day."
        )
    return starts


def _times(metadata: Mapping[str, Any], field: str, count: int) -> np.ndarray:
    if field not in metadata:
        hint = _INJECTION_HINT if field == "InjectionStart" else ""
        raise ScanError(
            f"{field} is missing, and a scan of several frames cannot be averaged without it.{hint}"
        )
    for key in (f"{field}Units", f"{field}Unit"):
        if str(metadata.get(key, "s")).lower() not in _SECONDS:
            raise ScanError(f"{key} is {metadata[key]!r}. BIDS wants every time in seconds.")
    values = metadata[field] if isinstance(metadata[field], list) else [metadata[field]]
    if not all(map(_is_number, values)):
        raise ScanError(f"{field} must be given in numbers of seconds.")
    if len(values) != count:
        wanted = f"the image has {count} frames" if count > 1 else "it must be one number"
        raise ScanError(f"{field} has {len(values)} values, but {wanted}.")
    return np.array(values, dtype=float)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def _decays(metadata: Mapping[str, Any]) -> bool:
    corrected = metadata.get("ImageDecayCorrected", True)
    if not isinstance(corrected, bool):
        raise ScanError(f"ImageDecayCorrected is {corrected!r}, but must be true or false, without quotes.")
    return not corrected


def _half_life(tracer: Tracer) -> float:
    if tracer.half_life_s is None:
        raise ScanError("ImageDecayCorrected is false, and no TracerName tells the half-life.")
    return tracer.half_life_s
