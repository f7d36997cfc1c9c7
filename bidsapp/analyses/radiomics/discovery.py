"""A region from a voxelwise t test, on people who are then left out of every model that reads it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.special import ndtri, stdtr

from bidsapp.analyses.core.results import Table
from bidsapp.analyses.core.study import Study, design_of
from bidsapp.analyses.core.voxels import Voxels, in_brain
from bidsapp.dataset.cohort.gather import Contrast
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS
from bidsapp.imaging.volume import Volume
from bidsapp.learning.max_t import max_t_test
from bidsapp.template import bundled, space

PAPER_SIZE = 30
PERMUTATIONS = 999
PEAK_P = 0.01
SMALLEST_CLUSTER = 20
COLUMNS = {
    **{axis: f"The peak's MNI {axis}, in mm." for axis in "xyz"},
    "voxels": "The cluster's size, in voxels of 2 mm.",
    "t": "At the peak; negative where the cases have lower uptake.",
    "z_score": "The normal deviate with the same uncorrected p.",
    "p_fwe": "The peak's two-sided p value, corrected for the whole brain.",
    "hemisphere": "Where the cluster lies.",
    "AAL": "The regions that hold 5% of the cluster or 20 of its voxels, largest share first.",
    "Brodmann": "Likewise.",
}


@dataclass(frozen=True, eq=False)
class Discovery:
    """The test of `contrast` on `people`. `clusters` numbers the voxels that survived, and is 0 elsewhere."""

    contrast: Contrast
    people: pd.Series
    """Each one's class."""
    t: Volume
    p: np.ndarray
    clusters: np.ndarray
    freedom: int

    @property
    def mask(self) -> np.ndarray:
        return self.clusters > 0


def source_contrast(study: Study) -> Contrast:
    """The contrast whose t test gives this one its region."""
    return study.cohort.contrasts[0] if study.settings.share_roi else study.contrast


def discovery_subset(study: Study) -> pd.Index:
    """As many cases as controls, at most half of each class, and none of the test set. It may be empty.

    A class is drawn in the same order for every contrast, so contrasts that share a region agree on it.
    """
    labels, source = study.cohort.people["label"].drop(list(study.cohort.held_out)), source_contrast(study)
    classes = [labels.index[labels == name].sort_values() for name in (source.case, source.control)]
    most, size = min(map(len, classes)) // 2, study.settings.discovery_size
    if size is None:
        size = PAPER_SIZE if most >= PAPER_SIZE else 0
    size = min(size, most) if min(size, most) >= SMALLEST_CLASS else 0
    rng = np.random.default_rng([study.settings.random_seed, 3])
    place = pd.Series(rng.permutation(len(labels)), labels.index.sort_values())
    return pd.concat([place[people].nsmallest(size) for people in classes]).index.sort_values()


def discover(study: Study, voxels: Voxels, among: pd.Index) -> Discovery | None:
    """Test the source contrast among these people, if each of its classes has enough of them.

    The region is where the cases' uptake is lower or, if it is so nowhere, higher: in a region of both
    kinds, the two would cancel in the mean.
    """
    source, labels = source_contrast(study), study.cohort.people["label"]
    people = labels[among][labels[among].isin([source.case, source.control])]
    cases = (people == source.case).to_numpy(bool)
    if min(cases.sum(), (~cases).sum()) < SMALLEST_CLASS:
        return None
    rows = labels.index.get_indexer(people.index)
    confounds = design_of(study.cohort.confounds, rows)
    found = np.zeros((2, len(voxels.kept)))
    rng = np.random.default_rng([study.settings.random_seed, 4])
    *tested, freedom = max_t_test(voxels.blocks(rows), cases, PERMUTATIONS, rng, confounds)
    found[:, voxels.kept] = tested
    t, p = map(in_brain, found)
    clusters = _clusters((p.data < PEAK_P) & (t.data < 0))
    if not clusters.any():
        clusters = _clusters((p.data < PEAK_P) & (t.data > 0))
    return Discovery(source, people, t, p.data, clusters, freedom)


def cluster_table(name: str, title: str, found: Discovery) -> Table:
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
        rows.append((*mm[:, peak], mm.shape[1], t, z, found.p[where][peak], side, *names))
    frame = pd.DataFrame(rows, columns=[*COLUMNS]).sort_values("voxels", ascending=False, kind="stable")
    description = f"Clusters of {SMALLEST_CLUSTER} voxels or more at a corrected p below {PEAK_P}."
    return Table(name, title, description, frame, COLUMNS, 3 if rows else None)


def _clusters(passing: np.ndarray) -> np.ndarray:
    """Voxels join across faces and edges, as in SPM."""
    labels, _ = ndimage.label(passing, ndimage.generate_binary_structure(3, 2))
    return np.where(np.bincount(labels.ravel())[labels] >= SMALLEST_CLUSTER, labels, 0)


def _names(labels: np.ndarray, names: dict[int, str]) -> str:
    counts = (
        pd.Series(labels[labels > 0]).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    return "; ".join(names[label] for label in counts.index[counts >= min(20, len(labels) / 20)]) or "n/a"
