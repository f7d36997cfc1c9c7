"""The group level of Li et al. (2019) as a whole command: 422 people, a second cohort of 44, and 500 splits.

    python benchmarks/radiomics_study.py DIR

DIR receives a simulated FDG cohort and its derivatives, which later runs reuse.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from whole_job import measure, row

from bidsapp.simulate import write_cohort

SECOND_COHORT = 22


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args().folder
    write_cohort(folder / "bids", counts={"CN": 184, "sMCI": 65, "pMCI": 65, "AD": 152})
    people = pd.read_csv(folder / "bids/participants.tsv", sep="\t", index_col=0)
    second = (people.groupby("diagnosis").cumcount() < SECOND_COHORT) & (people["diagnosis"] != "MCI")
    people["cohort"] = np.where(second, "second", "first")
    people["cohort"].to_csv(folder / "bids/phenotype/cohort.tsv", sep="\t")

    command = ["-m", "bidsapp", folder / "bids", folder / "out"]
    options = ["--preset", "fdg-radiomics", "--nprocs", 2]
    row("Level", "Clock", "CPU", "Memory")
    row("participant", measure(*command, "participant", *options))
    row("group", measure(*command, "group", *options, "--test-set", "cohort:second"))
    summary = pd.read_csv(folder / "out/group/summary.tsv", sep="\t")
    print(summary.pivot_table("balanced_accuracy", "model", "contrast", sort=False).round(2))


if __name__ == "__main__":
    main()
