import json

import pandas as pd
import pytest

from bidsapp.dataset.people import values
from bidsapp.dataset.people.phenotypes import AGE_COLUMNS, read_phenotypes
from bidsapp.errors import NeurodxError

SESSIONS = "sub-1/sub-1_sessions.tsv"


def read(folder, tables):
    for name, text in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text.replace(" ", "\t").replace("|", "\n"))
    return read_phenotypes(folder, ["sub-1"])


def at(phenotypes, key, *sessions):
    return [getattr(phenotypes.cell(key, "sub-1", session), "text", None) for session in sessions]


def test_the_visits_row_comes_before_the_persons(tmp_path):
    tables = {
        "participants.tsv": "participant_id dx age site|1 AD 70 Oslo",
        SESSIONS: "session_id dx age|ses-1 MCI 70|ses-2 n/a n/a|ses-3 AD n/a",
        "phenotype/tests.tsv": "participant_id VISCODE mmse|1 3 19|1 1 27",
    }
    phenotypes = read(tmp_path, tables)
    sessions = ("ses-1", "ses-2", "ses-3", None)
    assert at(phenotypes, "dx", *sessions) == ["MCI", None, "AD", None]
    assert at(phenotypes, "mmse", *sessions) == ["27", None, "19", None]
    assert at(phenotypes, "age", *sessions) == ["70"] * 4
    assert at(phenotypes, "site", *sessions) == ["Oslo"] * 4


def test_a_scan_without_a_session_goes_with_the_only_visit(tmp_path):
    assert at(
        read(tmp_path, {"phenotype/a.tsv": "participant_id session_id mmse|1 bl 27"}), "mmse", None
    ) == ["27"]


def test_two_tables_must_agree(tmp_path):
    tables = {
        "participants.tsv": "participant_id a b c|1 27 AD 1",
        "phenotype/x.tsv": "participant_id A b c|1 27,0 ad 2",
    }
    phenotypes = read(tmp_path, tables)
    assert at(phenotypes, "a", None) + at(phenotypes, "b", None) == ["27", "AD"]
    with pytest.raises(
        NeurodxError, match=r"c of sub-1 is '1' in participants.tsv, line 2, but '2' in phenotype/x"
    ):
        at(phenotypes, "c", None)


def test_sex_comes_from_any_visit_through_an_inherited_sidecar(tmp_path):
    (tmp_path / "sessions.json").write_text(json.dumps({"sex": {"Levels": {"2": "female"}}}))
    assert read(tmp_path, {SESSIONS: "session_id sex|1 n/a|2 2"}).sex("sub-1") == 0
    with pytest.raises(NeurodxError, match="sex of sub-1 is 'M'"):
        read(tmp_path, {"participants.tsv": "participant_id sex|1 M"}).sex("sub-1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("session_id a|ses-1 2|1 3", "more than one row for sub-1 ses-1"),
        ("participant_id session_id|2 1", "the row is of sub-2"),
        ("session_id a|n/a 2", "no session_id"),
    ],
)
def test_a_faulty_sessions_table_is_an_error(tmp_path, text, cause):
    with pytest.raises(NeurodxError, match=cause):
        read(tmp_path, {SESSIONS: text})


def test_an_unfetched_table_is_an_error_and_a_hidden_file_is_none(tmp_path):
    assert read(tmp_path, {"phenotype/._a.tsv": "junk"}).tables == ()
    (tmp_path / "participants.tsv").symlink_to("annex/absent")
    with pytest.raises(NeurodxError, match=r"participants\.tsv cannot be read"):
        read(tmp_path, {})


@pytest.mark.parametrize("name", ["ds002898", "ds003382", "ds004054", "ds004392", "ds004504", "ds004856"])
def test_real_tables_read_as_pandas_reads_them(name, shared_data):
    paths = sorted((shared_data / "tables" / name).rglob("*.tsv"))
    expected = pd.concat([pd.read_csv(path, sep="\t", index_col=0) for path in paths], axis=1)
    expected.columns = expected.columns.str.strip().str.lower()
    if name == "ds004856":  # The sidecar explains this code as "Unknown".
        expected["race"] = expected["race"].mask(expected["race"] == 7)
    phenotypes = read_phenotypes(shared_data / "tables" / name, [])
    visits = dict.fromkeys(expected.index)
    assert set(phenotypes.rows) == set(visits)
    for key in expected.select_dtypes("number"):
        assert values.numbers(phenotypes.cells(key, visits)) == pytest.approx(
            expected[key].dropna().to_dict()
        )
    male = expected["sex" if "sex" in expected else "gender"].isin(["M", "m", 1])
    assert [phenotypes.sex(person) for person in visits] == male.tolist()
    ages = expected["age"].replace("89+", "89").astype(float).dropna().to_dict() if "age" in expected else {}
    assert values.ages(phenotypes.first_of(AGE_COLUMNS, visits)) == pytest.approx(ages)
