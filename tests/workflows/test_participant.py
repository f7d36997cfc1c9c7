"""The participant level from the command line to its files."""

import base64
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import nitransforms as nt
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from bidsapp.dataset.outputs import provenance
from bidsapp.dataset.outputs.derivatives import ScanFiles
from bidsapp.dataset.outputs.processed import find_processed
from bidsapp.radiomics import extract
from bidsapp.settings import Selection
from bidsapp.simulate import write_cohort
from bidsapp.template import bundled, space
from bidsapp.workflows.participant import scan as scan_steps

SPACE = "space-MNI152NLin2009cAsym_res-02"
KINDS = ("pet-fdg", "spect-ecd", "spect-unnamed")
QUICK = ("--registration", "affine")


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    def scan(modality):
        folder = tmp_path_factory.mktemp(modality)
        write_cohort(folder, counts={"AD": 1}, modality=modality)
        image = nib.load(min(folder.glob("sub-*/*/pet/*.nii.gz")))
        return nib.Nifti1Image(image.get_fdata(dtype=np.float32), image.affine)

    return {modality: scan(modality) for modality in ("pet", "spect")}


@pytest.fixture(scope="module")
def pet(simulated):
    return simulated["pet"]


@pytest.fixture(scope="module")
def finished(new_study, simulated):
    """A data set with something of everything, after one run with the defaults."""
    study, (pet, spect) = new_study(), simulated.values()
    study.add("sub-01_ses-a_task-rest_trc-FDG_rec-ac_run-01", pet, Units="Bq/mL", FrameDuration=[1800])
    study.add("sub-01_ses-a_task-rest_trc-FDG_rec-nac_run-01", pet)
    study.add("sub-01_ses-b_trc-AV45", pet)
    study.add("sub-02", spect, "spect")
    study.add("sub-02_acq-x+y_trc-ECD", spect)
    study.add("sub-03_trc-FDG", nib.Nifti1Image(pet.get_fdata(), np.diag([-1, 1, -1, 1]) @ pet.affine))
    study.add("sub-04_trc-FDG", nib.Nifti1Image(np.zeros((40, 40, 40), np.float32), np.diag([5, 5, 5, 1])))
    study.status = study.run()
    return study


FULL = "sub-01_ses-a_task-rest_trc-FDG_rec-ac_run-01"


def test_the_files_of_a_scan(finished):
    stems = [f"{SPACE}_desc-{desc}_pet.nii.gz" for desc in ("affine", "deformable", "suvr")] + [
        "features.tsv"
    ]
    stems += [
        f"from-scan_to-{space.NAME}_mode-image_desc-{end}"
        for end in ("affine_xfm.txt", "deformable_xfm.nii.gz")
    ]
    stems += [f"{stem.partition('.')[0]}.json" for stem in stems] + ["qc.json"]
    expected = {f"sub-01/ses-a/pet/{FULL}_{stem}" for stem in stems} | {"sub-01.html"}
    expected |= {"dataset_description.json", ".bidsignore", "logs/CITATION.md", "logs/CITATION.bib"}
    expected |= {"logs/participant.toml", *(f"logs/methods/{kind}.json" for kind in KINDS)}
    assert {name for name in finished.contents() if not re.match("sub-0[234]", name)} == expected


def test_each_scan_gets_its_verdict_and_the_defaults_of_its_modality(finished):
    scans = find_processed(finished.out, Selection())
    assert [(s.participant, s.status, s.modality, s.recipe["fwhm"], list(s.normalised)) for s in scans] == [
        ("sub-01", "pass", "pet", 10, ["affine", "deformable"]),
        ("sub-02", "pass", "spect", 12, ["affine"]),
        ("sub-02", "pass", "spect", 12, ["affine"]),
        ("sub-03", "fail", "pet", 10, ["affine", "deformable"]),
        ("sub-04", "fail", "pet", 10, []),
    ]
    assert finished.status == 65
    assert "upside down" in scans[3].reasons[0] and "sub-04_trc-FDG_pet.nii.gz" in scans[4].reasons[0]
    assert find_processed(finished.out, Selection(tracer_label=("ecd",))) == [scans[2]]


def test_failing_quality_control_is_not_an_error(finished):
    assert finished.run("--participant-label", "03") == 0
    assert finished.run("--participant-label", "99") == 18
    assert finished.run("--tracer-label", "florbetapir") == 65


def test_the_output_is_valid_bids(finished):
    assert finished.validation_errors() == ""


def test_what_the_validator_misses(finished):
    description = json.loads((finished.out / "dataset_description.json").read_text())
    assert description["GeneratedBy"][0]["Name"] == "neurodx"
    for sidecar in set(finished.out.rglob("sub-*.json")) - set(finished.out.rglob("*_qc.json")):
        (source,) = json.loads(sidecar.read_text())["Sources"]
        assert (
            finished.out / description["DatasetLinks"]["raw"] / source.removeprefix("bids:raw:")
        ).is_file()
    assert not any(str(finished.bids).encode() in content for content in finished.contents().values())


@pytest.mark.parametrize("registration", ["affine", "deformable"])
def test_nitransforms_makes_the_same_image_from_the_transform(finished, pet, registration):
    path = ScanFiles(finished.out, FULL).transform(registration)
    transform = (nt.linear.load if registration == "affine" else nt.DenseFieldTransform.from_filename)(
        path, fmt="itk"
    )
    points = nib.affines.apply_affine(space.AFFINE, np.argwhere(bundled.mask("brain"))[::20])
    voxels = nib.affines.apply_affine(np.linalg.inv(pet.affine), transform.map(points))
    ours = finished.image(FULL, registration)[bundled.mask("brain")][::20]
    np.testing.assert_allclose(
        ndimage.map_coordinates(pet.get_fdata(), voxels.T, order=1), ours, atol=0.01 * ours.mean()
    )


def test_scaled_image_and_features_match_scipy(finished):
    normalised, brain = finished.image(FULL, "deformable"), bundled.mask("brain")
    total, weight = (
        ndimage.gaussian_filter(data, 10 / 2.3548 / 2, mode="constant")
        for data in (np.nan_to_num(normalised), np.isfinite(normalised) * 1.0)
    )
    smoothed = total[brain] / weight[brain]
    divisor = smoothed[smoothed > np.percentile(smoothed, 75)].mean()
    suvr, features, (labels, names) = finished.image(FULL), finished.features(FULL), bundled.atlas()
    np.testing.assert_allclose(suvr[brain], smoothed / divisor, atol=1e-4)
    assert features["reference", "brightest_quarter", "brain"] == pytest.approx(divisor, rel=1e-4)
    regions = {name: labels == index for index, name in names.items()} | {
        "signature": bundled.mask("signature")
    }
    expected = {name: np.nanmean(suvr[mask]) for name, mask in regions.items()}
    assert features["means", "mean"].to_dict() == pytest.approx(expected, rel=1e-5)
    assert len(features["reference"]) == 10


def test_pages_open_with_the_verdict_and_need_no_network(finished):
    verdicts = {
        "01": "passed quality control",
        "03": "failed quality control",
        "04": "could not be processed",
    }
    for label, verdict in verdicts.items():
        page = (finished.out / f"sub-{label}.html").read_text(encoding="utf-8")
        assert verdict in page.partition("<h2>")[0] and "Research use only" in page
        assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="([^"]*)', page))
        pictures = [
            Image.open(io.BytesIO(base64.b64decode(text))) for text in re.findall(r'base64,([^"]*)', page)
        ]
        assert [np.asarray(picture).std() > 20 for picture in pictures] == (
            [] if label == "04" else [True, True]
        )


def test_the_same_head_saved_in_other_ways_gives_the_same_result(study, pet):
    data = pet.get_fdata().copy()
    points_mm = nib.affines.apply_affine(pet.affine, np.moveaxis(np.indices(pet.shape), 0, -1))
    data[np.linalg.norm(points_mm - (-50, 0, 0), axis=-1) < 25] *= 0.5  # negative x is left
    clean = nib.Nifti1Image(data, pet.affine)
    turned = clean.as_reoriented([[2, -1], [0, -1], [1, 1]])
    pitch = nib.affines.from_matvec(Rotation.from_euler("x", 35, degrees=True).as_matrix(), [1000, -300, 0])
    variants = {
        "axes": nib.Nifti2Image(turned.get_fdata()[..., None] / 5000, turned.affine, dtype=np.int16),
        "pose": nib.Nifti1Image(data, pitch @ pet.affine),
        "nan": nib.Nifti1Image(np.where(data < 0.01 * data.max(), np.nan, data), pet.affine),
    }
    for label, image in {"clean": clean, **variants}.items():
        study.add(f"sub-{label}_trc-FDG", image)
    assert study.run(*QUICK) == 0
    expected = study.features("sub-clean_trc-FDG")["means", "mean"]
    assert expected["Temporal_Sup_L"] < 0.9 * expected["Temporal_Sup_R"]
    for label in variants:
        np.testing.assert_allclose(
            study.features(f"sub-{label}_trc-FDG")["means", "mean"], expected, atol=0.02
        )


def test_a_dynamic_scan_is_realigned_and_averaged_over_its_late_frames(study, simulated):
    data, affine = simulated["spect"].get_fdata(dtype=np.float32), simulated["spect"].affine
    frames = [np.full_like(data, 9 * data.max()), data, 4 * np.roll(data, 2, axis=0), data[::-1]]
    series = nib.Nifti1Image(np.stack(frames, axis=-1), affine)
    timing = {"FrameTimesStart": [0, 1200, 2400, 3000], "FrameDuration": [1200, 1200, 600, 600]}
    study.add("sub-static_trc-FDG", nib.Nifti1Image(2 * data, affine))
    study.add("sub-timed_trc-FDG", series, InjectionStart=-600, ImageDecayCorrected=True, **timing)
    study.add("sub-untimed_trc-FDG", series, **timing)
    damaged = study.add("sub-damaged_trc-FDG", series, InjectionStart=-600, **timing)
    damaged.write_bytes(damaged.read_bytes()[:-8] + bytes(8))
    assert study.run(*QUICK) == 65
    timed, static = (
        study.image(f"sub-{label}_trc-FDG", "affine")[bundled.mask("brain")] for label in ("timed", "static")
    )
    assert np.abs(timed - static).mean() < 0.01 * static.mean()
    sidecar = json.loads(next(study.out.glob("sub-timed/pet/*suvr_pet.json")).read_text())
    assert (sidecar["AveragedMinutesAfterInjection"], sidecar["AveragedFrames"]) == ([30, 60], [1, 2])
    assert "sub-untimed_trc-FDG_pet.json, InjectionStart" in study.qc("sub-untimed_trc-FDG")["reasons"][0]
    assert "damaged or cannot be read" in study.qc("sub-damaged_trc-FDG")["reasons"][0]


def test_users_images_and_a_scan_already_in_template_space(study, tmp_path, monkeypatch):
    target, pons = bundled.image("target-fdg"), bundled.mask("pons")
    monkeypatch.chdir(tmp_path)
    images = {"=ref": pons, "<i>roi": bundled.mask("thalamus"), "atlas": 5 * pons, "target": target}
    for name, data in images.items():
        nib.Nifti1Image(np.float32(data), space.AFFINE).to_filename(f"{name}.nii")
    Path("atlas.tsv").write_text("index\tname\n5\t=<script>\n")
    study.add("sub-1_trc-FDG", nib.Nifti1Image(target, space.AFFINE))
    flags = "--registration none --fwhm 0 --reference-statistic mean --template target.nii --atlas atlas.nii"
    assert study.run(*flags.split(), "--reference-region", "=ref.nii", "--roi", "<i>roi.nii") == 0
    suvr, brain = target / target[pons].mean(), bundled.mask("brain")
    np.testing.assert_allclose(study.image("sub-1_trc-FDG")[brain], suvr[brain], rtol=1e-4)
    means = study.features("sub-1_trc-FDG")["means", "mean"]
    assert (means["'=<script>"], means["<i>roi"]) == pytest.approx(
        (1, suvr[images["<i>roi"]].mean()), rel=1e-4
    )
    page = (study.out / "sub-1.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "<script>" not in page
    assert re.findall('alt="The outline of (.*?) on', page) == ["&lt;i&gt;roi", "=ref (reference)"]


def test_radiomics_are_those_of_the_scaled_image(study, tmp_path):
    target, (atlas, names), name = bundled.image("target-fdg").copy(), bundled.atlas(), "sub-1_trc-FDG"
    target[:, :, :18] = np.nan
    study.add(name, nib.Nifti1Image(target, space.AFFINE))
    dot = np.zeros(space.SHAPE, np.uint8)
    dot[40, 50, 50] = 1
    nib.Nifti1Image(dot, space.AFFINE).to_filename(tmp_path / 'a "dot".nii')

    def agrees(feature_set, labels, names, **options):
        image = nib.load(ScanFiles(study.out, name).image("suvr"))
        expected = extract(image, nib.Nifti1Image(np.int16(labels), space.AFFINE), feature_set, **options)
        keys = list(zip(expected.feature, expected.region.map(names), strict=True))
        np.testing.assert_allclose(study.features(name)[feature_set][keys], expected.value, rtol=1e-6)

    assert study.run("--registration", "none", "--roi", tmp_path / 'a "dot".nii') == 0
    agrees("ibsi", atlas, names)
    agrees("vallieres", bundled.mask("signature"), {1: "signature"})
    features = study.features(name)
    assert features["vallieres"].groupby("region").count().to_dict() == {"signature": 215, 'a "dot"': 0}
    uncovered = features["means", "mean"].isna()[list(names.values())]
    counts = features["ibsi"].groupby("region").count()
    assert uncovered.any() and counts[uncovered.index].tolist() == np.where(uncovered, 0, 136).tolist()

    flags = "--registration none --feature-set ibsi --ibsi-bin-width 0.02 --ibsi-directions averaged"
    assert study.run(*flags.split()) == 0
    agrees("ibsi", atlas, names, bin_width=0.02, directions="averaged")
    assert "vallieres" not in study.features(name) and study.qc(name)["recipe"]["ibsi-bin-width"] == 0.02
    for wrong in ("--ibsi-bin-width 25", "--ibsi-bin-width 0.02 --ibsi-bins 8", "--feature-set none ibsi"):
        assert study.run(*wrong.split()) == 64


def test_a_rerun_redoes_only_what_is_stale(study, simulated, monkeypatch):
    spect, name = simulated["spect"], "sub-1_trc-ECD"
    path = study.add(name, spect)

    def is_redone(*flags):
        before = study.stamps()
        assert study.run(*flags) == 0
        return study.stamps() != before

    assert is_redone("--preset", "spect-pca-fda") and list(study.out.rglob("*deformable*"))
    assert is_redone() and not list(study.out.rglob("*deformable*"))
    clean = study.contents()
    assert not is_redone() and not is_redone("--fwhm", "12", "--warp-sigma", "20")
    for damage in (ScanFiles(study.out, name).image("suvr"), study.out / "sub-1.html"):
        damage.unlink()
        assert is_redone() and study.contents() == clean
    assert is_redone("--reports-only") and study.contents() == clean
    study.add(name, spect, Units="counts")
    assert is_redone()
    monkeypatch.setattr(provenance, "_code_digest", lambda patterns: "edited")
    assert is_redone()

    stamp = path.stat()
    path.write_bytes(bytes(stamp.st_size))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert study.run() == 65
    assert [file.name for file in (study.out / "sub-1/pet").iterdir()] == [f"{name}_qc.json"]
    assert "could not be processed" in (study.out / "sub-1.html").read_text(encoding="utf-8")


def test_outputs_follow_a_renamed_or_relabelled_input_but_outlive_an_absent_one(study, simulated, caplog):
    def processed(*flags):
        study.run(*flags)
        return [scan.name for scan in find_processed(study.out, Selection())]

    first, second = (study.add(f"sub-{n}", simulated["spect"], "spect") for n in "12")
    assert processed() == ["sub-1", "sub-2"]
    first.rename(first.with_name("sub-1_run-1_spect.nii.gz"))
    second.unlink()
    assert processed() == ["sub-1_run-1", "sub-2"]
    assert "sub-2_spect.nii.gz is not in the data set" in caplog.text
    (study.bids / "spect.json").write_text('{"TracerName": "ioflupane"}')
    assert processed("--tracer-label", "ECD") == ["sub-2"]
    assert not (study.out / "sub-1.html").exists() and not list((study.out / "sub-1/pet").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the mock")
def test_another_data_set_with_the_same_ids_is_refused_and_a_renamed_one_is_not(study, simulated, caplog):
    description = study.bids / "dataset_description.json"
    path = study.add("sub-1_trc-FDG", simulated["pet"])
    assert study.run(*QUICK) == 0
    description.write_text('{"Name": "renamed"}')
    assert study.run(*QUICK) == 0
    before = study.contents()
    description.write_text('{"Name": "other"}')
    path.unlink()
    for name in ("sub-1_ses-a_trc-ECD", "sub-1_trc-FDG"):
        study.add(name, simulated["spect"])
        assert study.run(*QUICK) == 73
    assert "sub-1 of the data set 'renamed'" in caplog.text and study.contents() == before
    assert study.run("--participant-label", "01") == 18
    assert "Its participants are sub-1." in caplog.text


def test_a_crash_or_a_dead_worker_costs_one_scan_and_is_tried_again(study, simulated, monkeypatch):
    for label in ("crash", "die", "sound"):
        study.add(f"sub-{label}_trc-ECD", simulated["spect"])
    read_volume = scan_steps.read_volume

    def unreliable(path):
        if "sub-die" in path.name:
            os.kill(os.getpid(), signal.SIGKILL)
        return 1 / 0 if "sub-crash" in path.name else read_volume(path)

    with monkeypatch.context() as patch:
        patch.setattr(scan_steps, "read_volume", unreliable)
        assert study.run() == 65
    crashed, died, sound = find_processed(study.out, Selection())
    assert "ZeroDivisionError" in crashed.reasons[0] and "died" in died.reasons[0]
    assert not crashed.normalised and not died.normalised and sound.status == "pass"
    assert study.run() == 0


def test_jobs_that_share_their_folders_give_the_bytes_of_one_run(study, simulated, tmp_path):
    for session in "ab":
        study.add(f"sub-1_ses-{session}_trc-ECD", simulated["spect"])
    assert study.run("--nprocs", "2") == 0
    alone = study.contents()
    shutil.rmtree(study.out)
    command = [sys.executable, "-X", "importtime", "-m", "bidsapp", *study.arguments("-w", tmp_path / "work")]
    with (tmp_path / "log").open("w") as log:
        jobs = [subprocess.Popen([*command, "--session-label", session], stderr=log) for session in "aba"]
        assert [job.wait() for job in jobs] == [0, 0, 0]
    assert study.contents() == alone
    assert not re.search(
        r"\| +(matplotlib|sklearn|templateflow)$", (tmp_path / "log").read_text(), re.MULTILINE
    )
