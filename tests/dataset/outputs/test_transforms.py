import nibabel as nib
import nitransforms as nt
import numpy as np
from scipy.spatial.transform import Rotation

from bidsapp.dataset.outputs.transforms import write_affine, write_field
from bidsapp.imaging.transform import GaussianWarp, Transform
from bidsapp.template import space

RNG = np.random.default_rng(0)
LINEAR = Rotation.from_euler("xyz", [35, -10, 20], degrees=True).as_matrix() * [0.9, 1.1, 1]
MATRIX = nib.affines.from_matvec(LINEAR, [40, -900, 15])
CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
POINTS = nib.affines.apply_affine(
    space.AFFINE, np.r_[CORNERS, RNG.random((500, 3))] * (np.array(space.SHAPE) - 1)
)


def test_nitransforms_reads_the_affine(tmp_path):
    write_affine(tmp_path / "xfm.txt", MATRIX, {})
    mapped = nt.linear.load(tmp_path / "xfm.txt", fmt="itk").map(POINTS)
    np.testing.assert_allclose(mapped, nib.affines.apply_affine(MATRIX, POINTS), atol=1e-3)


def test_nitransforms_reads_the_whole_map_from_the_field(tmp_path):
    warp = GaussianWarp([np.linspace(-70, 70, 7)] * 3, 18.0, RNG.normal(0, 3, (3, 7, 7, 7)))
    transform = Transform(MATRIX, (warp,))
    write_field(tmp_path / "xfm.nii.gz", transform, {})
    field = nt.DenseFieldTransform.from_filename(tmp_path / "xfm.nii.gz", fmt="itk")
    np.testing.assert_allclose(field.map(POINTS), transform.map(POINTS), atol=0.05)
