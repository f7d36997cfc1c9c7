"""`participant --model`, with a model whose few weights are set by hand, so that its answers are known."""

import json
import math
import re
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bidsapp.dataset.files import checksum, read_volume
from bidsapp.dataset.outputs.derivatives import ScanFiles
from bidsapp.dataset.raw.scans import find_scans
from bidsapp.imaging.volume import Volume
from bidsapp.model.normal import NormalDatabase
from bidsapp.model.saved import Distribution, SavedModel, Spread
from bidsapp.model.storage import INDEX, save_model
from bidsapp.model.weights import Combination, Member, Term
from bidsapp.settings import Selection, Settings
from bidsapp.template import bundled, space
from bidsapp.workflows.participant.prediction import Application, plan_predictions

CASE = "<b>AD"
TABLE = "participant_id\tage\tmmse\nsub-1\t70\t23\nsub-2\t99\tn/a\n"
ANGULAR_L = bundled.atlas()[0] == next(n for n, name in bundled.atlas()[1].items() if name == "Angular_L")
HEALTHY = nib.Nifti1Image(bundled.image("target-fdg"), space.AFFINE)
ILL = nib.Nifti1Image(bundled.image("target-fdg") * np.where(ANGULAR_L, np.float32(0.6), 1), space.AFFINE)


@pytest.fixture(scope="module")
def trained(new_study):
    """A model that was made with unusual settings, and the copies of its masks."""
    study = new_study()
    study.add("sub-0", HEALTHY, TracerName="FDG")
    nib.Nifti1Image(ANGULAR_L.astype(np.uint8), space.AFFINE).to_filename(
        roi := study.bids.parent / "own.nii"
    )
    flags = "--registration none --fwhm 6 --feature-set none --reference-statistic mean --roi"
    assert study.run(*flags.split(), roi) == 0
    roi.unlink()
    suvr, means = (
        read_volume(ScanFiles(study.out, "sub-0").image("suvr")),
        study.features("sub-0")["means", "mean"],
    )
    gains = 1 + 0.01 * pd.Series([-3, 2, -1, 3, 0, 1, -2])
    regional = np.outer(gains, means) + np.random.default_rng(0).normal(0, 0.005, (7, len(means)))
    normal = NormalDatabase.fit(
        lambda n: Volume(suvr.data * np.float32(gains[n]), suvr.affine),
        pd.DataFrame(regional, columns=means.index),
        pd.Series(np.linspace(60, 80, 7)),
    )
    metrics = {name: {"value": 0.9, "low": 0.8, "high": 1} for name in ("auc", "sensitivity", "specificity")}
    model = SavedModel(
        case=CASE,
        control="CN",
        tracer="FDG",
        modality="pet",
        recipe=study.qc("sub-0")["recipe"],
        simulated=False,
        people={CASE: 7, "CN": 7},
        validation="5-fold cross-validation",
        performance=metrics,
        scan_performance=metrics,
        log_odds={
            name: Distribution([at - 1, at, at + 1], [0, 1, 0]) for name, at in ((CASE, 2), ("CN", -2))
        },
        age=Spread(70, 7),
        normal_class="CN",
        normal=normal,
        members=(
            Member("means", "regional means", "means", {"own": Term(1, -5)}, {}, {}),
            Member("scores", "scores", "scores", {"MMSE": Term(27, -0.5, 12)}, {}, {}),
        ),
        midpoints={"means": 0, "scores": 0},
        combinations={
            "means": Combination(0, {"means": 1}),
            "scores": Combination(0, {"scores": 1}),
            "means+scores": Combination(0, {"means": 0.5, "scores": 0.5}),
        },
        mean=suvr.data[bundled.mask("brain")],
        weights=np.zeros(bundled.mask("brain").sum()),
        far_distance=1,
        removed=(),
        mri_acquisition={},
        marks=(),
    )

    def save(folder, **changes):
        shutil.rmtree(folder, ignore_errors=True)
        save_model(replace(model, **changes), folder, study.out / "sourcedata/regions")
        return folder

    return save


@pytest.fixture(scope="module")
def model(trained, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def batch(new_study, model):
    study = new_study()
    study.add("sub-1", ILL, TracerName="FDG")
    study.add("sub-2", HEALTHY, TracerName="[18F]FDG")
    (study.bids / "participants.tsv").write_text(TABLE)
    assert study.run("--model", model) == 0
    return study


@pytest.fixture
def again(batch, study):
    for source, copy in ((batch.bids, study.bids), (batch.out, study.out)):
        shutil.copytree(source, copy, dirs_exist_ok=True)
    return lambda *flags: study.run("--participant-label", 1, *flags)


def prediction(study, name="sub-1"):
    return pd.read_csv(ScanFiles(study.out, name).prediction, sep="\t")


def page(study, name="sub-1"):
    return (study.out / f"{name}.html").read_text()


def from_scan(study, name="sub-1"):
    return -5 * (study.features(name)["means", "mean", "own"] - 1)


def predicted_files(study):
    return [path for part in ("prediction", "zscore") for path in study.out.glob(f"sub-1/pet/*{part}*")]


def test_the_probability_is_the_models_with_the_models_settings(batch, model):
    assert batch.qc("sub-1")["recipe"] == json.loads((model / "model.json").read_text())["recipe"]
    table, scan = prediction(batch), from_scan(batch)
    assert list(table.columns[:4]) == ["contrast", "model", "probability", "predicted"]
    assert list(table["model"]) == ["ensemble", "means", "scores"]
    assert list(table["probability"]) == pytest.approx(expit([(scan + 2) / 2, scan, 2]), abs=1e-6)
    assert table["predicted"][0] == CASE
    assert f"<b>{table['probability'][0]:.0%}</b>" in page(batch)


def test_a_missing_source_and_a_far_age_are_told(batch):
    assert prediction(batch, "sub-2")["probability"][0] == pytest.approx(
        expit(from_scan(batch, "sub-2")), abs=1e-6
    )
    for words in ("Missing for this person: test scores", "The age, 99, is far"):
        assert words in page(batch, "sub-2") and words not in page(batch)


def test_a_lesion_on_the_left_leads_the_map_and_the_table(batch):
    z = batch.image("sub-1", "zscore")
    assert np.nanmedian(z[ANGULAR_L]) < -3 and abs(np.nanmedian(z[ANGULAR_L[::-1]])) < 1
    assert re.search(r"<th>Angular</th>(?:(?!</tr>).)*left lower by", page(batch), re.DOTALL)


def test_the_page_stands_alone_and_the_outputs_are_valid(batch):
    assert CASE not in page(batch) and not re.search(r'(src|href)="(?!data:|#)', page(batch))
    assert not batch.validation_errors()


def test_the_viewer_runs_in_a_browser_and_starts_at_the_lesion(batch, browse):
    assert re.search(r'class="readout">Angular left · z -[345]', browse(batch.out / "sub-1.html"))


def test_for_amyloid_high_uptake_is_abnormal(study, trained, tmp_path):
    hot = bundled.image("target-fdg") * np.where(ANGULAR_L, np.float32(2.5), 1)
    study.add("sub-1", nib.Nifti1Image(hot, space.AFFINE), TracerName="florbetapir")
    (study.bids / "participants.tsv").write_text(TABLE)
    assert study.run("--registration", "none", "--feature-set", "none", "--fwhm", 6) == 0
    assert (
        study.run("--model", trained(tmp_path / "m", tracer="AV45", recipe=study.qc("sub-1")["recipe"])) == 0
    )
    assert "Where uptake is high" in page(study)
    assert re.search(r"<th>Angular</th>(?:(?!</tr>).)*left higher by", page(study), re.DOTALL)


def test_alone_is_as_in_a_batch_and_the_page_needs_no_model(batch, study, model):
    study.add("sub-1", ILL, TracerName="FDG")
    (study.bids / "participants.tsv").write_text(TABLE[: TABLE.index("sub-2")])
    assert study.run("--model", model, "--fwhm", 6) == 0
    assert prediction(study).equals(prediction(batch))
    (study.out / "sub-1.html").unlink()
    assert study.run("--reports-only") == 0 and page(study) == page(batch)


def test_a_changed_prior_table_or_model_is_never_stale(study, again, trained, tmp_path):
    model, scan = trained(tmp_path / "model"), from_scan(study)
    (study.bids / "participants.tsv").write_text(TABLE.replace("23", "29"))
    assert again("--model", model, "--prevalence", 0.1) == 0
    assert prediction(study)["probability"][0] == pytest.approx(expit((scan - 1) / 2 - math.log(9)), abs=1e-6)
    assert "from a prior of 10%" in page(study) and "MMSE 29" in page(study)
    trained(model, midpoints={"means": 0, "scores": 3})
    assert again("--model", model) == 0
    assert prediction(study)["probability"][0] == pytest.approx(expit((scan - 4) / 2), abs=1e-6)


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("sub-1/pet/sub-1_pet.json", '{"TracerName": "ECD"}', "its tracer is ECD (SPECT)"),
        ("sub-1/pet/sub-1_pet.json", "{}", "it names no tracer"),
        ("sub-1/pet/sub-1_pet.nii.gz", "cut short", "the scan failed"),
        ("participants.tsv", TABLE.replace("23", "999"), "looks like a code for a missing value"),
    ],
)
def test_what_cannot_have_a_prediction_loses_it(study, again, model, file, content, words):
    assert len(predicted_files(study)) == 4
    (study.bids / file).write_text(content)
    assert again("--model", model) == 65
    assert not predicted_files(study)
    assert words in page(study) and "probability of" not in page(study)


def test_a_scan_that_is_processed_anew_loses_its_prediction(study, again):
    assert again("--registration", "none", "--feature-set", "none") == 0
    assert not predicted_files(study) and "probability of" not in page(study)


@pytest.mark.parametrize(
    "flags", ["--fwhm 10", "--reference-statistic brightest-quarter", "--preset spect-pca-fda"]
)
def test_a_conflicting_setting_is_an_error_and_changes_nothing(study, again, model, flags, capsys):
    before = study.contents()
    assert again("--model", model, *flags.split()) == 64
    assert "conflicts with the model" in capsys.readouterr().err and study.contents() == before


def test_a_model_of_an_earlier_build_still_predicts(study, again, batch, trained, tmp_path):
    recipe = batch.qc("sub-1")["recipe"] | {"version": "0.0.1", "code": "earlier"}
    assert again("--model", trained(tmp_path / "model", recipe=recipe)) == 0
    assert prediction(study).equals(prediction(batch))
    assert "another build of neurodx (0.0.1)" in page(study)


def test_a_late_t1w_is_left_out_as_in_training(study, trained, tmp_path):
    members = (Member("mri-volumes", "volume", "mri", {"volume": Term(3, -1)}, {}, {}),)
    for name in ("ses-m00_trc-FDG_pet", "ses-m24_trc-FDG_pet", "ses-m12_T1w", "ses-m27_T1w"):
        study.add(f"sub-1_{name.removesuffix('_pet')}", HEALTHY, "pet" if "pet" in name else "anat")
    settings = Settings(study.bids, study.out)
    applied = Application(folder := trained(tmp_path / "m", members=members), checksum(folder / INDEX), 0.5)
    first, second = plan_predictions(applied, find_scans(study.bids, Selection()), settings)["sub-1"].cases
    assert (first.t1ws, first.late) == ((), True)
    assert second.t1ws == ("sub-1_ses-m27_T1w", "sub-1_ses-m12_T1w")


@pytest.mark.parametrize(
    ("end", "old", "new"),
    [
        ("qc.json", '"feature-set"', '"other"'),
        ("prediction.json", '"Person"', '"other"'),
        ("zscore_pet.json", '"Extent"', '"other"'),
        ("features.tsv", "\tmean\t0.", "\tmean\t0,"),
    ],
)
def test_an_edited_file_is_named_and_a_rerun_mends_it(study, again, batch, model, capsys, end, old, new):
    (path,) = study.out.glob(f"sub-1/pet/*{end}")
    path.write_text(path.read_text().replace(old, new + " "))
    assert again("--reports-only") == 65 and path.name in capsys.readouterr().err
    assert again("--model", model) == 0
    assert path.read_bytes() == (batch.out / path.relative_to(study.out)).read_bytes()
