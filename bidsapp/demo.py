"""The `neurodx-demo` command: simulate a cohort, run both levels on it, and apply its model to new people."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from bidsapp import cli
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import Execution
from bidsapp.settings.environment import ONE_THREAD, choose_folders, worker_count

PEOPLE = ("CN=36", "sMCI=14", "pMCI=14", "AD=32")
NEW_PEOPLE = {"CN": 2, "AD": 3}
SCORES = ("MMSE", "ADAS", "RAVLT")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the demo, and return the exit status."""
    return cli.reporting_errors(lambda: _run(_parser().parse_args(argv)))


def _parser() -> argparse.ArgumentParser:
    parser = cli.Parser(
        prog="neurodx-demo",
        description="Simulate a cohort in DIR/bids, run both levels into DIR/derivatives, and apply the "
        "model to DIR/new-patients. "
        "The figures test the software; they are never clinical accuracy.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--simulate-only", action="store_true", help="Stop once DIR/bids is written.")
    parser.add_argument(
        "--modality", choices=("pet", "spect", "none"), default="pet", help="FDG-PET, ECD SPECT or MRI alone."
    )
    parser.add_argument(
        "--mri",
        nargs="*",
        choices=("T1w", "T2w"),
        default=["T1w"],
        help="MRI of the first visit; none if the option stands alone. Default: T1w.",
    )
    parser.add_argument(
        "--people",
        nargs="+",
        default=PEOPLE,
        metavar="GROUP=N",
        help=f"Controls, stable and converting MCI, and Alzheimer dementia. Default: {' '.join(PEOPLE)}.",
    )
    parser.add_argument("--random-seed", type=_natural, default=0, metavar="N", help="Seed of the cohort.")
    parser.add_argument("--nprocs", type=_natural, metavar="N", help="Worker processes. Default: all cores.")
    return parser


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _counts(people: Sequence[str]) -> dict[str, int]:
    pairs = [entry.partition("=")[::2] for entry in people]
    if not all(count.isdecimal() for _, count in pairs):
        raise NeurodxError(f"--people takes entries such as {' '.join(PEOPLE)}.", ExitCode.USAGE)
    return {group: int(count) for group, count in pairs}


def _run(args: argparse.Namespace) -> int:
    counts, nprocs = _counts(args.people), worker_count(Execution(nprocs=args.nprocs))
    modality = None if args.modality == "none" else args.modality
    if not (modality or args.mri):
        raise NeurodxError("--modality none needs a kind of --mri.", ExitCode.USAGE)
    os.environ.update(ONE_THREAD)
    choose_folders(args.folder)
    from bidsapp.simulate import write_cohort

    bids_dir, output_dir = args.folder.absolute() / "bids", args.folder.absolute() / "derivatives"
    people = write_cohort(
        bids_dir, counts=counts, modality=modality, mri=args.mri, seed=args.random_seed, nprocs=nprocs
    )
    cli.log.info("%d simulated people are in %s", len(people), bids_dir)
    if args.simulate_only:
        return ExitCode.OK
    for level in (["participant"], ["group", "--scores", *SCORES]):
        if status := _command(bids_dir, output_dir, level, nprocs):
            return status
    models = sorted(output_dir.glob("group/*/model"))
    if not models:
        return ExitCode.OK
    new = args.folder.absolute() / "new-patients"
    # Another seed, since a seed's first people are alike in anatomy whatever their number.
    people = write_cohort(
        new / "bids",
        counts=NEW_PEOPLE,
        modality=modality,
        mri=args.mri,
        seed=args.random_seed + 1,
        nprocs=nprocs,
    )
    status = _command(new / "bids", new / "derivatives", ["participant", "--model", str(models[0])], nprocs)
    truth = ", ".join(f"{person.id} {person.diagnosis_at(0)}" for person in people)
    cli.log.info("The model was not told what these new people were simulated as: %s.", truth)
    return status


def _command(bids_dir: Path, output_dir: Path, level: list[str], nprocs: int) -> int:
    command = [str(bids_dir), str(output_dir), *level, "--nprocs", str(nprocs)]
    print(f"\n$ neurodx {shlex.join(command)}", file=sys.stderr)
    return cli.run_command(command)
