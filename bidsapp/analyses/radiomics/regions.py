"""The mean uptake and texture of a region, in everyone who may be modelled with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import read_normalised
from bidsapp.dataset.cohort.feature_tables import read_features
from bidsapp.radiomics import vallieres

TITLES = {
    "signature": "the signature region",
    "t-test": "the t-test region",
    "test-set": "the test set's t-test region",
}
REGION = {"region": "signature is fixed beforehand; t-test and test-set come from a t test of other people."}


@dataclass(frozen=True, eq=False)
class Region:
    """What was measured in one of the regions of `TITLES`, for the people of `study`."""

    name: str
    study: Study
    mean: pd.Series
    texture: pd.DataFrame
    rescans: pd.DataFrame
    """The texture of the later scans, for cases too: under permuted labels they are controls."""

    @property
    def title(self) -> str:
        return TITLES[self.name]


def signature_region(study: Study) -> Region:
    """As the participant level measured it."""
    cohort, ids = study.cohort, study.people.index
    later = {person: cohort.rescans[person].scan.features for person in ids if person in cohort.rescans}
    rescans = read_features(later)[1].reindex(columns=cohort.texture.columns)["signature"]
    texture = cohort.texture["signature"].loc[ids]
    return Region("signature", study, cohort.means["signature"][ids], texture, rescans)


def measure_region(name: str, study: Study, mask: np.ndarray) -> Region:
    """From the scaled images. Voxels that a scan lacks are left out of its region."""
    cohort, ids = study.cohort, study.people.index
    later = [person for person in ids if person in cohort.rescans]
    scans = [*(cohort.scans[person] for person in ids), *(cohort.rescans[person].scan for person in later)]
    means, texture = [], []
    for scan in progress(scans, f"Texture of {TITLES[name]}"):
        image = read_normalised(scan.suvr)
        means.append(pd.Series(image.data[mask], dtype=float).mean())
        texture.append(vallieres.features(image.data, mask, image.voxel_mm))
    table, first = pd.DataFrame(texture, [*ids, *later]), len(ids)
    return Region(name, study, pd.Series(means[:first], ids), table[:first], table[first:])
