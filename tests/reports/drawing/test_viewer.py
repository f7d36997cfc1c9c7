import base64
import zlib

import numpy as np
import pytest

from bidsapp.reports.drawing import viewer
from bidsapp.reports.names import plain_name
from bidsapp.reports.patient import RAMP
from bidsapp.template import space


def test_the_bytes_hold_uptake_z_and_region_at_the_right_place():

    abnormal, voxel = np.zeros(space.SHAPE, np.float32), (25, 35, 57)
    abnormal[voxel] = 4.2
    packed = viewer.packed(abnormal / 10 + 0.5, 1.0, abnormal, -1, RAMP, plain_name)
    volumes = np.frombuffer(zlib.decompress(base64.b64decode(packed["data"])), np.uint8)
    uptake, z, label = map(int, volumes.reshape(3, *packed["shape"])[:, *packed["start"]])
    assert list(packed["origin"] + 2 * np.array(packed["start"])) == [-46.5, -62.5, 35.5]
    assert ((uptake - 1) * packed["uptakeStep"], (z - 128) * packed["zStep"]) == pytest.approx((0.92, 4.2))
    assert packed["names"][label] == "Angular left"
