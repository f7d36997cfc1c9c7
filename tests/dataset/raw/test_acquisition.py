import json

import numpy as np
import pytest

from bidsapp.dataset.raw.acquisition import FramePlan, plan_frames
from bidsapp.dataset.tracers import UNNAMED_PET, UNNAMED_SPECT, recognise
from bidsapp.errors import ScanError

FDG, ECD = recognise("FDG"), recognise("ECD")
LATE = {
    "FrameTimesStart": [0, 300, 600, 900, 1200, 1500],
    "FrameDuration": [300] * 6,
    "InjectionStart": -1800,
    "ImageDecayCorrected": True,
}


@pytest.fixture
def real(shared_data):
    return lambda pattern: [json.loads(p.read_text()) for p in sorted(shared_data.glob(f"tables/{pattern}"))]


def test_a_dynamic_scan_is_averaged_over_its_own_tracers_window():
    series = {"FrameTimesStart": list(range(0, 7200, 600)), "FrameDuration": [600] * 12, "InjectionStart": 0}
    windows = [plan_frames(series, 12, recognise(name)).window_min for name in ("PiB", "florbetaben")]
    assert windows == [(50, 70), (90, 110)]
    with pytest.raises(ScanError, match="--frame-window"):
        plan_frames(series, 12, recognise("UCB-J"))


def test_a_static_scan_needs_no_timing():
    assert plan_frames({"FrameDuration": [600000, 0]}, 1, FDG, (30, 60)) == FramePlan()


def test_a_static_scan_of_blood_flow_is_noted():
    early = {"FrameTimesStart": [0], "FrameDuration": [300], "InjectionStart": 0}
    assert "5 minutes after injection" in plan_frames(early, 1, FDG).notes[0]
    assert plan_frames(early, 1, ECD) == plan_frames(early | {"InjectionStart": -1800}, 1, FDG) == FramePlan()


def test_pet_of_doubtful_contrast_does_not_pass_silently():
    assert "no tracer is named" in plan_frames(LATE, 6, UNNAMED_PET).warnings[0]
    uncorrected = {"AttenuationCorrection": "NONE"}
    assert "AttenuationCorrection" in plan_frames(uncorrected, 1, FDG).warnings[0]
    assert not plan_frames(uncorrected, 1, ECD).warnings


def test_a_late_scan_is_averaged_whole_from_either_time_zero():
    from_injection = LATE | {
        "InjectionStart": 0,
        "ScanStart": 1800,
        "FrameTimesStart": list(range(1800, 3600, 300)),
    }
    plan = plan_frames(LATE, 6, FDG)
    assert plan == plan_frames(from_injection, 6, FDG)
    assert (plan.indices, plan.factors, plan.window_min, plan.warnings) == (
        tuple(range(6)),
        (1,) * 6,
        (30, 60),
        (),
    )


def test_real_dynamic_scans_give_30_to_60_minutes(real):
    (minutes,) = real("ds003382/sub-12/pet/*acdyn*.json")
    assert plan_frames(minutes, 90, FDG).indices == tuple(range(30, 60))
    (seconds,) = real("ds002898/sub-01/pet/*.json")
    assert plan_frames(seconds, 356, FDG).window_min == pytest.approx((30, 60), abs=8 / 60)


def test_real_sidecars_in_milliseconds_are_refused(real):
    for metadata in real("ds004856/sub-1003/*/pet/*.json"):
        with pytest.raises(ScanError, match="FrameDurationUnits is 'ms'"):
            plan_frames(metadata, 2, FDG)


def test_the_users_window_counts_from_injection_and_may_be_early():
    assert plan_frames(LATE, 6, FDG, (40, 50)).indices == (2, 3)
    assert plan_frames(LATE | {"InjectionStart": 0}, 6, FDG, (0, 10)).indices == (0, 1)
    assert "only 5 minutes" in plan_frames(LATE, 6, FDG, (55, 90)).warnings[0]
    with pytest.raises(ScanError, match=r"30 to 60 minutes after injection.*--frame-window 70 90"):
        plan_frames(LATE, 6, FDG, (70, 90))


def test_spect_takes_every_frame_and_needs_only_durations():
    plan = plan_frames({"FrameDuration": [60, 120, 0]}, 3, UNNAMED_SPECT)
    assert (plan.indices, plan.durations_s, plan.window_min) == ((0, 1), (60, 120), None)


@pytest.mark.parametrize(("tracer", "half_life_min"), [(FDG, 109.77), (ECD, 360.4)])
def test_decay_is_corrected_only_where_it_was_not(tracer, half_life_min):
    factors = np.array(plan_frames(LATE | {"ImageDecayCorrected": False}, 6, tracer).factors)
    np.testing.assert_allclose(factors[1:] / factors[:-1], 2 ** (5 / half_life_min), rtol=1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"InjectionStart": None}, "InjectionStart is missing"),
        ({"FrameTimesStart": None}, "FrameTimesStart is missing"),
        ({"FrameDuration": [300] * 5}, "FrameDuration has 5 values, but the image has 6 frames"),
        ({"FrameTimesStart": [0]}, "FrameTimesStart has 1 values"),
        ({"InjectionStart": "10:15:00"}, "InjectionStart must be given in numbers"),
        ({"FrameDuration": [float("nan")] * 6}, "FrameDuration must be given in numbers"),
        ({"FrameDuration": [300000] * 6}, "not milliseconds"),
        ({"InjectionStart": -1800000}, "not milliseconds"),
        ({"FrameTimesStart": [0, 5, 10, 15, 20, 25]}, "overlap"),
        ({"InjectionStart": 0}, "0 to 30 minutes after injection.*blood flow"),
        ({"InjectionStart": 0, "ScanStart": 1800}, "before ScanStart"),
        ({"ImageDecayCorrected": "false"}, "without quotes"),
    ],
)
def test_timing_is_never_guessed(change, words):
    metadata = {key: value for key, value in (LATE | change).items() if value is not None}
    with pytest.raises(ScanError, match=words):
        plan_frames(metadata, 6, FDG)
