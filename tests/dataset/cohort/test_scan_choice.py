import pytest

from bidsapp.dataset.tracers import UNKNOWN
from bidsapp.errors import NeurodxError

FAILED = {"status": "fail", "reasons": ["The scan is empty."], "recipe": {}}


def test_the_earliest_session_is_used_unless_another_is_asked_for(study):
    for person in study.ids:
        study.scan(f"{person}_ses-10", signature=0.5)
    study.table(
        "sub-03/sub-03_sessions.tsv", session_id=["ses-2", "ses-10"], acq_time=["2021-01-01", "2020-01-01"]
    )
    cohort = study.gather()
    assert cohort.means["signature"].tolist() == [1, 2, 0.5, *range(4, 13)]
    assert "ses-2 for 11, ses-10 for 1" in cohort.notes[0]
    assert "earliest was used, as told by acq_time or their names" in cohort.notes[1]
    assert set(study.gather({"session_label": ("10",)}).people["session"]) == {"ses-10"}


def test_a_later_session_does_not_stand_in_for_a_failed_one(study):
    study.scan("sub-01_ses-1", **FAILED)
    study.scan("sub-02_ses-3", **FAILED)
    study.scan("sub-07_ses-2", **FAILED | {"tracer": UNKNOWN.name})
    assert study.gather().left_out == {
        "sub-01": "sub-01_ses-1 failed (The scan is empty); a later session is not used in its place",
        "sub-07": "sub-07_ses-2 failed (The scan is empty)",
    }


def test_the_first_run_that_did_not_fail_is_used(study):
    study.scan("sub-01_ses-1_run-1", **FAILED)
    study.scan("sub-01_ses-1_run-10")
    study.scan("sub-01_ses-1_run-2", status="warn")
    cohort = study.gather()
    assert cohort.scans["sub-01"].name == "sub-01_ses-1_run-2"
    assert any("sub-01_ses-1_run-1 failed" in note for note in cohort.notes)


def test_mixed_reconstructions_are_pointed_out(study):
    study.scan("sub-01_ses-1_rec-psf")
    assert "none: 11, psf: 1" in study.gather().warnings[0]


def test_tracers_are_never_pooled(study):
    study.scan("sub-01_ses-1_trc-ECD", tracer="ECD", modality="spect", target="perfusion")
    with pytest.raises(NeurodxError, match=r"ECD SPECT: 1, FDG PET: 12.*--tracer-label ECD"):
        study.gather()
    assert len(study.gather({"tracer_label": ("FDG",)}).people) == 12


def test_a_refused_scan_of_another_tracer_changes_nothing(study):
    study.scan("sub-01_ses-1_trc-PIB", tracer="PIB", **FAILED)
    assert study.gather().left_out == {}


def test_a_mix_of_recipes_is_refused_by_name(study):
    study.scan("sub-05_ses-2", recipe={"fwhm": 8, "registration": "affine"})
    with pytest.raises(NeurodxError, match=r"alike: fwhm is 10 for sub-01.*, but 8 for sub-05\. Run"):
        study.gather()


def test_scans_with_and_without_a_session_have_no_order(study):
    study.scan("sub-01")
    with pytest.raises(NeurodxError, match="sub-01 has processed scans both with and without"):
        study.gather()


def test_no_usable_scan_is_an_error(empty_study):
    empty_study.output.mkdir()
    with pytest.raises(NeurodxError, match="Run the participant level first"):
        empty_study.gather()
    empty_study.scan("sub-01", **FAILED)
    with pytest.raises(NeurodxError, match=r"Nobody has a usable scan.*empty"):
        empty_study.gather()


def test_a_rescan_is_the_next_like_scan_known_to_lie_within_a_year(study):
    dates = {"sub-01": "2021-01-01", "sub-02": "2021-03-01", "sub-03": "2020-02-01", "sub-04": "2020-02-01"}
    for person, date in dates.items():
        study.table(
            f"{person}/{person}_sessions.tsv", session_id=["ses-2", "ses-3"], acq_time=["2020-01-01", date]
        )
    for name in ("sub-01_ses-3", "sub-02_ses-3", "sub-05_ses-3"):
        study.scan(name)
    study.scan("sub-03_ses-3", status="fail")
    study.scan("sub-04_ses-3", recipe={"fwhm": 8})
    study.scan("sub-06_ses-2").remove()
    for session in ("bl", "m06", "m12"):
        study.scan(f"sub-06_ses-{session}")
    found = {rescan.scan.name: round(rescan.days) for rescan in study.gather().rescans.values()}
    assert found == {"sub-01_ses-3": 366, "sub-06_ses-m06": 183}


def test_one_image_under_two_ids_is_refused_by_name(study):
    for person in study.ids:
        study.scan(f"{person}_ses-2", source_sha256=person.replace("09", "02"))
    with pytest.raises(NeurodxError, match="several ids: sub-02_ses-2 = sub-09_ses-2\\. "):
        study.gather()
    others = tuple(person for person in study.ids if person != "sub-09")
    assert len(study.gather({"participant_label": others}).people) == 11
