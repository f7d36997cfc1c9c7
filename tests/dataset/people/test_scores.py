import numpy as np
import pytest

from bidsapp.errors import NeurodxError

MMSE = [20, 29, 22, 23, 24, 25, 26, 27, 28, 21, 30, 30]


def cognition(study, sidecar=None, **columns):
    study.table("phenotype/cognition.tsv", sidecar, participant_id=study.ids, **columns)
    return study


@pytest.mark.parametrize("name", ["mmse", "Cognition", "cognition.tsv", "phenotype/cognition.tsv"])
def test_scores_are_named_by_column_or_table(study, name):
    cohort = cognition(study, MMSE=MMSE, rater="ab" * 6, diagnosis=study.labels).gather(scores=(name, "MMSE"))
    assert cohort.scores.to_dict("list") == {"MMSE": MMSE}
    assert cohort.columns.to_dict("list") == {"rater": list("ab" * 6)}
    assert any("not taken as scores: rater, diagnosis" in note for note in cohort.notes) == (name != "mmse")
    assert cohort.warnings == ()


def test_the_sessions_tables_are_one_table(study):
    for person, score in zip(study.ids, MMSE, strict=True):
        study.table(f"{person}/{person}_sessions.tsv", session_id=["ses-1", "ses-2"], mmse=[30, score])
    assert study.gather(scores=("sessions", "age")).scores.to_dict("list") == {
        "mmse": MMSE,
        "age": [*range(61, 73)],
    }


def test_missing_scores_are_counted(study):
    cognition(study, {"mmse": {"Levels": {"-4": "not done"}}}, mmse=["NA", "", -4, "27,5", *MMSE[4:]])
    cohort = study.gather(scores=("mmse",))
    np.testing.assert_array_equal(cohort.scores["mmse"], [np.nan] * 3 + [27.5, *MMSE[4:]])
    assert "Of 12 people, scores are missing: mmse for 3." in cohort.notes


def test_a_rare_negative_score_is_pointed_out(study):
    cohort = cognition(study, mmse=[-7, *MMSE[1:]]).gather(scores=("mmse",))
    assert any("negative: mmse (sub-01)" in note for note in cohort.notes)


@pytest.mark.parametrize("name", ["mmse", "cognition"])
def test_stray_text_is_an_error_where_the_column_is_used(study, name):
    cognition(study, mmse=[*MMSE[:-1], "3O"], moca=MMSE)
    with pytest.raises(NeurodxError, match=r"phenotype/cognition\.tsv, line 13: mmse is '3O'"):
        study.gather(scores=(name,))
    assert study.gather().columns["mmse"].iloc[-1] == "3O"


@pytest.mark.parametrize(
    ("name", "scores", "description"),
    [
        ("CDR_SB", MMSE, ""),
        ("CDGLOBAL", MMSE, ""),
        ("stage", MMSE, "Clinical Dementia Rating, sum of boxes"),
        ("code", [2] * 6 + [1] * 6, ""),
    ],
)
def test_a_score_that_defines_the_diagnosis_is_flagged_first(study, name, scores, description):
    cohort = cognition(study, {name: {"Description": description}}, **{name: scores}).gather(
        scores=("cognition",)
    )
    assert cohort.warnings[0].startswith(f"The score {name} ")
    assert "repeating the diagnosis" in cohort.warnings[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Diagnosis", "is the label column"),
        ("mms", "tables are: participants, cognition.*mmse"),
        ("empty", "nobody has a value"),
        ("participants", "none of its columns"),
    ],
)
def test_what_is_no_score_is_refused(study, name, cause):
    with pytest.raises(NeurodxError, match=cause):
        cognition(study, mmse=MMSE, empty=["n/a"] * 12).gather(scores=(name,))


def test_sets_of_scores_join_columns_and_tables(study):
    cognition(study, MMSE=MMSE, **{"fluency, animals": MMSE[::-1]})
    cohort = study.gather(
        scores=("cognition", "age"), score_sets=("cognition", "AGE, mmse", "fluency, animals")
    )
    assert cohort.score_sets == (("MMSE", "fluency, animals"), ("MMSE", "age"), ("fluency, animals",))
    with pytest.raises(NeurodxError, match="'age' is not among --scores, which are: MMSE"):
        study.gather(scores=("mmse",), score_sets=("mmse,age",))
