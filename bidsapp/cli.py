"""The `neurodx` command. Nothing heavy is imported until the arguments are known to be good."""

import argparse
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from bidsapp import __version__
from bidsapp.errors import ExitCode, NeurodxError, explain
from bidsapp.settings import GroupSettings, ParticipantSettings, Settings
from bidsapp.settings.boutiques import descriptor
from bidsapp.settings.environment import ONE_THREAD, choose_folders
from bidsapp.settings.sources import TITLES, all_specs, assemble, specs
from bidsapp.settings.values import Spec, suggest

LEVELS = {"participant": "participant", "subject": "participant", "group": "group", "dataset": "group"}
INTERRUPTED = 130

log = logging.getLogger("bidsapp")


class Parser(argparse.ArgumentParser):
    """A parser whose errors are ours."""

    def error(self, message: str) -> NoReturn:
        """argparse would exit with 2, which the BIDS execution specification reserves."""
        raise NeurodxError(f"{message}. See {self.prog} --help.", ExitCode.USAGE)


class _PrintDescriptor(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(json.dumps(descriptor(str(parser.description), list(LEVELS)), indent=2))
        parser.exit()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return prefix + super().format(record)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one level, and return the exit status."""
    return reporting_errors(lambda: run_command(sys.argv[1:] if argv is None else argv))


def run_command(argv: Sequence[str]) -> ExitCode:
    """Run one level, and let errors rise."""
    level, settings = parse(argv)
    log.setLevel(logging.DEBUG if settings.execution.verbose else logging.INFO)
    return _run(level, settings)


def reporting_errors(command: Callable[[], int]) -> int:
    """Run a command with its log on the terminal, and turn any error into a message and an exit status."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # A scheduler's time limit, or `docker stop`, must not leave gigabytes in the temporary folder.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(command())
    except KeyboardInterrupt:
        log.error("Interrupted. Run the same command again to go on.")
        return INTERRUPTED
    except Exception as error:
        known = explain(error)
        log.error("%s", known, exc_info=log.isEnabledFor(logging.DEBUG))
        return int(known.exit_code)
    finally:
        signal.signal(signal.SIGTERM, before)
        log.removeHandler(handler)


def parse(argv: Sequence[str]) -> tuple[str, Settings]:
    """The level, `participant` or `group`, and the settings."""
    namespace, unknown = build_parser().parse_known_args(argv)
    typed = vars(namespace)
    if unknown:
        word = next((word for word in unknown if word.startswith("-")), unknown[0]).partition("=")[0]
        hint = suggest(word.replace("_", "-"), (spec.flag for spec in all_specs().values()))
        raise NeurodxError(f"There is no option {word}.{hint}", ExitCode.USAGE)
    bids_dir, output_dir, name = (typed.pop(key) for key in ("bids_dir", "output_dir", "level"))
    if name not in LEVELS:
        raise NeurodxError(f"The level must be participant or group, not {name!r}.", ExitCode.UNKNOWN_LEVEL)
    settings = assemble(bids_dir.absolute(), output_dir.absolute(), typed)
    other, section = (
        ("group", GroupSettings) if LEVELS[name] == "participant" else ("participant", ParticipantSettings)
    )
    if idle := [spec.flag for spec in specs(section) if spec.name in typed]:
        log.warning("Only the %s level uses %s.", other, ", ".join(idle))
    if settings.execution.reports_only and LEVELS[name] == "group":
        raise NeurodxError("--reports-only is for the participant level.", ExitCode.USAGE)
    return LEVELS[name], settings


def build_parser() -> argparse.ArgumentParser:
    """The parser of every declared option. It yields text, and only for the options that were typed."""
    parser = Parser(
        prog="neurodx",
        usage="%(prog)s BIDS_DIR OUTPUT_DIR participant|group [OPTIONS]",
        description="From brain PET or SPECT in BIDS to validated classifiers. Research use only.",
        epilog="Flags may also be spelt with underscores.",
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("bids_dir", metavar="BIDS_DIR", type=Path, help="The raw data set. It is only read.")
    parser.add_argument(
        "output_dir", metavar="OUTPUT_DIR", type=Path, help="Folder for derivatives and reports."
    )
    parser.add_argument(
        "level", metavar="LEVEL", help="'participant' processes scans; 'group' then compares people."
    )
    parser.add_argument("--version", action="version", version=f"neurodx {__version__}")
    parser.add_argument(
        "--bids-exec-spec",
        "--bids_exec_spec",
        action=_PrintDescriptor,
        nargs=0,
        help="show the Boutiques descriptor and exit",
    )
    for section, title in TITLES.items():
        group = parser.add_argument_group(title.lower())
        for spec in specs(section):
            shown = [spec.flag, *(alias for alias in spec.option.aliases if len(alias) == 2)]
            flags = (spec.flag, *spec.option.aliases)
            hidden = {*flags, *(f"--{flag[2:].replace('-', '_')}" for flag in flags if len(flag) > 2)} - set(
                shown
            )
            group.add_argument(*shown, help=spec.help.replace("%", "%%"), **_behaviour(spec))
            if hidden:
                group.add_argument(*sorted(hidden), help=argparse.SUPPRESS, **_behaviour(spec))
    return parser


def _behaviour(spec: Spec) -> dict[str, Any]:
    if spec.kind is bool:
        return {"dest": spec.name, "action": "store_true"}
    action = "extend" if spec.count == "+" else "store"
    return {"dest": spec.name, "action": action, "nargs": spec.count, "metavar": spec.metavar}


def _run(level: str, settings: Settings) -> ExitCode:
    os.environ.update(ONE_THREAD)
    with _importing():
        from bidsapp.dataset.outputs.description import check_folders

        check_folders(settings.bids_dir, settings.output_dir, settings.execution.work_dir)
        choose_folders(settings.execution.work_dir or settings.output_dir)
        if level == "participant":
            from bidsapp.workflows.participant.level import run_participant as run
        else:
            from bidsapp.workflows.group.level import run_group as run
    return run(settings)


@contextmanager
def _importing() -> Iterator[None]:
    """Modules are no garbage. Searching them for some, now and in each worker, would cost half a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
