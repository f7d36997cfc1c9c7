"""The whole command that compares 20 preprocessing variants, beside scipy and scikit-learn; one thread.

    python benchmarks/preprocessing.py DIR

DIR receives a simulated SPECT cohort and its derivatives, which later runs reuse. They are not timed.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from time import perf_counter, process_time

import nibabel as nib
import numpy as np
from bootstrap import REPLICATES, peer_bootstrap, report
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from bidsapp.dataset.cohort.gather import gather_cohort
from bidsapp.learning.validation.splits import bootstrap_counts
from bidsapp.settings import GroupSettings, Selection
from bidsapp.simulate import write_cohort
from bidsapp.template import bundled

SMOOTHINGS, VARIANTS, PEER_REPLICATES = 4, 20, 5


def neurodx(folder: Path, *arguments: str) -> float:
    """Run the command, and return its seconds by the clock: its workers' CPU time is not ours to see."""
    start = perf_counter()
    subprocess.run([sys.executable, "-m", "bidsapp", folder / "bids", folder / "out", *arguments], check=True)
    return perf_counter() - start


def peer_seconds(folder: Path) -> float:
    """One smoothing and a few replicates of one variant, scaled up to the whole comparison."""
    cohort = gather_cohort(folder / "bids", folder / "out", Selection(), GroupSettings())
    brain, start, rows = bundled.mask("brain"), process_time(), []
    for scan in cohort.scans.values():
        data = np.nan_to_num(nib.load(scan.normalised["affine"]).get_fdata(dtype=np.float32))
        values = gaussian_filter(data, 12 / 2 / np.sqrt(8 * np.log(2)))[brain]
        rows.append(values / values[values >= np.quantile(values, 0.75)].mean())
    smoothing_s = process_time() - start
    labels = (cohort.people["label"] == "AD").to_numpy()
    _, replicate_s = peer_bootstrap(np.array(rows), labels, bootstrap_counts(labels, PEER_REPLICATES))
    return SMOOTHINGS * smoothing_s + VARIANTS * REPLICATES * replicate_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "bids").exists():
        write_cohort(folder / "bids", counts={"CN": 28, "AD": 28}, modality="spect")
    neurodx(folder, "participant", "--preset", "spect-pca-fda")
    ours_s = neurodx(folder, "group", "--analysis", "preprocessing", "--nprocs", "1")
    print(f"{VARIANTS} variants of {REPLICATES} replicates; neurodx with its start, baselines and report")
    report(ours_s, peer_seconds(folder), f"one smoothing and {PEER_REPLICATES} replicates")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
