"""Close-ups of the hippocampi in a scan's own voxels. They reach nowhere near the face."""

import numpy as np
from PIL import Image

from bidsapp.imaging.mri.normalise import Structure
from bidsapp.imaging.mri.quality import SIDE_NAMES
from bidsapp.imaging.mri.regions import PLANES, Square, as_shown, slice_axis
from bidsapp.reports.drawing import slices

COLOURS = {"Hippocampus": "#ffb020", "Square for 2D texture": "#35c4ff"}


def close_ups(structure: Structure, squares: dict[str, Square]) -> Image.Image:
    """A row for each side: the square's slice, coronal cuts through head, body and tail, and a sagittal."""
    scan, rows = structure.corrected, []
    for side, square in squares.items():
        voxels = structure.hippocampi[side].voxels
        reach = slices.CLOSE_UP_MM / 2 / scan.voxel_mm
        middle = (voxels.min(axis=0) + voxels.max(axis=0) + 1) / 2
        low = np.maximum(np.minimum(middle - reach, voxels.min(axis=0)), 0).astype(int)
        high = np.ceil(np.maximum(middle + reach, voxels.max(axis=0) + 1)).astype(int)
        data, voxels = scan.data[tuple(map(slice, low, high))], voxels - low
        own, box = np.zeros((2, *data.shape), bool)
        own[tuple(voxels.T)] = True
        box[tuple(slice(max(s.start - k, 0), s.stop - k) for s, k in zip(square.box, low, strict=True))] = (
            True
        )

        across = slice_axis(scan)
        cuts = [(across, square.box[across].start - low[across], f"texture ({PLANES[across]})")]
        for name, share in (("head", 0.8), ("body", 0.35), ("tail", 0.1)):
            cuts.append((1, round(np.quantile(voxels[:, 1], share)), name))
        cuts.append((0, round(np.median(voxels[:, 0])), "sagittal"))
        floor, top = np.nanquantile(data, [0.02, 0.98])
        data = (data - floor) / (1.1 * (top - floor) or 1)
        row: list[Image.Image] = []
        for axis, index, name in cuts:
            masks = [as_shown(mask, axis, index) for mask in (own, box)[: 1 if row else 2]]
            contours, caption = (
                dict(zip(COLOURS.values(), masks, strict=False)),
                f"{SIDE_NAMES[side]}, {name}",
            )
            pixel_mm = np.delete(scan.voxel_mm, axis).tolist()
            row.append(slices.close_up(as_shown(data, axis, index), pixel_mm, contours, caption))
        rows.append(row)
    return slices.arrange(rows)
