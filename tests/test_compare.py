"""Covers dataset/differences too."""

import json

import nibabel as nib
import numpy as np
import pytest

from bidsapp.compare import main

IMAGE = np.random.default_rng(0).random((30, 30, 30))


def write(folder, image=IMAGE, origin=0, mean=1.0, jumps=0, status="pass", numpy="2.0", shift=5.0, seed=9000):
    folder.mkdir()
    (folder / "dataset_description.json").write_text("{}")
    nib.Nifti1Image(image, nib.affines.from_matvec(np.eye(3), [origin, 0, 0])).to_filename(
        folder / "x.nii.gz"
    )
    rows = ["region\tfeature_set\tfeature\tvalue", f"pons\tmeans\tmean\t{mean}"]
    rows += [f"pons\tibsi\tf{n}\t{2e-6 if n < jumps else 1e-6}" for n in range(20)]
    (folder / "features.tsv").write_text("\n".join(rows) + "\n")
    record = {"status": status, "libraries": {"numpy": numpy}, "recipe": {"seed": seed}}
    (folder / "qc.json").write_text(json.dumps(record))
    (folder / "xfm.txt").write_text(f"Parameters: 1 0 {shift}\n")
    (folder / "page.html").write_text(numpy)
    return str(folder)


def with_voxels(count, value):
    image = IMAGE.copy()
    image.flat[:count] = value
    return image


def test_another_machines_rounding_is_equivalent_unless_none_is_allowed(tmp_path, capsys):
    image = with_voxels(2, np.nan) * (1 + 3e-5)
    a, b = (
        write(tmp_path / "a"),
        write(tmp_path / "b", image, mean=1.00001, jumps=2, numpy="2.1", shift=5.0001),
    )
    assert main([a, a, "--tolerance", "0"]) == main([a, b]) == 0
    assert "agree. Files: 1 identical, 5 equivalent, 0 different" in capsys.readouterr().out
    assert main([a, b, "--tolerance", "0"]) == 1
    assert "2 equivalent, 3 different" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image": with_voxels(1, 2)}, "x.nii.gz: 1 voxels differ"),
        ({"image": with_voxels(900, np.nan)}, "x.nii.gz: 900 voxels have a value in only one"),
        ({"origin": 1}, "x.nii.gz: the grids differ"),
        ({"mean": 1.01}, "features.tsv: line 2 (pons means mean), value: 1.0 against 1.01"),
        ({"mean": "n/a"}, "1.0 against n/a"),
        ({"jumps": 1}, "(pons ibsi f0)"),
        ({"jumps": 3, "image": IMAGE * (1 + 1e-6)}, "1e-06 against 2e-06, and 2 more"),
        ({"status": "fail"}, "qc.json: status: pass against fail"),
        ({"seed": 9001}, "qc.json: recipe.seed: 9000 against 9001"),
        ({"shift": 5.1}, "xfm.txt: [3]: 5.0 against 5.1"),
    ],
)
def test_a_difference_is_named(tmp_path, capsys, change, words):
    assert main([write(tmp_path / "a"), write(tmp_path / "b", **change)]) == 1
    named, verdict = capsys.readouterr().out.splitlines()
    assert words in named and "differ" in verdict


def test_missing_and_damaged_files_and_wrong_folders(tmp_path, capsys):
    a, b = write(tmp_path / "a"), write(tmp_path / "b")
    (tmp_path / "a/page.html").unlink()
    for name in ("x.nii.gz", "qc.json", "features.tsv"):
        (tmp_path / "b" / name).write_bytes((tmp_path / "b" / name).read_bytes()[:-40])
    assert main([a, b]) == 1
    out = capsys.readouterr().out
    assert f"page.html: only in {b}" in out and "4 different" in out
    assert main([a, str(tmp_path)]) == 66 and main([a, b, "--tolerance", "nan"]) == 64


def test_models_of_earlier_runs_are_no_difference(tmp_path):
    for name in "ab":
        write(tmp_path / name)
    (tmp_path / "a/group/earlier-models").mkdir(parents=True)
    (tmp_path / "a/group/earlier-models/model.json").touch()
    assert main([str(tmp_path / "a"), str(tmp_path / "b")]) == 0
