import pytest

from bidsapp.analyses.core.summary import participants_table
from bidsapp.dataset.cohort.kinds import KINDS, gather_cohorts
from bidsapp.errors import NeurodxError
from bidsapp.settings import GroupSettings, Selection


def gather(study, kinds=KINDS, **settings):
    found = gather_cohorts(study.bids, study.output, Selection(), GroupSettings(**settings), kinds)
    return {cohort.kind: cohort for cohort in found}


@pytest.fixture
def scanned(study, write_mri):
    """Give these of the people, and of six more with MCI and no PET, an MRI."""
    ids = [f"sub-{number:02}" for number in range(1, 19)]
    study.table("participants.tsv", participant_id=ids, diagnosis=study.labels + ["MCI"] * 6)

    def scan(numbers, kind="T1w", **record):
        return [write_mri(study.output, f"sub-{n:02}_ses-2_{kind}", volume=n, **record) for n in numbers]

    return scan


def test_each_kind_has_all_who_have_it(study, scanned):
    scanned(range(2, 19))
    scanned([8], status="fail", reasons=["It is noise."])
    scanned(range(1, 13), "T2w")
    study.scan("sub-03_ses-2", status="fail", reasons=["It is empty."])
    found = gather(study)
    assert {kind: len(cohort.people) for kind, cohort in found.items()} == {"pet": 11, "T1w": 16, "T2w": 12}
    assert [c.case for c in found["T1w"].contrasts] == ["AD", "MCI"] and len(found["pet"].contrasts) == 1
    beside = found["pet"].beside("T1w")["hippocampus_L", "volume", "ml"]
    assert beside.fillna(0).tolist() == [0, 2, 4, 5, 6, 7, 0, 9, 10, 11, 12]
    people = participants_table(found["pet"]).frame.set_index("participant_id")
    assert people["included"].all() and people.loc["sub-18", "label"] == "MCI"
    assert "It is empty" in people.loc["sub-03", "reason"] and "noise" in people.loc["sub-08", "T1w_reason"]
    assert people.loc["sub-03", "T2w_scan"] == "sub-03_ses-2_T2w"
    assert [*gather(study, ["T1w", "T2w"])] == ["T1w", "T2w"]


def test_an_mri_from_a_later_visit_is_not_read_beside_the_pet(study, scanned, write_mri):
    scanned(range(4, 13))
    for number, session in ((1, "ses-1"), (2, "ses-3"), (3, "ses-3")):
        write_mri(study.output, f"sub-{number:02}_{session}_T1w", volume=number)
    study.table(
        "sub-03/sub-03_sessions.tsv", session_id=["ses-2", "ses-3"], acq_time=["2020-01-01", "2020-02-01"]
    )
    found = gather(study)
    assert found["pet"].beside("T1w")["hippocampus_L", "volume", "ml"].fillna(0).tolist()[:4] == [1, 0, 3, 4]
    assert "T1w of sub-02 is not combined" in found["pet"].notes[-1]
    assert "sub-02" in found["T1w"].people.index


def test_too_few_of_one_kind_cost_no_other(study, scanned):
    scanned([1, 7])
    assert "T1w scans do not allow" in gather(study)["pet"].warnings[0]
    with pytest.raises(NeurodxError, match="at least 5"):
        gather(study, ["T1w", "T2w"])
    scanned(range(1, 19))
    asked = gather(study, contrast=("AD:CN", "MCI:CN"))
    assert [len(cohort.contrasts) for cohort in asked.values()] == [1, 2]
    with pytest.raises(NeurodxError, match="FTD:CN must name"):
        gather(study, contrast=("AD:CN", "FTD:CN"))
    for person in study.ids:
        study.scan(f"{person}_ses-2", status="fail")
    assert [*gather(study)] == ["T1w"]


def test_a_mix_of_settings_or_a_damaged_table_is_still_refused(study, scanned):
    first, *_ = scanned(range(1, 13))
    first.features.write_text("".join(first.features.read_text().splitlines(True)[:9]))
    with pytest.raises(NeurodxError, match=first.features.name):
        gather(study)
    study.scan("sub-01_ses-2", recipe={"fwhm": 8})
    with pytest.raises(NeurodxError, match="not all processed alike"):
        gather(study)


def test_a_typo_in_one_record_does_not_drop_its_kind_of_scan(study, scanned):
    scanned(range(1, 13))
    record = study.scan("sub-01_ses-2").qc
    record.write_text(record.read_text().replace('"reasons": []', '"reasons": [an infarct]'))
    with pytest.raises(NeurodxError, match=f"{record.name} is not valid JSON"):
        gather(study)


def test_voxel_sizes_and_planes_are_pooled_only_when_asked(study, scanned):
    scanned(range(1, 13))
    scanned([2], pixel_mm=[0.9999, 1.002])
    scanned([1], slice_mm=1.2)
    scanned([7], plane="axial")
    cohort = gather(study)["T1w"]
    assert len(cohort.people) == 10 and len(cohort.protocols) == 12
    assert "(1 × 1 × 1.2 mm, coronal)" in cohort.left_out["sub-01"] and "axial" in cohort.left_out["sub-07"]
    assert len(gather(study, pool_voxel_sizes=True)["T1w"].people) == 12
    scanned([3], slice_mm=1.2)
    with pytest.raises(NeurodxError, match="--pool-voxel-sizes"):
        gather(study, ["T1w"])
