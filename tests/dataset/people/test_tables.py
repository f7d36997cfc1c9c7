import json

import pytest

from bidsapp.dataset.people.tables import read_table
from bidsapp.errors import NeurodxError

CLEAN = "participant_id\tdiagnosis\tage\nsub-007\tAD\t71.5\nsub-010\tCN\t68\n"
EXPECTED = {"sub-007": {"diagnosis": "AD", "age": "71.5"}, "sub-010": {"diagnosis": "CN", "age": "68"}}


def read(folder, content):
    path = folder / "participants.tsv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\t", " \t").replace("\n", "\u00a0\n"),
        CLEAN.replace("\n", "\t\t\n"),
        CLEAN.replace("\n", "\n\n\t\t\n"),
        CLEAN.rstrip(),
        CLEAN.replace("participant_id\tdiagnosis\tage", "Participant ID\tDiagnosis\tAGE"),
        CLEAN.replace("\t", ";"),
        CLEAN.replace("\t", ","),
        "Memory clinic, 2019\t\t\n\n" + CLEAN,
        CLEAN.replace("sub-", ""),
        CLEAN.replace("AD", '"AD\u200b"'),
        CLEAN.replace("sub-010", "participant_id\tdiagnosis\tage\nsub-010"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert {row.participant: row.cells for row in read(tmp_path, text).rows} == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("AD", "démence").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8 header"),
        ("", "it is empty"),
        (CLEAN.replace("\t", " "), "tab-separated"),
        (CLEAN.replace("participant_id", "name"), "participant_id column"),
        (CLEAN.replace("\tCN", ""), "line 3: the row has 2 cells and the header 3"),
        (CLEAN.replace("71.5", "71\t5"), "line 2: the row has 4 cells"),
        (CLEAN.replace("sub-010", ""), "line 3: the row has no participant_id"),
        (CLEAN.replace("sub-010", "007"), r"more than one row for sub-007 \(lines 2, 3\)"),
        (CLEAN.replace("age", "Diagnosis"), "more than one column named diagnosis"),
        (CLEAN.replace("AD", '"').replace("CN", '"'), "line 2: a quotation mark"),
        (CLEAN.replace("71.5", '"71.5'), "line 2: a quotation mark"),
    ],
)
def test_an_unreadable_table_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(NeurodxError, match=rf"participants\.tsv.*{cause}"):
        read(tmp_path, content)


def test_lines_are_counted_as_an_editor_counts_them(tmp_path):
    table = read(tmp_path, 'title\nparticipant_id\tnote\n01\t"two\nlines"\n\n02\tsaid "fine"\n')
    assert [(row.line, row.cells["note"]) for row in table.rows] == [(3, "two\nlines"), (6, 'said "fine"')]


def test_ids_are_text(tmp_path):
    table = read(tmp_path, "participant_id\n7\n007\n1e3\nNA\n")
    assert [row.participant for row in table.rows] == ["sub-7", "sub-007", "sub-1e3", "sub-NA"]


def test_levels_are_found_in_any_case_and_either_form(tmp_path):
    sidecar = {"Diagnosis": {"Levels": {"ad": "Alzheimer", "CN": {"Description": "Healthy"}}}}
    (tmp_path / "participants.json").write_text("\ufeff" + json.dumps(sidecar), encoding="utf-8")
    assert [row.cell("diagnosis").meaning for row in read(tmp_path, CLEAN).rows] == ["Alzheimer", "Healthy"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{,}", "not valid JSON"), ("[]", "JSON object"), ('{"age": {"Levels": [1]}}', "Levels of age")],
)
def test_a_broken_sidecar_is_an_error(tmp_path, text, cause):
    (tmp_path / "participants.json").write_text(text)
    with pytest.raises(NeurodxError, match=cause):
        read(tmp_path, CLEAN)
