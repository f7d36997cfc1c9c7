"""The mri-texture analysis of 100 people: its time, and what it scores on shuffled labels.

    python benchmarks/mri_texture.py DIR

DIR receives a simulated T1w cohort and its derivatives, which later runs reuse. They are not timed.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from preprocessing import neurodx

from bidsapp.analyses.core.study import Study
from bidsapp.analyses.mri_texture import analysis as mri_texture
from bidsapp.dataset.cohort.gather import gather_cohort
from bidsapp.settings import GroupSettings, Selection
from bidsapp.simulate import write_cohort

SHUFFLES = 200


def shuffled(folder: Path) -> pd.DataFrame:
    """The mean of each variant over shuffles of the labels, with one repeat for each."""
    settings, rng = GroupSettings(repeats=1, permutations=0), np.random.default_rng(0)
    cohort, tables = gather_cohort(folder / "bids", folder / "out", Selection(), settings, "T1w"), []
    for _ in range(SHUFFLES):
        mixed = replace(cohort, people=cohort.people.assign(label=rng.permutation(cohort.people["label"])))
        result = mri_texture.run(Study.of(mixed, cohort.contrasts[0], settings))
        tables += [table.frame for table in result.tables if table.name.endswith(("lda", "nda"))]
    variants = pd.concat(tables).groupby([*mri_texture.Variant._fields])
    return variants[["balanced_accuracy", "auc"]].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args().folder
    write_cohort(folder / "bids", counts={"CN": 50, "AD": 50}, modality=None, mri=["T1w"])
    if not (folder / "out/group.html").exists():
        neurodx(folder, "participant")
    seconds = neurodx(folder, "group", "--preset", "mri-texture", "--nprocs", "1")
    print(pd.read_csv(folder / "out/group/summary.tsv", sep="\t")[["model", "balanced_accuracy", "auc"]])
    print(f"From process start to report, one process: {seconds:.0f} s")
    chance = shuffled(folder)
    print(f"Over {SHUFFLES} shuffles of the labels:\n{chance.round(3)}\n{chance.describe().round(3)}")


if __name__ == "__main__":
    main()
