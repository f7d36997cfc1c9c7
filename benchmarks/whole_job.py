"""The tables of docs/speed.md: whole commands on simulated scans, beside a script around ANTs SyN.

    pip install ".[benchmark]"
    python benchmarks/whole_job.py DIR [participant] [kinds] [group]

It takes half an hour on two cores, and 15 GB in DIR, which keeps the cohorts for later runs. Memory is the
peak sum of the proportional set sizes of a command's processes, which needs Linux.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scan_kinds import COPIES, write_kinds

from bidsapp.simulate import write_cohort
from bidsapp.template import bundled

COUNTS = {"CN": 190, "sMCI": 70, "pMCI": 70, "AD": 170}
ANALYSES = ("ensemble", "pca-fda", "preprocessing", "radiomics", "fusion", "template", "mri-texture")
SCORES = ("--scores", "MMSE", "ADAS", "RAVLT")
PEER = """
import sys, ants, numpy as np
target, brain = ants.image_read(sys.argv[1]), ants.image_read(sys.argv[2]).numpy() > 0
for path in sys.argv[4:]:
    image = ants.registration(target, ants.image_read(path), "SyN")["warpedmovout"]
    image = ants.smooth_image(image, 10, FWHM=True)
    values = np.sort(image.numpy()[brain])
    ants.image_write(image / values[-len(values) // 4 :].mean(), sys.argv[3])
"""


@dataclass(frozen=True)
class Cost:
    clock_s: float
    cpu_s: float
    memory_mb: float

    def __str__(self) -> str:
        return f"{self.clock_s:.3g} s | {self.cpu_s:.3g} s | {self.memory_mb / 1000:.1f} GB"


def memory_mb(pid: int) -> float:
    with suppress(OSError, IndexError):
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(own) / 1000 + sum(memory_mb(int(child)) for child in children)
    return 0


def measure(*arguments: object) -> Cost:
    """Run Python with these arguments."""
    os.sync()  # The last command's writes are not this one's cost.
    began, used, peak = time.perf_counter(), sum(os.times()[2:4]), 0.0
    command = [sys.executable, *map(str, arguments)]
    env = os.environ | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        while job.returncode is None:
            peak = max(peak, memory_mb(job.pid))
            with suppress(subprocess.TimeoutExpired):
                job.wait(0.5)
    if job.returncode:
        sys.exit(f"The status was {job.returncode} for: {' '.join(command)}")
    return Cost(time.perf_counter() - began, sum(os.times()[2:4]) - used, peak)


def neurodx(bids_dir: Path, out: Path, level: str, people: list[str], nprocs: int, *options: object) -> Cost:
    options = ("--nprocs", nprocs, "--participant-label", *people, *options)
    return measure("-m", "bidsapp", bids_dir, out, level, *options)


def afresh(bids_dir: Path, people: list[str], nprocs: int, *options: object) -> Cost:
    shutil.rmtree(out := bids_dir.with_name("timed"), ignore_errors=True)
    return neurodx(bids_dir, out, "participant", people, nprocs, *options)


def peer_s(scans: list[Path], kind: str, folder: Path) -> float:
    """CPU seconds a scan, without the script's imports."""
    script = ["-c", PEER, bundled.path(f"target-{kind}"), bundled.path("mask-brain"), folder / "peer.nii.gz"]
    return (measure(*script, *scans).cpu_s - measure(*script).cpu_s) / len(scans)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def cohort(folder: Path, modality: str | None, mri: tuple[str, ...] = ()) -> list[str]:
    people = write_cohort(folder / "bids", counts=COUNTS, modality=modality, mri=mri, seed=8, nprocs=2)
    return [person.id for person in people]


def participant(folder: Path) -> None:
    ids, bids_dir, first = cohort(folder, "pet"), folder / "bids", ("--session-label", "M00")
    afresh(bids_dir, ids[:1], 1, *first)  # compiles the kernels
    row("Task", "Clock", "CPU", "Memory")
    row("`--help`", measure("-m", "bidsapp", "--help"))
    row("One participant", afresh(bids_dir, ids[1:2], 1, *first))
    row("200 scans, one process", one := afresh(bids_dir, ids[:200], 1, *first))
    row("200 scans, two processes", two := afresh(bids_dir, ids[:200], 2, *first))
    row("The same, all finished", neurodx(bids_dir, folder / "timed", "participant", ids[:200], 2, *first))
    row("Their group level", neurodx(bids_dir, folder / "timed", "group", ids[:200], 2, *SCORES))
    theirs = peer_s(sorted(bids_dir.glob("*/ses-M00/pet/*.nii.gz"))[:3], "fdg", folder)
    print(f"Two cores give {one.clock_s / two.clock_s:.2f} times the throughput of one.")
    print(f"A scan: {one.cpu_s / 200:.2f} CPU-s. SyN: {theirs:.1f}, or {theirs / one.cpu_s * 200:.0f} times.")


def kinds(folder: Path) -> None:
    row("Scan", "Alone: clock", "CPU", "Memory", "Each further, CPU", "SyN script", "Times ours")
    ids, targets = list(map(str, range(COPIES))), {"spect": "perfusion", "fine": "fdg"}
    for title, bids_dir, options in write_kinds(folder / "kinds"):
        afresh(bids_dir, ids[:1], 1, *options)
        alone, many = (afresh(bids_dir, people, 1, *options) for people in (ids[:1], ids))
        further_s, beside = (many.cpu_s - alone.cpu_s) / (COPIES - 1), ["", ""]
        if kind := targets.get(bids_dir.name):
            theirs = peer_s(list(bids_dir.glob("sub-0/pet/*.nii.gz")), kind, folder)
            beside = [f"{theirs:.3g} s", f"{theirs / further_s:.0f}"]
        row(title, alone, f"{further_s:.2f} s", *beside)


def group(folder: Path) -> None:
    ids = cohort(folder, "pet")
    cohort(folder / "mri", None, ("T1w",))
    for own in (folder, folder / "mri"):
        neurodx(own / "bids", own / "out", "participant", ids, 2, "--session-label", "M00")
    row("Analysis", "50 people: clock", "CPU", "Memory", "500 people: clock", "CPU", "Memory")
    for name in (*ANALYSES, None):
        own = folder / "mri" if name == "mri-texture" else folder
        options = [*SCORES, *(["--analysis", name] if name else [])]
        # The first run compiles the kernels.
        _, *costs = (neurodx(own / "bids", own / "out", "group", ids[:n], 2, *options) for n in (50, 50, 500))
        row(f"`{name}`" if name else "The default, without MRI", *costs)


def main() -> None:
    parts = {part.__name__: part for part in (participant, kinds, group)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(parts)}. Default: all.")
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args.folder)
        print()


if __name__ == "__main__":
    main()
