import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from bidsapp.demo import main
from bidsapp.simulate import write_cohort
from bidsapp.simulate.brain import activity
from bidsapp.simulate.people import draw_people
from bidsapp.template import bundled


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_seed_gives_the_same_files_on_any_number_of_processes(tmp_path):
    for name, seed, nprocs in (("a", 3, 1), ("b", 3, 2), ("c", 4, 1)):
        write_cohort(tmp_path / name, counts={"CN": 1, "pMCI": 1}, modality="spect", seed=seed, nprocs=nprocs)
    assert files(tmp_path / "a") == files(tmp_path / "b") != files(tmp_path / "c")


def test_classes_overlap_and_scores_add_to_severity():
    people = draw_people({"CN": 400, "sMCI": 200, "pMCI": 200}, seed=0)
    ill = [person.course != "CN" for person in people]
    table = pd.DataFrame([{"severity": person.severity} | person.scores_at(0) for person in people])
    alone = roc_auc_score(ill, table.severity)
    assert 0.7 < alone < 0.92
    assert roc_auc_score(ill, LogisticRegression().fit(table, ill).decision_function(table)) > alone + 0.02
    assert {(p.course, p.diagnosis_at(36)) for p in people} == {("CN", "CN"), ("sMCI", "MCI"), ("pMCI", "AD")}


def test_disease_lowers_the_signature_region_and_spares_the_pons():
    well, ill = (activity((0, 1), "pet", severity).data for severity in (0, 1))
    signature, pons = (
        ill[mask].mean() / well[mask].mean() for mask in map(bundled.mask, ("signature", "pons"))
    )
    assert 0.8 < signature < 0.92
    assert pons == pytest.approx(1, abs=0.02)
    assert np.corrcoef(well[well > 0.3], activity((0, 2), "pet").data[well > 0.3])[0, 1] < 0.95


def test_the_demo_keeps_its_own_cohort_and_never_overwrites_another(tmp_path, capsys):
    command = [
        str(tmp_path),
        "--simulate-only",
        "--modality",
        "spect",
        "--mri",
        "T2w",
        "--nprocs",
        "1",
        "--people",
    ]
    assert main([*command, "CN=1"]) == 0
    before = files(tmp_path)
    assert [path.name for path in before if "anat" in path.parts and path.suffix == ".gz"] == [
        "sub-001_ses-M00_T2w.nii.gz"
    ]
    assert main([*command, "CN=1"]) == 0
    assert main([*command, "CN=2"]) == 73
    assert main([*command, "FTD=2"]) == main([*command, "CN=many"]) == 64
    assert files(tmp_path) == before
    assert "Traceback" not in capsys.readouterr().err


def test_the_demo_can_simulate_mri_alone(tmp_path):
    command = [str(tmp_path), "--simulate-only", "--modality", "none", "--nprocs", "1", "--people", "CN=1"]
    assert main([*command, "--mri"]) == 64
    assert main(command) == 0
    assert [path.name for path in tmp_path.rglob("*.nii.gz")] == ["sub-001_ses-M00_T1w.nii.gz"]
