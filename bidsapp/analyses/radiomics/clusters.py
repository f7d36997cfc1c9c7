"""What a t test found: its maps and picture, its clusters by name, and who gave it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.special import ndtri, stdtr

from bidsapp.analyses.core.figures import Slices
from bidsapp.analyses.core.results import Map, Result, Table
from bidsapp.analyses.radiomics.discovery import PEAK_P, SMALLEST_CLUSTER, Discovery
from bidsapp.analyses.radiomics.regions import TITLES
from bidsapp.imaging.volume import Volume
from bidsapp.template import bundled, space

COLUMNS = {
    **{axis: f"The peak's MNI {axis}, in mm." for axis in "xyz"},
    "voxels": "The cluster's size, in voxels of 2 mm.",
    "t": "At the peak; negative where the cases have lower uptake.",
    "z_score": "The normal deviate with the same uncorrected p.",
    "p": "The peak's two-sided p value, corrected for the whole brain.",
    "hemisphere": "Where the cluster lies.",
    "AAL": "The regions of that atlas that hold 5% of the cluster or 20 of its voxels, largest share first.",
    "Brodmann": "Likewise for Brodmann's areas.",
}
PEOPLE = {"participant_id": "The person.", "label": "The person's class."}


def describe(name: str, test: Discovery) -> Result:
    """The t map, the mask, its clusters, and who gave them."""
    title, case, t = TITLES[name], test.contrast.case, test.t.data[test.mask]
    maps = (
        Map(f"{name}-tmap", f"Student's t of {test.who}; negative where the first are lower.", test.t),
        Map(f"{name}-mask", "The voxels that survived correction.", Volume(test.mask, space.AFFINE)),
    )
    frame = test.people.rename_axis("participant_id").reset_index()
    people = Table(f"{name}-people", "", "Left out of every model that reads this region.", frame, PEOPLE)
    tables = (_table(f"{name}-clusters", f"Where {title} lies", test), people)
    if not len(t):
        note = f"In the t test of {test.who}, nothing survived correction, so there are no models of {title}."
        return Result(tables=tables, maps=maps, notes=(note,))
    differs = f"{case} has {'lower' if t[0] < 0 else 'higher'} uptake than {test.contrast.control}"
    note = (
        f"{title.capitalize()} is the {len(t) * abs(np.linalg.det(space.AFFINE)) / 1000:.1f} mL where "
        f"{differs}, found in {test.who}. Its models and their baselines leave these people out."
    )
    kept = Map(
        f"{name}-tmap-masked", "The t map within the mask.", replace(test.t, data=test.t.data * test.mask)
    )
    caption = f"Where {differs}: Student's t of {test.who}, at a corrected p below {PEAK_P}."
    figure = Slices(name, title.capitalize(), caption, {kept.name: ""}, np.abs(t).min() / 2, np.abs(t).max())
    return Result(tables=tables, maps=(*maps, kept), figures=(figure,), notes=(note,))


def _table(name: str, title: str, found: Discovery) -> Table:
    """A row for each cluster, the largest first."""
    atlases = [bundled.atlas(atlas) for atlas in ("AAL", "Brodmann")]
    rows = []
    for where in ndimage.value_indices(found.clusters, ignore_value=0).values():
        mm = (space.AFFINE @ np.vstack([*where, np.ones(len(where[0]))]))[:3]
        peak = np.abs(found.t.data[where]).argmax()
        t = found.t.data[where][peak]
        z = -np.sign(t) * ndtri(stdtr(found.freedom, -abs(t)))
        side = "left" if mm[0].max() <= 0 else "right" if mm[0].min() >= 0 else "both"
        names = (_names(labels[where], known) for labels, known in atlases)
        rows.append((*mm[:, peak].round().astype(int), mm.shape[1], t, z, found.p[where][peak], side, *names))
    frame = pd.DataFrame(rows, columns=[*COLUMNS]).sort_values("voxels", ascending=False, kind="stable")
    description = f"Clusters of {SMALLEST_CLUSTER} voxels or more at a corrected p below {PEAK_P}."
    return Table(name, title, description, frame, COLUMNS, 1 if rows else None)


def _names(labels: np.ndarray, names: dict[int, str]) -> str:
    counts = (
        pd.Series(labels[labels > 0]).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    return "; ".join(names[label] for label in counts.index[counts >= min(20, len(labels) / 20)]) or "n/a"
