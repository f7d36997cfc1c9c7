"""What the ensemble's members read. The recipe is fixed: only what the cohort lacks is left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bidsapp.analyses.core.study import Study, confound_design
from bidsapp.analyses.core.voxels import Voxels
from bidsapp.learning import Ensemble
from bidsapp.learning.gram import coordinates
from bidsapp.model.person import flat
from bidsapp.model.saved import MRI_TEXTURE, VOXELS


@dataclass(frozen=True, eq=False)
class Block:
    """One member's columns, with a row for each of the study's people."""

    name: str
    title: str
    source: str
    table: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Inputs:
    """The voxels come first. `confounds` are as `confound_design` gives them."""

    blocks: tuple[Block, ...]
    confounds: pd.DataFrame

    @classmethod
    def of(cls, study: Study, voxels: Voxels) -> "Inputs":
        cohort = study.cohort
        mri, texture = cohort.beside("T1w"), cohort.texture.reindex(cohort.people.index)
        volume = np.array([name[1] == "volume" for name in mri], bool)
        signature = np.array([name[0] == "signature" for name in texture], bool)
        tables = (
            ("regions", "regional means", "means", cohort.atlas_means),
            ("signature", "the signature region's mean", "means", cohort.means.filter(["signature"])),
            ("texture", "the signature region's texture", "texture", texture.loc[:, signature]),
            ("mri-volumes", "hippocampal and brain volume", "mri", mri.loc[:, volume]),
            (MRI_TEXTURE, "hippocampal texture", "mri", mri.loc[:, ~volume]),
            ("scores", "test scores", "scores", cohort.scores),
            ("demographics", "age and sex", "demographics", cohort.people[["age", "sex"]]),
        )
        image = pd.DataFrame(coordinates(voxels.gram(study.rows)))
        blocks = [Block(VOXELS, "the voxel pattern", "voxels", image)]
        blocks += [Block(*own[:3], flat(own[3]).iloc[study.rows]) for own in tables if own[3].size]
        return cls(tuple(blocks), confound_design(cohort.confounds).reindex(study.people.index))

    @property
    def X(self) -> np.ndarray:
        tables = (*(block.table for block in self.blocks), self.confounds)
        X = np.hstack([table.to_numpy(float) for table in tables])
        return np.where(np.isfinite(X), X, np.nan)

    def estimator(self, views: tuple[tuple[int, ...], ...] = ()) -> Ensemble:
        widths = tuple(block.table.shape[1] for block in self.blocks)
        return Ensemble(widths, image=True, n_confounds=self.confounds.shape[1], views=views)
