"""A region from a voxelwise t test, on people who are then left out of every model that reads it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

from bidsapp.analyses.core.study import Study, design_of
from bidsapp.analyses.core.voxels import Voxels, in_brain
from bidsapp.dataset.cohort.gather import Contrast
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS
from bidsapp.imaging.volume import Volume
from bidsapp.learning.max_t import max_t_test

PAPER_SIZE = 30
PERMUTATIONS = 999
PEAK_P = 0.01
SMALLEST_CLUSTER = 20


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

    @property
    def who(self) -> str:
        """Such as "30 AD and 30 CN"."""
        classes = self.contrast.case, self.contrast.control
        return " and ".join(f"{(self.people == name).sum()} {name}" for name in classes)


def discoveries(study: Study, voxels: Voxels) -> dict[str, Discovery]:
    """The t test of the discovery subset, if there is one, and as a check the same test in the test set."""
    among = {"t-test": discovery_subset(study), "test-set": pd.Index(sorted(study.cohort.held_out), object)}
    if among["t-test"].empty:
        return {}
    return {name: test for name, people in among.items() if (test := _discover(study, voxels, people))}


def _source_contrast(study: Study) -> Contrast:
    """The contrast whose t test gives this one its region."""
    return study.cohort.contrasts[0] if study.settings.share_roi else study.contrast


def discovery_subset(study: Study) -> pd.Index:
    """As many cases as controls, at most half of each class, and none of the test set. It may be empty.

    A class is drawn in the same order for every contrast, so contrasts that share a region agree on it.
    """
    labels, source = study.cohort.people["label"].drop(list(study.cohort.held_out)), _source_contrast(study)
    classes = [labels.index[labels == name].sort_values() for name in (source.case, source.control)]
    most, size = min(map(len, classes)) // 2, study.settings.discovery_size
    if size is None:
        size = PAPER_SIZE if most >= PAPER_SIZE else 0
    size = min(size, most) if min(size, most) >= SMALLEST_CLASS else 0
    rng = np.random.default_rng([study.settings.random_seed, 3])
    place = pd.Series(rng.permutation(len(labels)), labels.index.sort_values())
    return pd.concat([place[people].nsmallest(size) for people in classes]).index.sort_values()


def _discover(study: Study, voxels: Voxels, among: pd.Index) -> Discovery | None:
    """Test the source contrast among these people, if each of its classes has enough of them.

    The region is where the cases' uptake is lower or, if it is so nowhere, higher: in a region of both
    kinds, the two would cancel in the mean.
    """
    source, labels = _source_contrast(study), study.cohort.people["label"]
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


def _clusters(passing: np.ndarray) -> np.ndarray:
    """Voxels join across faces and edges, as in SPM."""
    labels, _ = ndimage.label(passing, ndimage.generate_binary_structure(3, 2))
    return np.where(np.bincount(labels.ravel())[labels] >= SMALLEST_CLUSTER, labels, 0)
