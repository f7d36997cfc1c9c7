"""Are new controls standard normal? Usage: normal.py BIDS_DIR OUTPUT_DIR, of a processed simulated cohort."""

import sys
from pathlib import Path

import numpy as np

from bidsapp.dataset.cohort.gather import gather_cohort
from bidsapp.dataset.files import read_volume
from bidsapp.model.normal import NormalDatabase
from bidsapp.settings import GroupSettings, Selection

SIZE = 20


def main(bids_dir: Path, output_dir: Path) -> None:
    """Each 20 controls in turn are the database, and the next 20 are new."""
    cohort = gather_cohort(bids_dir, output_dir, Selection(), GroupSettings())
    controls, ages = cohort.people.index[cohort.people["label"] == "CN"], cohort.people["age"]
    sets = [controls[start : start + SIZE] for start in range(0, len(controls) - SIZE + 1, SIZE)]
    found, beyond = {"voxels": [], "regions": [], "asymmetries": []}, []
    for known, new in zip(sets, [*sets[1:], sets[0]], strict=True):
        normal = NormalDatabase.fit(
            lambda p: read_volume(cohort.scans[p].suvr), cohort.means.loc[known], ages
        )
        for person in new:
            own = normal.compare(
                read_volume(cohort.scans[person].suvr), cohort.means.loc[person], ages[person]
            )
            found["voxels"].append(own.z.data[np.isfinite(own.z.data)])
            for name in ("regions", "asymmetries"):
                found[name].append([deviation.z for deviation in getattr(own, name).values()])
            beyond.append(own.extent["low"] > normal.usual_extent["low"])
    for name, parts in found.items():
        z = np.concatenate(parts)
        print(f"{name}: {z.mean():.3f} ± {z.std():.3f}, < -2 {np.mean(z < -2):.2%}, > 2 {np.mean(z > 2):.2%}")
    print(f"{sum(beyond)} of {len(beyond)} are beyond the controls' usual extent")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
