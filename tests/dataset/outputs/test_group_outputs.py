import json

import pandas as pd
import pytest

from bidsapp.dataset.files import sealed, write_json
from bidsapp.dataset.outputs.group_outputs import GroupFolder, publish
from bidsapp.errors import NeurodxError


def stage(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(root.name)
    return root


def test_a_rerun_removes_its_own_files_and_no_others(tmp_path):
    out = tmp_path / "out"
    publish(out, [stage(tmp_path / "first", "summary.tsv", "A-vs-B/x/old.tsv", "C-vs-B/x/old.tsv")], "one")
    stage(out / "group", "A-vs-B/my notes.txt")
    publish(out, [stage(tmp_path / "second", "summary.tsv"), tmp_path / "skipped"], "two")
    left = sorted(path.relative_to(out / "group").as_posix() for path in (out / "group").rglob("*"))
    assert left == ["A-vs-B", "A-vs-B/my notes.txt", "files.json", "summary.tsv"]
    assert ((out / "group/summary.tsv").read_text(), (out / "group.html").read_text()) == ("second", "two")


def test_an_edited_list_removes_nothing_outside_the_folder(tmp_path):
    stage(tmp_path, "keep.txt", "group/files.json")
    listing = {"Files": ["../keep.txt", str(tmp_path / "keep.txt")]}
    write_json(tmp_path / "group/files.json", listing | {"sha256": "of another list"})
    with pytest.raises(NeurodxError, match=r"files\.json has changed"):
        publish(tmp_path, [], "")
    write_json(tmp_path / "group/files.json", sealed(listing))
    publish(tmp_path, [], "")
    assert (tmp_path / "keep.txt").exists()


def test_text_never_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"label": ["=1+1", "@x", "-2+3", "-1", "MCI+", None], "=value": -1.5})
    GroupFolder(tmp_path, {}).table("t", frame, "Test.", {"label": "Class.", "=value": "Number."})
    header, *lines = (line.split("\t") for line in (tmp_path / "t.tsv").read_text().splitlines())
    assert [line[0] for line in lines] == ["'=1+1", "'@x", "'-2+3", "-1", "MCI+", "n/a"]
    assert lines[0][1] == "-1.5"
    assert header == ["label", "'=value"] == list(json.loads((tmp_path / "t.json").read_text()))[-2:]


def test_no_run_loses_a_saved_model(tmp_path):
    out, files = tmp_path / "out", ("A-vs-B/model/model.json", "A-vs-B/model/regions/own.nii")

    def earlier():
        return sorted(path.read_text() for path in out.glob("group/earlier-models/A-vs-B_*/regions/own.nii"))

    first, second = (stage(tmp_path / name, *files) for name in ("first", "second"))
    stage(out / "group", "mine/model/model.json")
    for staged, expected in (
        ([first], []),
        ([first], []),
        ([second], ["first"]),
        ([first], ["first", "second"]),
    ):
        publish(out, staged, "")
        assert earlier() == expected
        assert (out / "group" / files[1]).read_text() == staged[0].name
    publish(out, [], "")
    assert earlier() == ["first", "second"] and not (out / "group/A-vs-B").exists()
    assert (out / "group/mine/model/model.json").exists()
