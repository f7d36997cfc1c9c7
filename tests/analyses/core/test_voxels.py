import numpy as np
import pytest

from bidsapp.analyses.core.voxels import VoxelWriter, read_normalised
from bidsapp.dataset.files import write_image
from bidsapp.errors import NeurodxError
from bidsapp.imaging.smooth import smooth
from bidsapp.imaging.volume import Volume
from bidsapp.simulate.brain import tissues
from bidsapp.template import bundled, space


def test_one_cropped_scan_is_filled_at_its_own_scale_and_two_crop_the_mask(tmp_path):
    target = smooth(Volume(bundled.image("target-fdg"), space.AFFINE), 8).data
    writer = VoxelWriter(tmp_path / "voxels.f32", "fdg", 8)
    for scale, slices_lost in ((1, 0), (2, 30), (3, 20), (4, 0)):
        data = scale * target
        data[:, :, :slices_lost] = np.nan
        writer.add(Volume(data, space.AFFINE))
    voxels = writer.finish()
    mask = bundled.mask("brain") & (np.arange(space.SHAPE[2]) >= 20)
    expected = np.outer([4, 2], target[mask].astype(float))
    np.testing.assert_allclose(voxels.gram(np.array([3, 1])), expected @ expected.T, rtol=1e-6)
    (image,) = voxels.images(np.array([1]), lambda block: block)
    np.testing.assert_allclose(image.data, 2 * target * mask, rtol=1e-5)
    assert voxels.filled[0] == 0 < voxels.filled[2] < voxels.filled[1]
    cropped = np.where(np.arange(space.SHAPE[2]) < 30, np.nan, 2 * target)[bundled.mask("brain")]
    np.testing.assert_array_equal(voxels.scan(1).data[bundled.mask("brain")], np.float32(cropped))


@pytest.mark.parametrize("cortex", [0.4, 1.5])
def test_a_gap_in_an_amyloid_scan_follows_its_own_cortex(tmp_path, cortex):
    grey, white = tissues((0, 1), 0.5, 75)
    whole = smooth(
        Volume(grey * np.where(bundled.mask("cerebellum"), 0.5, cortex) + white, space.AFFINE), 10
    ).data
    cut = whole.copy()
    cut[:, :, 68:] = np.nan
    filled = VoxelWriter(tmp_path / "voxels.f32", "amyloid", 10).add(Volume(np.float32(cut), space.AFFINE))
    gaps = np.isnan(cut[bundled.mask("brain")])
    assert filled[gaps].mean() == pytest.approx(whole[bundled.mask("brain")][gaps].mean(), rel=0.08)


def test_an_image_off_the_grid_is_named(tmp_path):
    write_image(tmp_path / "odd.nii.gz", Volume(np.ones((4, 4, 4)), np.eye(4)), {})
    with pytest.raises(NeurodxError, match=r"odd\.nii\.gz is not a brain on the template's grid"):
        read_normalised(tmp_path / "odd.nii.gz")
