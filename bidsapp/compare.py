"""The `neurodx-compare` command: whether two output folders agree, and if not, where."""

import argparse
import filecmp
from collections.abc import Sequence
from pathlib import Path

from bidsapp import cli
from bidsapp.errors import ExitCode, NeurodxError

DIFFERENT = 1


def main(argv: Sequence[str] | None = None) -> int:
    """Compare two folders, and return the exit status."""
    return cli.reporting_errors(lambda: _run(_parser().parse_args(argv)))


def _parser() -> argparse.ArgumentParser:
    parser = cli.Parser(
        prog="neurodx-compare",
        description="Tell whether two output folders agree, and name what differs. "
        "The exit status is 0 if they agree, and 1 if not.",
    )
    parser.add_argument("a", metavar="A", type=Path)
    parser.add_argument("b", metavar="B", type=Path)
    parser.add_argument(
        "--tolerance",
        type=float,
        default=1e-3,
        metavar="SHARE",
        help="Relative difference that counts as rounding; 0 for none. Default: %(default)s.",
    )
    return parser


def _run(arguments: argparse.Namespace) -> int:
    from bidsapp.dataset.outputs.differences import difference

    a, b, tolerance = arguments.a, arguments.b, arguments.tolerance
    if not 0 <= tolerance < 1:
        raise NeurodxError(f"--tolerance must be at least 0 and under 1, not {tolerance}.", ExitCode.USAGE)
    in_a, in_b = _names(a), _names(b)
    found = {name: f"only in {a if name in in_a else b}" for name in in_a ^ in_b}
    unequal = [name for name in in_a & in_b if not filecmp.cmp(a / name, b / name, shallow=False)]
    # Grey levels can only have moved if an image did.
    requantised = tolerance > 0 and any(name.endswith(".nii.gz") for name in unequal)
    found |= {
        name: how for name in unequal if (how := difference(a / name, b / name, tolerance, requantised))
    }
    for name, how in sorted(found.items()):
        print(f"{name}: {how}")
    print(
        f"The folders {'differ' if found else 'agree'}. Files: {len(in_a & in_b) - len(unequal)} identical, "
        f"{len({*unequal} - {*found})} equivalent, {len(found)} different."
    )
    return DIFFERENT if found else ExitCode.OK


def _names(folder: Path) -> set[str]:
    """The files, but for the models that earlier runs left."""
    from bidsapp.dataset.outputs.group_outputs import EARLIER_MODELS, GROUP

    if not (folder / "dataset_description.json").is_file():
        raise NeurodxError(
            f"{folder} is not an output folder: it has no dataset_description.json.", ExitCode.MISSING_INPUT
        )
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name for name in names if not name.startswith(f"{GROUP}/{EARLIER_MODELS}/")}
