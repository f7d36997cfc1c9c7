import pytest

from bidsapp.dataset.people.phenotypes import read_phenotypes
from bidsapp.dataset.people.visits import earliest_session
from bidsapp.errors import NeurodxError


def earliest(folder, names, column="note", cells=None):
    (folder / "sub-1").mkdir(exist_ok=True)
    rows = [f"ses-{name}\t{cell}\n" for name, cell in zip(names, cells or names, strict=True)]
    (folder / "sub-1/sub-1_sessions.tsv").write_text(f"session_id\t{column}\n" + "".join(rows))
    return earliest_session(read_phenotypes(folder, ["sub-1"]), "sub-1", [f"ses-{name}" for name in names])


@pytest.mark.parametrize(
    "names",
    [
        ("2", "10"),
        ("wave2", "wave10"),
        ("bl", "m06", "m12"),
        ("sc", "bl", "m06"),
        ("screening", "baseline", "followup"),
        ("M000", "M012"),
        ("m06", "y1"),
        ("18m", "2y"),
        ("pre", "post"),
        ("test", "retest"),
        ("A", "B"),
        ("1", "1b", "2"),
        ("20191231", "20200101"),
    ],
)
def test_names_tell_the_order(tmp_path, names):
    assert earliest(tmp_path, names) == earliest(tmp_path, names[::-1]) == (f"ses-{names[0]}", "their names")


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("acq_time", ("2020-03-01T09:00:00", "2019-12-31"), ("ses-2", "acq_time")),
        ("acq_time", ("2020-03-01T09:00:00Z", "2020-03-01T10:00:00+02:00"), ("ses-2", "acq_time")),
        ("acq_time", ("n/a", "2019-12-31"), ("ses-1", "their names")),
        ("days_from_baseline", ("0", "-4"), ("ses-2", "days_from_baseline")),
        ("Age", ("72", "70.5"), ("ses-2", "Age")),
        ("age", ("89+", "89+"), ("ses-1", "their names")),
    ],
)
def test_dates_and_ages_come_before_names(tmp_path, column, cells, expected):
    assert earliest(tmp_path, ("1", "2"), column, cells) == expected


def test_an_unknown_order_is_not_guessed(tmp_path):
    with pytest.raises(NeurodxError, match=r"ses-end, ses-start.*acq_time.*--session-label"):
        earliest(tmp_path, ("start", "end"))
    with pytest.raises(NeurodxError, match=r"sessions\.tsv, line 2.*not a date"):
        earliest(tmp_path, ("1", "2"), "acq_time", ("01/02/2020", "02/01/2020"))
