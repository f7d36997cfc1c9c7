import math

import numpy as np
import pytest

from bidsapp.dataset.people import values
from bidsapp.dataset.people.tables import Column, Row, Table, read_table
from bidsapp.errors import NeurodxError


def cells(*texts, levels=None, **sidecar):
    table = Table("t.tsv", {"x": Column("X", sidecar, levels or {})})
    return {
        str(i): Row(table, i + 2, f"sub-{i}", None, {"x": text}).cell("x") for i, text in enumerate(texts)
    }


def test_missing_values():
    assert all(map(values.is_missing, cells("", "n/a", "NA", "N/A", "NaN", "#N/A", ".").values()))
    levels = {"-9": "Not done", "99": "Missing (refused)", "na": "Not affected", "1": "Missing two words"}
    found = [values.is_missing(cell) for cell in cells("-9.0", "99", "NA", "1", "0", levels=levels).values()]
    assert found == [True, True, False, False, False]


@pytest.mark.parametrize("mark", ".,")
def test_numbers_survive_either_decimal_mark(mark):
    expected = np.random.default_rng(0).normal(0, 50, 200).round(3).tolist()
    assert list(values.numbers(cells(*(str(x).replace(".", mark) for x in expected))).values()) == expected


@pytest.mark.parametrize(
    "text", ["refused", "<5", "27/30", "inf", "1_000", "1.234,5", "50%", "1e999", "3-Mar"]
)
def test_stray_text_names_its_line(text):
    with pytest.raises(NeurodxError, match=r"t\.tsv, line 3: X is .* not a number"):
        values.numbers(cells("27", text, "30"))


@pytest.mark.parametrize("texts", [("987", "1,234"), ("98.5", "1,234"), ("98,5", "1.234")])
def test_what_may_be_thousands_is_not_guessed(texts):
    with pytest.raises(NeurodxError, match=r"line 3.*decimal or thousands"):
        values.numbers(cells(*texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\t1.204\t71.5", 1.204),
        ("1\t1,204\t71,5", 1.204),
        ("1;1,204;71", 1.204),
        ("1\t1.204\t71,5", None),
        ("1;1.204;71", None),
        ("1\t1.204\t71,5\n2\t45\t68.5", None),
    ],
)
def test_the_rest_of_the_table_shows_the_decimal_mark(tmp_path, text, expected):
    header = "participant_id;x;age\n" if ";" in text else "participant_id\tx\tage\n"
    (tmp_path / "t.tsv").write_text(header + text)
    column = {"1": read_table(tmp_path / "t.tsv", tmp_path).rows[0].cell("x")}
    if expected is None:
        with pytest.raises(NeurodxError, match="decimal or thousands"):
            values.numbers(column)
    else:
        assert values.numbers(column) == {"1": expected}


@pytest.mark.parametrize("code", ["-1", "-4", "-999", "88", "99", "999"])
def test_an_unexplained_code_is_not_a_score(code):
    with pytest.raises(NeurodxError, match=r"line 4.*code for a missing value"):
        values.numbers(cells("12", "30", code))


@pytest.mark.parametrize(
    "texts", [("-1", "0.4", "-2.5"), ("99", "85", "120"), ("99", "25", "60"), ("97", "99")]
)
def test_real_values_that_resemble_codes_are_kept(texts):
    assert list(values.numbers(cells(*texts)).values()) == [float(text) for text in texts]


def test_the_sidecars_range_decides():
    assert values.numbers(cells("-1", "3", "99", Minimum=-5, Maximum=100)) == {"0": -1, "1": 3, "2": 99}
    with pytest.raises(NeurodxError, match=r"line 3.*outside"):
        values.numbers(cells("28", "31", Maximum=30))


def test_ages():
    assert list(values.ages(cells("89+", ">89", "71,5", "099Y")).values()) == [89, 89, 71.5, 99]
    assert values.ages(cells("840", Units="months")) == {"0": 70}
    for text in ("840", "1948", "0", "70-75"):
        with pytest.raises(NeurodxError, match="line 2"):
            values.ages(cells(text))


def test_sex():
    assert [values.sex(cell) for cell in cells("F", "w", "female", "M", "MALE").values()] == [0, 0, 0, 1, 1]
    coded = cells("1", "2.0", "m", levels={"1": "Female", "2": "male participant", "m": "Masculino"})
    assert [values.sex(cell) for cell in coded.values()] == [0, 1, 1]
    assert math.isnan(values.sex(cells("other")["0"]))
    with pytest.raises(NeurodxError, match=r"line 2.*Levels"):
        values.sex(cells("1")["0"])


def test_spellings_are_one_category():
    assert list(values.spellings(cells("ad", "AD", "Ad", "1.0", "1")).values()) == [
        "AD",
        "AD",
        "AD",
        "1",
        "1",
    ]


def test_a_code_that_levels_explain_in_other_words_is_no_score():
    with pytest.raises(NeurodxError, match="'95', which looks like a code"):
        values.numbers(cells("28", "21", "95", levels={"95": "Physical problem"}))
    change = cells("-1", "0", "1", levels={"-1": "worse", "0": "same", "1": "better"})
    assert list(values.numbers(change).values()) == [-1, 0, 1]
