import numpy as np
from PIL import ImageColor

from bidsapp.reports.drawing import slices
from bidsapp.template import space

X, Y, Z = np.moveaxis(np.moveaxis(np.indices(space.SHAPE), 0, -1) * 2 + space.AFFINE[:3, 3], -1, 0)
LEFT_FRONT_TOP = (abs(X + 50) < 12) & (abs(Y - 40) < 12) & (abs(Z - 60) < 12)
BLANK = np.zeros(space.SHAPE, np.float32)


def where(picture, colour):
    """The centre of a colour's pixels, as shares of the width and the height."""
    rows, columns = np.nonzero((np.asarray(picture) == ImageColor.getrgb(colour)).all(axis=-1))
    return columns.mean() / picture.width, rows.mean() / picture.height


def test_left_is_left_and_up_is_up():
    for cut, on_the_left in (({"z": [60]}, True), ({"y": [40]}, True), ({"x": [-50]}, False)):
        picture = slices.mosaic(
            LEFT_FRONT_TOP * 1.0,
            cuts_mm=cut,
            colours=("black", "red"),
            top=1,
            contours={"lime": LEFT_FRONT_TOP},
        )
        across, down = where(picture, "red")
        assert (across < 0.5) == on_the_left and down < 0.5
        np.testing.assert_allclose(where(picture, "lime"), (across, down), atol=0.01)


def test_missing_voxels_and_both_signs_have_their_own_colours():
    cut = {"z": [60]}
    assert where(slices.mosaic(np.where(X < 0, np.nan, BLANK), cuts_mm=cut), slices.MISSING)[0] < 0.3
    picture = slices.mosaic(BLANK, cuts_mm=cut, overlay=LEFT_FRONT_TOP[::-1] * 1.0 - LEFT_FRONT_TOP)
    assert where(picture, slices.SIGNED[0])[0] < 0.5 < where(picture, slices.SIGNED[-1])[0]


def test_the_cuts_through_a_mask_show_it_even_if_its_centre_is_empty():
    mask = np.zeros(space.SHAPE, bool)
    mask[20:24, 30:33, 10:12] = mask[70, 90, 70] = True
    cuts = slices.through(mask)
    assert (cuts["y"][0], cuts["z"][0]) == tuple((space.AFFINE @ [0, 30, 10, 1])[1:3])
