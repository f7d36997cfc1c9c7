"""The mri-texture analysis: its time and memory as a whole command, and what it scores on shuffled labels.

    python benchmarks/mri_texture.py DIR

DIR receives the paper's 24 people as simulated T1w scans, and their derivatives. Cohorts of 50 and 500 are
feature tables drawn to resemble theirs, without scans. Later runs reuse them all, and none of this is timed.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from whole_job import measure, row

from bidsapp.analyses.core.study import Study
from bidsapp.analyses.mri_texture.variants import Variant, fit_variants
from bidsapp.dataset.cohort.gather import Cohort, gather_cohort
from bidsapp.dataset.outputs.derivatives import files_of
from bidsapp.dataset.outputs.processed import read_record, write_record
from bidsapp.settings import GroupSettings, Selection
from bidsapp.simulate import write_cohort

SHUFFLES = 200
SETTINGS = GroupSettings(repeats=1, permutations=0)


def neurodx(title: str, folder: Path, level: str) -> None:
    options = ["--preset", "mri-texture", "--nprocs", 1]
    row(title, measure("-m", "bidsapp", folder / "bids", folder / "out", level, *options))


def write_alike(cohort: Cohort, folder: Path, count: int) -> None:
    """Each person is their class's mean, and a random blend of how the cohort's people differ from theirs."""
    rng, values, classes = np.random.default_rng(0), cohort.hippocampi, cohort.people["label"]
    means = values.groupby(classes).mean()
    residuals = (values - means.loc[classes].to_numpy()).fillna(0).to_numpy()
    labels = pd.Series(np.resize(means.index, count), [f"sub-{n:04}" for n in range(count)], name="dx")
    record = read_record(files_of(cohort.output_dir, next(iter(cohort.scans.values())).name))
    for person, label in labels.items():
        files = files_of(folder / "out", f"{person}_T1w")
        files.folder.mkdir(parents=True)
        write_record(files, record | {"source_sha256": None})
        own = means.loc[label] + rng.normal(size=len(values)) @ residuals / np.sqrt(len(values))
        own.rename("value").to_csv(files.features, sep="\t", na_rep="n/a")
    (folder / "bids").mkdir()
    shutil.copy(cohort.output_dir.parent / "bids/dataset_description.json", folder / "bids")
    labels.to_csv(folder / "bids/participants.tsv", sep="\t", index_label="participant_id")


def shuffled(cohort: Cohort) -> pd.DataFrame:
    """The mean of each variant over shuffles of the labels, with one repeat for each."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(SHUFFLES):
        mixed = replace(cohort, people=cohort.people.assign(label=rng.permutation(cohort.people["label"])))
        for variant, fit in fit_variants(Study.of(mixed, cohort.contrasts[0], SETTINGS)).items():
            rows.append(variant._asdict() | {name: own.value for name, own in fit.model.performance.items()})
    return pd.DataFrame(rows).groupby([*Variant._fields])[["balanced_accuracy", "auc"]].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    root = parser.parse_args().folder
    write_cohort(root / "24/bids", counts={"CN": 12, "AD": 12}, modality=None, mri=["T1w"])
    row("Task", "Clock", "CPU", "Memory")
    neurodx("The participant level", root / "24", "participant")
    cohort = gather_cohort(root / "24/bids", root / "24/out", Selection(), SETTINGS, "T1w")
    for count in (24, 50, 500):
        if not (root / str(count)).exists():
            write_alike(cohort, root / str(count), count)
        neurodx(f"The group level, {count} people", root / str(count), "group")
    chance = shuffled(cohort)
    print(f"Over {SHUFFLES} shuffles of the labels:\n{chance.round(3)}\n{chance.describe().round(3)}")


if __name__ == "__main__":
    main()
