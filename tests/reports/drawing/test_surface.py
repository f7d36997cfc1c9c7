import numpy as np
import pytest

from bidsapp.reports.drawing import slices, surface
from bidsapp.template import bundled, space

RED = slices.Ramp(("red", "red"), 2, 5)
X, Y, Z = np.moveaxis(np.moveaxis(np.indices(space.SHAPE), 0, -1) * 2 + space.AFFINE[:3, 3], -1, 0)


@pytest.mark.parametrize(
    ("x_mm", "view", "front_is_left"),
    [
        (-46, ("Left", "lateral"), True),
        (46, ("Right", "lateral"), False),
        (-8, ("Left", "medial"), False),
        (8, ("Right", "medial"), True),
    ],
)
def test_a_high_frontal_patch_shows_on_its_own_face_alone(x_mm, view, front_is_left):
    patch = 5.0 * ((abs(X - x_mm) < 7) & (abs(Y - 30) < 8) & (abs(Z - 30) < 8))
    for other in surface.VIEWS:
        pixels = np.asarray(surface.project(patch, *other, RED), int)
        rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 1] > 60)
        assert (len(rows) > 0) == (other == view)
        if other == view:
            assert (columns.mean() < pixels.shape[1] / 2) == front_is_left and rows.mean() < len(pixels) / 2


def test_only_missing_brain_is_slate():
    def slate(data):
        pixels = np.asarray(surface.project(data, "Left", "lateral", RED), int)
        return np.nonzero(pixels[..., 2] - pixels[..., 0] > 8)[0]

    whole = np.where(bundled.mask("brain"), 0.0, np.nan)
    assert not len(slate(whole)) and 0 < slate(np.where(Z > 50, np.nan, whole)).max() < 100
