"""Each way to save an image gives the same voxels, or a plain reason. Covers imaging.conform."""

import gzip
import itertools
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bidsapp.dataset.raw.images import ImageFile
from bidsapp.errors import ScanError

DATA = np.random.default_rng(0).integers(-50, 1000, (12, 14, 10)).astype(np.float32)
AFFINE = nib.affines.from_matvec(np.diag([2.0, 3, 4]), [-10, -20, -30])
MIRROR = np.diag([-1, 1, 1, 1]) @ AFFINE


@pytest.fixture
def saved(tmp_path):
    def save(image, name="scan.nii.gz"):
        image.to_filename(tmp_path / name)
        return tmp_path / name

    return save


def with_forms(sform, qform):
    image = nib.Nifti1Image(DATA, None)
    image.set_sform(sform, 0 if sform is None else 1)
    image.set_qform(qform, 0 if qform is None else 1)
    return image


def assert_same(path, affine=AFFINE):
    volume = ImageFile(path).volume()
    assert volume.data.dtype == np.float32 and volume.data.flags.c_contiguous
    np.testing.assert_array_equal(volume.data, DATA)
    np.testing.assert_allclose(volume.affine, affine, atol=1e-4)


def test_every_axis_order_and_direction_of_an_oblique_sheared_grid(saved):
    linear = Rotation.from_euler("xyz", [20, 10, -15], degrees=True).as_matrix() @ [
        [1, 0.1, 0],
        [0, 1, 0],
        [0, 0, 1],
    ]
    affine = nib.affines.from_matvec(linear) @ AFFINE
    for order, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)
    ):
        assert_same(saved(nib.Nifti1Image(DATA, affine).as_reoriented(np.c_[order, signs])), affine)


@pytest.mark.parametrize("name", ["scan.nii", "scan.nii.gz"])
def test_trailing_axes_nifti2_and_big_endian(saved, name):
    assert_same(saved(nib.Nifti1Image(DATA[..., None], AFFINE), name))
    assert_same(saved(nib.Nifti1Image(DATA[..., None, None], AFFINE), name))
    assert_same(saved(nib.Nifti2Image(DATA, AFFINE), name))
    assert_same(saved(nib.Nifti1Image(DATA, AFFINE, nib.Nifti1Header(endianness=">")), name))


def test_scaled_integers(saved):
    image = nib.Nifti1Image(((DATA - 7) * 4).astype(np.int16), AFFINE)
    image.header.set_slope_inter(0.25, 7)
    assert_same(saved(image))


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 1e-3), ("micron", 1e3), ("unknown", 1)])
def test_spatial_units(saved, unit, per_mm):
    image = nib.Nifti1Image(DATA, np.diag([per_mm] * 3 + [1]) @ AFFINE)
    image.header.set_xyzt_units(unit, "sec")
    assert_same(saved(image))


def test_infinite_voxels_are_missing(saved):
    data = DATA.copy()
    data[0, 0, :3] = np.inf, -np.inf, np.nan
    assert np.isnan(ImageFile(saved(nib.Nifti1Image(data, AFFINE))).volume().data).sum() == 3


@pytest.mark.parametrize(
    ("sform", "qform", "words"),
    [
        (AFFINE, None, "from the sform"),
        (None, AFFINE, "from the qform"),
        (AFFINE, np.diag([2, 3, 4, 1]), "disagree"),
    ],
)
def test_nibabels_rule_is_followed_and_stated(saved, sform, qform, words):
    path = saved(with_forms(sform, qform))
    assert_same(path, nib.load(path).affine)
    assert words in ImageFile(path).geometry.notes[0]
    assert not ImageFile(saved(with_forms(AFFINE, AFFINE))).geometry.notes


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (with_forms(None, None), "both 0, so left and right cannot be known"),
        (with_forms(AFFINE, MIRROR), "mirror images"),
        (with_forms(np.diag([2, 2, 0, 1]), None), "singular"),
        (with_forms(np.diag([0.002, 0.002, 0.002, 1]), None), "xyzt_units"),
        (nib.Nifti1Image(DATA[..., :1], AFFINE), "neither a volume"),
        (nib.Nifti1Image(np.zeros((4, 4, 4, 1, 3), np.float32), AFFINE), "neither a volume"),
        (nib.Nifti1Image(DATA.astype(np.complex64), AFFINE), "complex64"),
    ],
)
def test_headers_that_are_refused(saved, image, words):
    with pytest.raises(ScanError, match=words):
        ImageFile(saved(image))


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = nib.Nifti1Image(DATA, AFFINE).header
    header.set_data_shape((1001, 1000, 1000))
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(ScanError, match=r"over 10\^9 voxels"):
        ImageFile(tmp_path / "huge.nii")


def test_damaged_files(tmp_path):
    plain = nib.Nifti1Image(DATA, AFFINE).to_bytes()
    packed = gzip.compress(plain, compresslevel=0)
    cases = {
        "cut.nii": (plain[:-100], "truncated"),
        "cut.nii.gz": (packed[:-100], "truncated"),
        "flipped.nii.gz": (packed[:3000] + bytes([packed[3000] ^ 1]) + packed[3001:], "damaged"),
        "empty.nii.gz": (b"", "empty"),
        "plain.nii.gz": (plain, "wrong extension"),
        "pointer.nii.gz": (b"/annex/objects/MD5E-s123--abc.nii.gz\n", "not a NIfTI"),
    }
    for name, (content, words) in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ScanError, match=words):
            ImageFile(tmp_path / name).volume()
    (tmp_path / "link.nii.gz").symlink_to(".git/annex/absent")
    with pytest.raises(ScanError, match="datalad get"):
        ImageFile(tmp_path / "link.nii.gz")


def test_a_series_is_read_in_one_pass_and_never_held_whole(saved, monkeypatch):
    series = np.ones((64, 64, 64, 60), np.float32) * np.arange(60, dtype=np.float32)
    file = ImageFile(saved(nib.Nifti1Image(series, AFFINE)))
    monkeypatch.setattr(gzip._GzipReader, "_rewind", lambda self: pytest.fail("the file was read twice"))
    tracemalloc.start()
    means = [frame.data.mean() for frame in file.frames(range(10, 50, 2))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means == list(range(10, 50, 2))
    assert peak < series.nbytes / 4


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32"])
@pytest.mark.parametrize("lowest", [0, -300])
def test_zero_padding_survives_storage_as_scaled_integers(tmp_path, dtype, lowest):
    data = np.random.default_rng(0).uniform(1000, 20000, (8, 8, 8))
    data[0, 0, 0], data[:, :, 5:] = lowest, 0
    nib.save(nib.Nifti1Image(data, np.eye(4), dtype=dtype), tmp_path / "scan.nii")
    np.testing.assert_array_equal(ImageFile(tmp_path / "scan.nii").volume().data == 0, data == 0)
