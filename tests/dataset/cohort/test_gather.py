import json
import pickle
import random
import shutil

import pandas as pd
import pytest

from bidsapp.dataset.cohort.gather import Contrast
from bidsapp.errors import NeurodxError


def test_the_cohort_joins_scans_and_tables(study):
    cohort = pickle.loads(pickle.dumps(study.gather()))
    assert cohort.people.index.tolist() == list(cohort.scans) == study.ids
    assert cohort.people.drop(columns="site").to_dict("list") == {
        "label": study.labels,
        "session": ["ses-2"] * 12,
        "age": [*range(61, 73)],
        "sex": [1, 0] * 6,
    }
    assert cohort.people["site"].isna().all()
    assert cohort.means["signature"].tolist() == [*range(1, 13)]
    assert cohort.means.isna().sum().to_dict() == {"signature": 0, "NA": 12}
    assert cohort.scores.shape == cohort.columns.shape == (12, 0)
    assert cohort.contrasts == (Contrast("AD", "CN"),)
    assert (cohort.left_out, cohort.warnings, cohort.simulated) == ({}, (), False)
    assert (cohort.tracer, cohort.modality, cohort.target, cohort.recipe["fwhm"]) == ("FDG", "pet", "fdg", 10)


def test_a_simulated_cohort_is_known(study):
    (study.bids / "dataset_description.json").write_text(
        json.dumps({"GeneratedBy": [{"Name": "neurodx simulator"}]})
    )
    assert study.gather().simulated


def test_everyone_is_included_or_listed(study):
    ids = [person.removeprefix("sub-") for person in study.ids]
    ids[6] = "7"
    study.table("participants.tsv", participant_id=[*ids, 13, 14, 15], dx=[*study.labels, "FTD", "AD", "AD"])
    study.scan("sub-13_ses-2", recipe={"fwhm": 4})
    (study.bids / "sub-14").mkdir()
    (study.bids / "sub-16").mkdir()
    cohort = study.gather()
    assert cohort.left_out == {
        "sub-07": "it has a scan, but no row with a dx in the tables",
        "sub-13": "its class, FTD, has 1 with a usable scan, and a comparison needs 5",
        "sub-14": "it has no processed scan among those selected",
        "sub-15": "it is in participants.tsv, but has no folder and no scan",
        "sub-16": "it has no processed scan among those selected",
        "sub-7": "it is in participants.tsv, but has no folder and no scan "
        "(ids are text: if it is sub-07, write it so)",
    }
    assert set(cohort.people.index) == set(study.ids) - {"sub-07"}
    assert "sub-15, sub-7" in cohort.warnings[0]
    assert "sub-07" in cohort.warnings[1]


def test_the_error_explains_ids_that_lost_their_zeros(study):
    study.table("participants.tsv", participant_id=range(1, 13), dx=study.labels)
    with pytest.raises(NeurodxError, match=r"CN: 3.*sub-1 is not sub-01"):
        study.gather()


def test_participant_labels_select(study):
    cohort = study.gather({"participant_label": (*study.ids[1:], "99")})
    assert cohort.people.index.tolist() == study.ids[1:]
    assert cohort.left_out == {"sub-99": "it was asked for, but is not in the data set"}


def test_a_table_that_lacks_the_scans_session_is_pointed_out(study):
    study.table("phenotype/a.tsv", participant_id=["01"], session_id=["02"], mmse=[20])
    assert "sub-01 (scan: ses-2; rows: ses-02)" in study.gather().warnings[0]


def test_a_column_on_which_tables_disagree_is_never_used(study):
    study.table("phenotype/a.tsv", participant_id=["01"], total=[20])
    study.table("phenotype/b.tsv", participant_id=["01"], total=[7])
    with pytest.raises(NeurodxError, match=r"total of sub-01 is '20' in phenotype/a.*'7' in phenotype/b"):
        study.gather(scores=("a",))
    cohort = study.gather()
    assert "total" not in cohort.columns
    assert "total of sub-01" in cohort.notes[-1]
    study.table("phenotype/b.tsv", participant_id=["01"], age=[7])
    with pytest.raises(NeurodxError, match="age of sub-01"):
        study.gather()


@pytest.mark.parametrize("kept", [0, 2])
def test_a_damaged_features_table_is_an_error(study, kept):
    path = study.scan("sub-04_ses-2").features
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:kept]))
    with pytest.raises(NeurodxError, match=r"sub-04_ses-2_features\.tsv"):
        study.gather()


def test_the_order_of_rows_changes_nothing(study):
    study.table(
        "phenotype/visits.tsv",
        participant_id=[*study.ids, "98", "99"] * 2,
        session_id=[1] * 14 + [2] * 14,
        diagnosis=["n/a"] * 14 + ["ad", "AD", "Ad"] * 2 + ["cn", "CN"] * 4,
        site=["oslo", "Oslo", "Bergen", "n/a"] * 7,
        mmse=range(28),
    )
    expected = study.gather(scores=("visits",))
    assert set(expected.people["site"].dropna()) == {"Oslo", "Bergen"}
    assert "The site of 3 of 12 is not known: sub-02, sub-06, sub-10." in expected.warnings
    for seed in range(5):
        for path in study.bids.rglob("*.tsv"):
            header, *rows = path.read_text().splitlines(keepends=True)
            path.write_text(header + "".join(random.Random(seed).sample(rows, len(rows))))
        for name, value in vars(study.gather(scores=("visits",))).items():
            other = getattr(expected, name)
            assert value.equals(other) if isinstance(value, pd.DataFrame) else value == other, name


def real(study, folder):
    shutil.copytree(folder, study.bids, dirs_exist_ok=True, copy_function=shutil.copyfile)
    table = pd.read_csv(study.bids / "participants.tsv", sep="\t", index_col=0).sort_index()
    for person in table.index:
        study.scan(person)
    return table


def test_classes_that_only_levels_explain(empty_study, shared_data):
    table = real(empty_study, shared_data / "tables/ds004504")
    cohort = empty_study.gather(scores=("participants",))
    assert [contrast.folder for contrast in cohort.contrasts] == ["A-vs-C", "F-vs-C"]
    assert cohort.people["label"].value_counts().to_dict() == {"A": 36, "C": 29, "F": 23}
    assert cohort.scores.to_dict("list") == {"MMSE": table["MMSE"].tolist()}
    assert any("A is Alzheimer Disease Group" in note for note in cohort.notes)


def test_an_age_given_only_by_wave_is_not_guessed(empty_study, shared_data):
    real(empty_study, shared_data / "tables/ds004856")
    cohort = empty_study.gather(label_column="Sex", contrast=("female:male",))
    assert cohort.people["age"].isna().all()
    assert "AgePETAmy_W1" in cohort.warnings[0]


def test_what_is_not_found_is_named_with_the_tables_that_were_not_read(study):
    (study.bids / "phenotype").mkdir()
    for name in ("participants.xlsx", "phenotype/neuro.xlsx", "phenotype/~$neuro.xlsx"):
        (study.bids / name).touch()
    with pytest.raises(NeurodxError, match=r"save phenotype/neuro\.xlsx as one"):
        study.gather(scores=("neuro",))
    with pytest.raises(NeurodxError, match="there is no class 'HC'"):
        study.gather(contrast=("AD:HC",))
    (study.bids / "participants.tsv").unlink()
    with pytest.raises(NeurodxError, match=r"save participants\.xlsx"):
        study.gather()


def test_months_given_for_years_are_told(study):
    visits = [(person, session, "MCI") for person in study.ids for session in ("ses-2", "ses-3")]
    ids, sessions, diagnoses = zip(*visits[:-1], ("sub-12", "ses-3", "AD"), strict=True)
    study.table("participants.tsv", participant_id=study.ids)
    study.table("phenotype/dx.tsv", participant_id=ids, session_id=sessions, dx=diagnoses, month=[0, 36] * 12)
    with pytest.raises(NeurodxError, match=r"--converted-within 36 \(years\).*3\.0 years of the 36"):
        study.gather(converted_within=36)
