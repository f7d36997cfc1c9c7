import json

import pytest

from bidsapp.dataset.outputs.description import check_folders, describe_output
from bidsapp.errors import NeurodxError


def test_our_own_output_is_accepted_again_and_keeps_the_users_ignore_lines(tmp_path):
    output = tmp_path / "derivatives" / "neurodx"
    describe_output(tmp_path, output)
    first = (output / ".bidsignore").read_text()
    (output / ".bidsignore").write_text("notes.txt\n" + first)
    check_folders(tmp_path, output, tmp_path / "derivatives" / "work")
    describe_output(tmp_path, output)
    assert (output / ".bidsignore").read_text() == "notes.txt\n" + first
    assert json.loads((output / "dataset_description.json").read_text())["DatasetLinks"] == {"raw": "../.."}


@pytest.mark.parametrize("description", ['{"GeneratedBy": [{"Name": "fMRIPrep"}]}', '{"Name": "raw"}', "{"])
def test_another_data_set_is_not_written_over(tmp_path, description):
    (tmp_path / "bids").mkdir()
    (tmp_path / "dataset_description.json").write_text(description)
    with pytest.raises(NeurodxError, match="did not make") as caught:
        check_folders(tmp_path / "bids", tmp_path, None)
    assert caught.value.exit_code == 73


def test_a_link_does_not_hide_that_the_output_is_the_input(tmp_path):
    (tmp_path / "bids").mkdir()
    (tmp_path / "out").symlink_to("bids")
    with pytest.raises(NeurodxError, match="among the raw data"):
        check_folders(tmp_path / "bids", tmp_path / "out", None)
