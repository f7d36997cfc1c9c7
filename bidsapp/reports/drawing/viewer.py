"""The volumes that `templates/viewer.js` pages through, small enough to lie within the page."""

import base64
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from bidsapp.reports.drawing import slices
from bidsapp.template import bundled, space

_BOX = np.s_[9:88, 10:105, 2:83]
_LEVELS_PER_Z = 10


def packed(
    suvr: np.ndarray,
    top: float,
    abnormal: np.ndarray,
    sign: int,
    ramp: slices.Ramp,
    named: Callable[[str], str],
) -> dict[str, Any]:
    """Uptake, z times `sign`, and the AAL label, a byte each. Zero is unknown, or outside the brain."""
    labels, names = bundled.atlas()
    brain, z = bundled.mask("brain")[_BOX], abnormal[_BOX]
    levels = (1 + 200 * suvr[_BOX] / top, 128 + _LEVELS_PER_Z * z)
    planes = [np.nan_to_num(own.clip(1, 255).round()) * brain for own in levels]
    content = np.array([*planes, labels[_BOX]], np.uint8).tobytes()
    worst = np.nan_to_num(np.where(labels[_BOX] > 0, z, np.nan), nan=-np.inf).argmax()
    return {
        "data": base64.b64encode(zlib.compress(content, 1)).decode(),
        "shape": z.shape,
        "origin": [space.AFFINE[axis, 3] + space.AFFINE[axis, axis] * _BOX[axis].start for axis in range(3)],
        "start": [int(index) for index in np.unravel_index(worst, z.shape)],
        "uptakeStep": top / 200,
        "zStep": 1 / _LEVELS_PER_Z,
        "sign": sign,
        "ramp": list(slices.palette(tuple(ramp.colours))),
        "range": [ramp.threshold, ramp.limit],
        "names": {index: named(name) for index, name in names.items()},
    }
