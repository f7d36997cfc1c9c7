import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bidsapp.errors import NeurodxError
from bidsapp.imaging.smooth import smooth
from bidsapp.register import to_template
from bidsapp.template import bundled, space


@pytest.mark.parametrize(("degrees", "status"), [(15, "pass"), (180, "fail")])
def test_a_known_motion_is_found_and_judged(degrees, status, tmp_path):
    motion = nib.affines.from_matvec(Rotation.from_euler("x", degrees, degrees=True).as_matrix(), [9, -30, 4])
    scan = smooth(bundled.target("perfusion"), 8)
    nib.Nifti1Image(scan.data, motion @ space.AFFINE).to_filename(tmp_path / "scan.nii")
    found = to_template(str(tmp_path / "scan.nii"), "perfusion", "affine")
    points = np.random.default_rng(0).uniform(-50, 50, (20, 3))
    assert np.abs(found.template_to_scan.map(points) - nib.affines.apply_affine(motion, points)).max() < 1
    assert found.quality.status == status and np.array_equal(found.image.affine, space.AFFINE)


def test_errors_name_the_file_or_the_choices(tmp_path):
    with pytest.raises(NeurodxError, match=r"absent\.nii: "):
        to_template(tmp_path / "absent.nii")
    with pytest.raises(NeurodxError, match="'fdg' or 'perfusion'"):
        to_template(tmp_path / "absent.nii", "FDG-PET")
