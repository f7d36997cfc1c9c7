import pytest

from bidsapp.errors import NeurodxError


def labelled(study, sidecar=None, **columns):
    study.table("participants.tsv", sidecar, participant_id=study.ids, **columns)
    return study


@pytest.mark.parametrize("column", ["Diagnosis", "GROUP", "dx"])
def test_the_usual_columns_and_spellings(study, column):
    cohort = labelled(study, **{column: ["AD ", "ad", "AD"] * 2 + ["cn", "CN"] * 3}).gather()
    assert (cohort.label_column, cohort.people["label"].tolist()) == (column, study.labels)


def test_another_column_must_be_named(study):
    labelled(study, Status=study.labels, mmse=range(12))
    for settings in ({}, {"label_column": "state"}):
        with pytest.raises(NeurodxError, match=r"Status, mmse.*--label-column"):
            study.gather(**settings)
    assert study.gather(label_column="status").label_column == "Status"


def test_two_usual_columns_must_agree(study):
    assert labelled(study, dx=study.labels, diagnosis=study.labels).gather().label_column == "diagnosis"
    with pytest.raises(NeurodxError, match=r"diagnosis, group differ.*--label-column"):
        labelled(study, group=["train", "test"] * 6, diagnosis=study.labels).gather()


def test_no_table_is_an_error(study):
    (study.bids / "participants.tsv").unlink()
    with pytest.raises(NeurodxError, match=r"no participants\.tsv"):
        study.gather()


@pytest.mark.parametrize("name", ["NA", "None"])
def test_a_class_that_looks_missing_is_not_lost_silently(study, name):
    labels = ["AD"] * 6 + [name] * 6
    with pytest.raises(NeurodxError, match=f"'{name}' for 6 of the people.*--contrast"):
        labelled(study, dx=labels).gather()
    assert study.gather(contrast=(f"ad:{name.lower()}",)).people["label"].tolist() == labels
    assert (
        labelled(study, {"dx": {"Levels": {name: "Healthy"}}}, dx=labels).gather().contrasts[0].control
        == name
    )


def test_people_without_a_label_are_listed(study):
    cohort = labelled(study, dx=["n/a", *study.labels[1:-1], "NA"]).gather()
    assert list(cohort.left_out) == ["sub-01", "sub-12"]
    assert "missing" in cohort.left_out["sub-01"]
    assert "'NA'" in cohort.left_out["sub-12"]


def test_the_diagnosis_and_age_are_those_of_the_scans_visit(study):
    study.table(
        "sub-01/sub-01_sessions.tsv", session_id=["ses-2", "ses-3"], diagnosis=["CN", "AD"], age=[55, 61]
    )
    study.table("sub-07/sub-07_sessions.tsv", session_id=["ses-3"], diagnosis=["AD"])
    cohort = study.gather()
    assert cohort.people.loc["sub-01", ["label", "age"]].tolist() == ["CN", 55]
    assert any("differs" in warning and "sub-01" in warning for warning in cohort.warnings)
    assert cohort.left_out == {
        "sub-07": "it has a diagnosis for ses-3, but none for the scan's session, ses-2"
    }


def test_one_code_may_not_mean_two_things(study):
    labelled(study, {"dx": {"Levels": {"1": "AD", "0": "control"}}}, dx=[1] * 6 + [0] * 6)
    study.table("sub-07/sub-07_sessions.tsv", {"dx": {"Levels": {"1": "control"}}}, session_id=[2], dx=[1])
    with pytest.raises(NeurodxError, match="means 'control' there but 'AD'"):
        study.gather()


def test_markup_stays_text(study):
    labels = ["=1+1"] * 6 + ["<b>../x"] * 6
    cohort = labelled(study, **{"<i>dx": labels}).gather(label_column="<i>dx", contrast=("=1+1:<b>../x",))
    assert (cohort.label_column, cohort.people["label"].tolist()) == ("<i>dx", labels)
    assert not set(cohort.contrasts[0].folder) & set("=<>/")
