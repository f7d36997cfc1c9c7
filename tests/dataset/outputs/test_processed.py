import json

import pytest

from bidsapp.dataset.outputs.processed import read_record
from bidsapp.errors import NeurodxError


def edit(files, **changes):
    files.qc.write_text(json.dumps(json.loads(files.qc.read_text()) | changes, sort_keys=True))


@pytest.mark.parametrize(
    "changes",
    [{"recipe": {"fwhm": 10}}, {"tracer": None}, {"status": "FAIL"}, {"reasons": "moved"}, {"reasons": [1]}],
)
def test_an_edited_record_is_named(study, changes):
    edit(study.scan("sub-03_ses-2"), **changes)
    with pytest.raises(NeurodxError, match=r"sub-03_ses-2_qc\.json is damaged"):
        study.gather()


def test_the_verdict_may_be_overruled(study):
    edit(study.scan("sub-03_ses-2"), status="fail", reasons=["an infarct"])
    assert study.gather().left_out == {"sub-03": "sub-03_ses-2 failed (an infarct)"}


def test_a_tool_that_respells_whole_numbers_damages_nothing(study):
    files = study.scan("sub-03_ses-2", measures={"motion_mm": -0.0, "coverage_brain": 1.0, "size": 0.96})
    edit(files, status="warn", measures={"motion_mm": 0, "coverage_brain": 1, "size": 0.96})
    assert read_record(files)["status"] == "warn"
    edit(files, measures={"motion_mm": 0, "coverage_brain": 1, "size": 0})
    with pytest.raises(NeurodxError, match="damaged"):
        read_record(files)


def test_a_newer_format_asks_for_an_update(study):
    edit(files := study.scan("sub-03_ses-2"), format=2)
    with pytest.raises(NeurodxError, match=r"newer format 2.*Update neurodx"):
        read_record(files)


def test_a_record_cut_down_to_its_verdict_is_named(study):
    study.scan("sub-03_ses-2").qc.write_text('{"status": "fail", "reasons": ["an infarct"]}')
    with pytest.raises(NeurodxError, match=r"sub-03_ses-2_qc\.json is damaged"):
        study.gather()
