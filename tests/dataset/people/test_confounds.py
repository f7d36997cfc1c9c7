import csv

import numpy as np
import pandas as pd
import pytest

from bidsapp.errors import NeurodxError


def test_quantities_categories_and_the_usual_names(study):
    columns = {"Education": ["12,5", "n/a", *range(8, 18)], "scanner": [1, 2, 3] * 4, "Centre": [7, 9] * 6}
    levels = {"scanner": {"Levels": {"1": "GE", "2": "Philips", "3": "Siemens"}}}
    study.table("phenotype/more.tsv", levels, participant_id=study.ids, hand=["L", "r ", "R"] * 4, **columns)
    found = study.gather(confounds=("education", "SCANNER", "centre", "gender", "hand", "sex")).confounds
    assert list(found.select_dtypes(float)) == ["Education", "sex"]
    assert found.nunique().to_dict() == {"Education": 11, "hand": 2, "scanner": 3, "sex": 2, "site": 2}
    np.testing.assert_array_equal(found["Education"][:3], [12.5, np.nan, 8])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Diagnosis", "is the label column"),
        ("agee", "names no column. The columns are: age, sex"),
        ("site", "is missing, or the same"),
        ("school", r"more.tsv, line 2: school is '>20'"),
        ("remark", "12 categories among 12 people"),
    ],
)
def test_what_cannot_be_a_confound_is_refused(study, name, message):
    study.table(
        "phenotype/more.tsv", participant_id=study.ids, school=[">20", *range(11)], remark="abcdefghijkl"
    )
    with pytest.raises(NeurodxError, match=message):
        study.gather(confounds=(name,))


SAVED = {
    "plain": {},
    "windows": {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
    "european": {"sep": ";", "decimal": ","},
    "quoted": {"sep": ",", "quoting": csv.QUOTE_ALL},
    "R": {"na_rep": "NA", "quoting": csv.QUOTE_NONNUMERIC},
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("dataset", "scores", "confounds"),
    [
        ("ds004504", ["MMSE"], ["Age"]),
        ("ds004392", ["moca_total", "tmt_b", "jlo", "memory"], ["years_of_education"]),
        ("ds004856", ["MMSE_W1", "MMSE_W3"], ["BMI_W1", "EduYrsEstCap"]),
        ("ds003382", ["cesd_r"], ["education_years", "dose"]),
        ("ds004054", ["fdg"], ["body_weight"]),
    ],
)
def test_real_tables_as_people_save_them_give_what_pandas_reads(
    empty_study, shared_data, dataset, scores, confounds, saved
):
    source, frames = shared_data / "tables" / dataset, []
    for path in source.glob("**/*.tsv"):
        frame = pd.read_csv(path, sep="\t", index_col="participant_id").head(40)
        frames.append(frame)
        copy = empty_study.bids / path.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        frame[::-1].to_csv(copy, **{"sep": "\t"} | SAVED[saved])
        copy.with_suffix(".json").write_bytes(path.with_suffix(".json").read_bytes())
    expected = pd.concat(frames, axis=1).sort_index()
    empty_study.table(
        "phenotype/arm.tsv", participant_id=expected.index, arm=np.resize(["AD", "CN"], len(expected))
    )
    for person in expected.index:
        empty_study.scan(person)
    cohort = empty_study.gather(label_column="arm", scores=tuple(scores), confounds=tuple(confounds))
    np.testing.assert_allclose(cohort.scores, expected[scores])
    for name in confounds:
        np.testing.assert_allclose(cohort.confounds["age" if name == "Age" else name], expected[name])
