"""Users' targets, atlases and masks. Covers template.custom."""

import hashlib

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from nibabel.processing import resample_from_to

from bidsapp.dataset.raw.regions import resolve_regions
from bidsapp.errors import NeurodxError
from bidsapp.settings import ParticipantSettings
from bidsapp.template import bundled, space

FSL_SHAPE, FSL_AFFINE = (91, 109, 91), from_matvec(np.diag([-2.0, 2, 2]), [90, -126, -72])
LEFT = (-40, -50, 30)


def ball(centre_mm, radius_mm=12):
    points = apply_affine(FSL_AFFINE, np.moveaxis(np.indices(FSL_SHAPE), 0, -1))
    return (np.linalg.norm(points - centre_mm, axis=-1) < radius_mm).astype(np.float32)


BALL = ball(LEFT)
TWO = 2035 * BALL + 7 * BALL[::-1]


@pytest.fixture
def saved(tmp_path):
    def save(data, name="image.nii", affine=FSL_AFFINE):
        nib.Nifti1Image(data, affine).to_filename(tmp_path / name)
        return str(tmp_path / name)

    return save


def resolve(**options):
    return resolve_regions(ParticipantSettings(**options))


def centre_of(mask):
    return apply_affine(space.AFFINE, np.argwhere(mask).mean(axis=0))


@pytest.mark.parametrize("data", [BALL, 255 * BALL, np.where(BALL, 1, np.nan), 0.8 * BALL + 0.1])
def test_a_mask_on_a_mirrored_grid_keeps_its_side_and_size(saved, data):
    mask = resolve(reference_region=saved(data)).reference.load()
    assert mask.sum() == BALL.sum()
    np.testing.assert_allclose(centre_of(mask), LEFT, atol=0.51)


def test_a_target_is_resampled_as_nibabel_would(saved):
    ours = nib.Nifti1Image(bundled.image("target-perfusion"), space.AFFINE)
    theirs = resample_from_to(ours, (FSL_SHAPE, FSL_AFFINE), order=1)
    target = resolve(template=saved(theirs.get_fdata())).target_for("fdg").load()
    expected, brain = resample_from_to(theirs, ours, order=1).get_fdata(), bundled.mask("thalamus")
    np.testing.assert_allclose(target.data[brain], expected[brain], rtol=1e-4)


def test_an_atlas_takes_names_from_the_table_beside_it_and_else_numbers(saved, tmp_path):
    path = saved(TWO, "atlas-X_res-2_dseg.nii")
    assert resolve(atlas=path).atlas_names == ("7", "2035")
    (tmp_path / "atlas-X_dseg.tsv").write_text(
        "Index\tname\r\n0\tnone\r\n2035\t<b>left \r\n\r\n", "utf-8-sig"
    )
    regions = resolve(atlas=path)
    assert regions.atlas_names == ("7", "<b>left")
    np.testing.assert_allclose(centre_of(regions.atlas.load()[0] == 2), LEFT, atol=0.51)
    (tmp_path / "atlas-X_dseg.tsv").write_text("index\tname\n7\tball\n2035\tball\n")
    assert resolve(atlas=path).atlas_names == ("ball_7", "ball_2035")
    assert resolve(atlas=path).recipe("fdg") != regions.recipe("fdg")
    (tmp_path / "atlas-X_dseg.tsv").write_text("index,name\n7,ball\n")
    with pytest.raises(NeurodxError, match=r"atlas-X_dseg\.tsv.*tab-separated"):
        resolve(atlas=path)


def test_the_recipe_has_checksums_and_no_paths(saved, tmp_path):
    recipe = resolve(roi=(saved(BALL),)).recipe("fdg")
    assert recipe["roi-sha256"] == [hashlib.sha256((tmp_path / "image.nii").read_bytes()).hexdigest()]
    assert "/" not in str(recipe)


@pytest.mark.parametrize(
    ("option", "data", "words"),
    [
        ("reference_region", 0 * BALL, "empty"),
        ("reference_region", ball((75, 75, 90)), "outside the template's brain"),
        ("reference_region", TWO, "A mask has one value"),
        ("reference_region", np.stack([BALL, BALL], axis=-1), "2 volumes"),
        ("atlas", 1.5 * BALL, "whole numbers"),
        ("template", 0 * BALL, "empty or flat"),
        ("template", BALL, "no brain where the template has one"),
    ],
)
def test_unfit_images_are_named_with_the_cause(saved, option, data, words):
    with pytest.raises(NeurodxError, match=rf"--{option.replace('_', '-')} .*image\.nii: .*{words}"):
        resolve(**{option: saved(data)})


def test_other_mistakes(saved):
    with pytest.raises(NeurodxError, match="outside"):
        resolve(roi=(saved(BALL, affine=from_matvec(2 * np.eye(3), [500, 0, 0])),))
    with pytest.raises(NeurodxError, match="Two regions would be named 'signature'"):
        resolve(roi=(saved(BALL, "signature.nii"),))
    with pytest.raises(NeurodxError, match="brain, cerebellum"):
        resolve(reference_region="cerebelum")
    with pytest.raises(NeurodxError, match="no such file") as caught:
        resolve(atlas="absent.nii.gz")
    assert caught.value.exit_code == 66
