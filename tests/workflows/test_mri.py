"""T1w and T2w scans, and PET led by a T1w, from the command line to the files."""

import json
import shutil

import nibabel as nib
import nitransforms as nt
import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy import ndimage

from bidsapp.dataset.outputs.derivatives import AnatFiles
from bidsapp.dataset.outputs.processed import find_processed
from bidsapp.settings import Selection
from bidsapp.simulate.brain import activity, tissues
from bidsapp.simulate.mri import MR_SCANNERS, acquire_mri, hippocampi
from bidsapp.simulate.scanner import SCANNERS, acquire, place
from bidsapp.template import bundled, space

SEED, QUICK = (5, 0), ("--feature-set", "none")
T1W, T2W = "sub-1_ses-a_T1w", "sub-1_ses-a_T2w"


def nifti(volume):
    return nib.Nifti1Image(volume.data, volume.affine)


def emission(head):
    return nifti(acquire(head, place(SEED, visit=1), SCANNERS["pet"]["B"], np.random.default_rng(0)))


@pytest.fixture(scope="module")
def images():
    rng, anatomy = np.random.default_rng(0), bundled.anatomy()
    made = {c: nifti(acquire_mri(place(SEED), MR_SCANNERS["A"], c, 0, 70, rng)) for c in ("T1w", "T2w")}
    grey, white = tissues(SEED, 0, 70)
    plaques = grey * np.where(bundled.mask("cerebellum"), 0.5, 1.2) + white + 0.3 * anatomy.soft
    return made | {
        "turned": made["T1w"].as_reoriented([[2, -1], [0, -1], [1, 1]]),
        "noise": nib.Nifti1Image(rng.random((60, 60, 60), np.float32), np.diag([3.5, 3.5, 3.5, 1])),
        "FDG": emission(activity(SEED, "pet")),
        "amyloid": emission(anatomy.volume(plaques.astype(np.float32))),
    }


@pytest.fixture(scope="module")
def finished(new_study, images):
    study, turned = new_study(), images["turned"]
    study.add(T1W, images["T1w"], "anat", Manufacturer="<b>Acme", MagneticFieldStrength=3)
    study.add(T2W, images["T2w"], "anat")
    study.add("sub-2_T1w", nib.Nifti1Image(7 * turned.get_fdata(), turned.affine), "anat")
    study.add("sub-3_T1w", images["noise"], "anat")
    study.add("sub-3_trc-FDG", images["FDG"])
    study.add("sub-4_T1w", images["T2w"], "anat")
    assert study.run(*QUICK) == 0
    return study


def test_a_sessions_t1w_and_t2w_keep_their_own_files(finished):
    grid = "space-MNI152NLin2009cAsym_res-02"
    ends = ["features.tsv", "desc-T2w_features.tsv", "qc.json", "desc-T2w_qc.json"]
    for contrast, desc in (("T1w", "hippocampus"), ("T2w", "hippocampusT2w")):
        ends += [
            f"{grid}_desc-preproc_{contrast}.nii.gz",
            f"from-{contrast}_to-{space.NAME}_mode-image_xfm.nii.gz",
        ]
        ends += [f"desc-{desc}_dseg.nii.gz", f"desc-{desc}_dseg.tsv"]
    ends += [f"{end.partition('.')[0]}.json" for end in ends] + [f"desc-hippocampus_T{n}w.png" for n in "12"]
    found = {path.name for path in (finished.out / "sub-1/ses-a/anat").iterdir()}
    assert found == {f"sub-1_ses-a_{end}" for end in ends}
    assert finished.validation_errors() == ""


def test_verdicts_and_a_failed_mri_costs_no_pet(finished):
    scans = find_processed(finished.out, Selection(), "anat")
    assert [(scan.modality, scan.status) for scan in scans] == [
        ("T1w", "pass"), ("T2w", "pass"), ("T1w", "pass"), ("T1w", "fail"), ("T1w", "fail"),
    ]  # fmt: skip
    assert scans[0].acquisition == {
        "plane": "coronal",
        "pixel_mm": [1.1, 1.1],
        "slice_mm": 3,
        "scanner": "<b>Acme 3 T",
    }
    assert any("look like a T2w" in reason for reason in scans[4].reasons)
    assert [(s.name, s.status) for s in find_processed(finished.out, Selection())] == [
        ("sub-3_trc-FDG", "pass")
    ]
    page = (finished.out / "sub-1.html").read_text(encoding="utf-8")
    assert page.count("<img") == 4 and "<b>Acme" not in page and "MaZda manual" in page


def test_no_face_is_shown(finished):
    far = ndimage.distance_transform_edt(~bundled.mask("brain"), 2) > 8
    image = finished.image(T1W, "preproc")
    assert not image[far].any() and np.median(image[bundled.image("tissue-white") > 0.95]) == pytest.approx(
        1000, 0.03
    )
    assert not list(finished.out.glob("sub-3/anat/*_T1w.*"))
    assert (finished.out / "sub-3.html").read_text(encoding="utf-8").count("<img") == 2  # those of the PET


def test_labels_lie_on_the_inputs_grid_and_on_the_true_hippocampi(finished, images):
    labels, scan = nib.load(AnatFiles(finished.out, "sub-2_T1w").labels), images["turned"]
    assert labels.shape == scan.shape and np.allclose(labels.affine, scan.affine, atol=1e-4)
    truth = bundled.anatomy().volume(hippocampi(SEED, 0, 70))
    for number, (side, sign) in enumerate((("L", -1), ("R", 1)), 1):
        voxels = np.argwhere(labels.get_fdata() == number)
        points = place(SEED).to_template(apply_affine(labels.affine, voxels), truth)
        shares = ndimage.map_coordinates(
            truth.data, apply_affine(np.linalg.inv(space.AFFINE), points).T, order=1
        )
        assert (sign * points[:, 0] > 0).all() and np.mean(shares > 0.4) > 0.85
        volume = finished.features("sub-2_T1w")["volume", "ml", f"hippocampus_{side}"]
        assert volume == pytest.approx(len(voxels) * 1.1 * 1.1 * 3 / 1000)


def test_axis_order_and_units_change_no_feature(finished):
    plain, turned = finished.features(T1W), finished.features("sub-2_T1w")
    assert plain.groupby("feature_set").size().to_dict() == {"ibsi": 272, "mazda": 1674, "volume": 3}
    assert np.isclose(turned, plain, rtol=0.02, atol=1e-3, equal_nan=True).mean() > 0.97
    true_ml = bundled.mask("brain").sum() * 0.008 * np.linalg.det(place(SEED).matrix)
    assert plain["volume", "ml", "brain"] == pytest.approx(true_ml, rel=0.06)


def test_nitransforms_carries_the_templates_hippocampi_onto_ours(finished):
    files = AnatFiles(finished.out, T1W)
    warp, labels = (
        nt.DenseFieldTransform.from_filename(files.transform("deformable"), fmt="itk"),
        nib.load(files.labels),
    )
    points = apply_affine(space.AFFINE, np.argwhere(bundled.image("tissue-hippocampus") > 0.9))
    voxels = np.rint(apply_affine(np.linalg.inv(labels.affine), warp.map(points))).astype(int)
    assert np.mean(labels.get_fdata()[tuple(voxels.T)] == 1 + (points[:, 0] > 0)) > 0.9


def test_a_rerun_and_the_selection(finished):
    before = finished.stamps()
    assert finished.run(*QUICK) == finished.run("--participant-label", "1", "--fwhm", "4") == 0
    assert finished.stamps() == before
    assert (
        finished.run("--participant-label", "1", "--skip-mri") == finished.run("--tracer-label", "ECD") == 18
    )
    assert finished.run("--hippocampus-masks", finished.out) == 64


def test_a_hippocampus_that_is_cut_off_has_no_values(study, finished, images):
    right = np.argwhere(nib.load(AnatFiles(finished.out, T1W).labels).get_fdata() == 2)
    study.add(T1W, images["T1w"].slicer[: right[:, 0].max() - 3], "anat")
    assert study.run() == 0
    assert study.qc(T1W)["status"] == "warn" and "right hippocampus is not wholly" in str(
        study.qc(T1W)["reasons"]
    )
    counts = study.features(T1W).groupby("region").count()
    assert counts["hippocampus_R"] == 0 and counts["hippocampus_L"] > 900


def test_the_users_masks_replace_ours(study, finished, images, tmp_path):
    ours, folder = nib.load(AnatFiles(finished.out, T1W).labels), tmp_path / "masks"
    theirs = ndimage.grey_dilation(np.asarray(ours.dataobj), (3, 1, 3))
    folder.mkdir()
    nib.Nifti1Image(np.uint8([0, 17, 53])[theirs], ours.affine).to_filename(
        folder / "sub-1_desc-hippocampus_dseg.nii"
    )
    study.add("sub-1_T1w", images["turned"], "anat")
    study.add("sub-2_T1w", images["turned"], "anat")
    assert study.run("--hippocampus-masks", folder) == 65
    volume = study.features("sub-1_T1w")["volume", "ml", "hippocampus_R"]
    assert volume == pytest.approx(np.sum(theirs == 2) * 1.1 * 1.1 * 3 / 1000)
    assert "sub-2_desc-hippocampus_dseg.nii.gz" in study.qc("sub-2_T1w")["reasons"][0]
    (folder / "sub-1_desc-hippocampus_dseg.nii").write_bytes(b"")
    assert study.run("--hippocampus-masks", folder) == 65 and not study.qc("sub-1_T1w")["processed"]


def test_amyloid_and_tau_follow_the_t1w_and_are_scaled_by_the_cerebellum(study, images):
    study.add("sub-1_ses-a_T1w", images["T1w"], "anat")
    for tracer in ("AV45", "AV1451"):
        study.add(f"sub-1_ses-b_trc-{tracer}", images["amyloid"])
    assert study.run(*QUICK, "--skip-mri", "--reference-statistic", "brightest-quarter") == 0
    assert not list(study.out.glob("sub-1/*/anat"))
    for tracer, region in (("AV45", bundled.mask("cerebellum")), ("AV1451", bundled.inferior_cerebellum())):
        name = f"sub-1_ses-b_trc-{tracer}"
        assert study.qc(name)["status"] == "pass" and study.qc(name)["guide"].endswith(
            "sub-1_ses-a_T1w.nii.gz"
        )
        assert np.nanmean(study.image(name)[region]) == pytest.approx(1, abs=1e-4)
        assert study.features(name)["means", "mean", "signature"] > 1.4
    methods = (study.out / "logs/CITATION.md").read_text(encoding="utf-8")
    assert "mutual information" in methods and "brightest" not in methods and "without MRI" not in methods


def test_fdg_does_without_a_t1w_that_amyloid_cannot(study, images):
    t1w = study.add("sub-1_T1w", images["T1w"], "anat")
    t1w.write_bytes(t1w.read_bytes()[:5000])
    study.add("sub-1_trc-FDG", images["FDG"])
    study.add("sub-1_trc-PIB", images["amyloid"])
    flags = (*QUICK, "--mri-guided", "--skip-mri", "--registration", "affine")
    assert study.run(*flags) == 65
    alone = study.qc("sub-1_trc-FDG")
    assert (
        alone["status"] == "warn"
        and "without MRI, since sub-1_T1w.nii.gz is not usable" in alone["reasons"][0]
    )
    assert "PIB needs a T1w" in study.qc("sub-1_trc-PIB")["reasons"][0]
    before = study.features("sub-1_trc-FDG")["means"]

    study.add("sub-1_T1w", images["T1w"], "anat")
    assert study.run(*flags, "--tracer-label", "FDG") == 0
    led = study.qc("sub-1_trc-FDG")
    assert led["status"] == "pass" and led["recipe"] == alone["recipe"]
    assert 0 < (study.features("sub-1_trc-FDG")["means"] - before).abs().mean() < 0.03


@pytest.mark.parametrize("cortex", [0.5, 1.1])
def test_amyloid_in_template_space_needs_no_t1w(study, cortex):
    grey, white = tissues(SEED, 0, 70)
    study.add(
        "sub-1_trc-FBB", nib.Nifti1Image(ndimage.gaussian_filter(cortex * grey + white, 1.5), space.AFFINE)
    )
    assert study.run(*QUICK) == 65
    assert study.run(*QUICK, "--registration", "none") == 0
    assert study.qc("sub-1_trc-FBB")["status"] != "fail"


def test_the_real_sidecars_of_an_amyloid_and_tau_study(study, images, shared_data):
    shutil.copytree(shared_data / "tables/ds004856", study.bids, dirs_exist_ok=True)
    for sidecar in study.bids.glob("sub-*/ses-wave3/pet/*.json"):
        images["amyloid"].to_filename(sidecar.with_suffix(".nii"))
    study.add("sub-1003_ses-wave1_acq-MPRAGE_run-1_T1w", images["noise"], "anat")
    study.add("sub-1003_ses-wave2_acq-MPRAGE_run-1_T1w", images["T1w"], "anat")
    assert study.run(*QUICK, "--skip-mri") == 0
    assert [
        (s.tracer, s.status, s.recipe["reference-region"]) for s in find_processed(study.out, Selection())
    ] == [
        ("AV1451", "pass", "inferior-cerebellum"),
        ("AV45", "pass", "cerebellum"),
    ]
    assert "wave2" in json.loads(next(study.out.rglob("*suvr_pet.json")).read_text())["Sources"][1]
