import json
import shutil

import nibabel as nib
import numpy as np

from bidsapp.cli import main
from bidsapp.dataset.outputs.group_outputs import publish
from bidsapp.simulate import write_cohort
from bidsapp.template import bundled


def two_passes(bids, out):
    """The template, and each scan's normalised brain after each pass."""

    def run(level, *flags):
        assert main([str(bids), str(out), level, "--nprocs", "1", *flags]) == 0

    def brains():
        paths = sorted(out.glob("sub-*/**/*desc-affine_pet.nii.gz"))
        return [np.nan_to_num(nib.load(path).get_fdata()[bundled.mask("brain")]) for path in paths]

    quick = ("--feature-set", "none", "--registration", "affine")
    run("participant", *quick)
    first, template = brains(), out / "group/template/study-template.nii.gz"
    run("group", "--analysis", "template")
    content = template.read_bytes()
    run("participant", *quick, "--template", str(template))
    run("group", "--analysis", "template")
    publish(out, [], "the page of a later group run")
    assert template.read_bytes() == content
    return template, [np.corrcoef(*pair)[0, 1] for pair in zip(first, brains(), strict=True)]


def test_two_passes_need_no_table_and_keep_their_template(tmp_path, capfd, caplog):
    write_cohort(tmp_path / "bids", counts={"CN": 2, "AD": 1}, modality="spect")
    for table in list((tmp_path / "bids").rglob("*.tsv")):
        table.unlink()
    template, likeness = two_passes(tmp_path / "bids", tmp_path / "out")
    assert 0.98 < min(likeness) <= max(likeness) < 1
    assert len(json.loads(template.with_name("study-template.json").read_text())["AveragedScans"]) == 3
    assert "a study template (the mean of 3" in (tmp_path / "out/logs/CITATION.md").read_text()
    assert "These are few people" in (tmp_path / "out/template.html").read_text()

    alone = [str(tmp_path / "bids"), str(tmp_path / "out"), "group", "--participant-label", "001"]
    template.unlink()
    assert main([*alone, "--analysis", "template"]) == 65
    assert "needs two people" in capfd.readouterr().err + caplog.text


def test_real_scans_stay_where_the_masks_are(tmp_path, shared_data):
    for number, name in enumerate(("pet/head", "pet/whole-body", "templates/fdg-chinese")):
        folder = tmp_path / f"bids/sub-{number}/pet"
        folder.mkdir(parents=True)
        shutil.copy(shared_data / f"{name}.nii.gz", folder / f"sub-{number}_trc-FDG_pet.nii.gz")
    assert min(two_passes(tmp_path / "bids", tmp_path / "out")[1]) > 0.97
