"""The files that describe an output folder as a whole, and the checks before it is written to."""

import os
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from bidsapp import __version__
from bidsapp.dataset.files import optional_json, read_json, sweep, write_bytes, write_json, write_text
from bidsapp.dataset.outputs.derivatives import COPIES
from bidsapp.dataset.outputs.processed import FORMAT_VERSION, find_processed
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import Selection

NAME = "neurodx"
SIMULATOR = "neurodx simulator"
DESCRIPTION = "dataset_description.json"
CITATION = "logs/CITATION.md"

# The validator wants no trailing slashes. The last three are entities that an input's name may bring along.
_IGNORED = (
    "*.html",
    "*.png",
    "/group",
    "*_xfm.*",
    "*_qc.json",
    "*_features.*",
    "*_prediction.*",
    "*_acq-*",
    "*_space-*_space-*",
    "*_desc-*_desc-*",
)


def check_folders(bids_dir: Path, output_dir: Path, work_dir: Path | None) -> None:
    """Refuse folders that would have us write among raw data, or over another program's results."""
    if not bids_dir.is_dir():
        raise NeurodxError(f"The BIDS folder {bids_dir} does not exist.", ExitCode.MISSING_INPUT)
    raw = bids_dir.resolve()
    for role, folder in (("output", output_dir), ("work", work_dir)):
        if folder is None or not folder.resolve().is_relative_to(raw):
            continue
        top = folder.resolve().relative_to(raw).parts[:1]
        if top != ("derivatives",):
            raise NeurodxError(
                f"The {role} folder {folder} would lie among the raw data. "
                f"Choose one outside {bids_dir}, or under {bids_dir / 'derivatives'}.",
                ExitCode.USAGE,
            )
    if (output_dir / DESCRIPTION).exists() and not made_by(NAME, output_dir):
        raise NeurodxError(
            f"{output_dir} holds a data set that {NAME} did not make (see its {DESCRIPTION}). "
            "Choose another output folder.",
            ExitCode.CANNOT_CREATE,
        )


def refuse_other_data_set(bids_dir: Path, output_dir: Path, participants: Collection[str]) -> None:
    """Two data sets often share ids. One that was only renamed still holds the images that were processed."""
    name = _name_of(bids_dir)
    before = optional_json(output_dir / DESCRIPTION).get("RawName", name)
    if before == name or not participants:
        return
    theirs = Selection(participant_label=tuple(participants))
    scans = (scan for datatype in ("pet", "anat") for scan in find_processed(output_dir, theirs, datatype))
    if other := next((scan for scan in scans if scan.source_sha256 and not scan.matches(bids_dir)), None):
        raise NeurodxError(
            f"{output_dir} holds a {other.participant} of the data set {before!r}, and {bids_dir} is "
            f"{name!r}, with other scans. Choose another output folder. If they are one data set, delete "
            f"{output_dir / other.participant}.",
            ExitCode.CANNOT_CREATE,
        )


def describe_output(bids_dir: Path, output_dir: Path) -> None:
    """Create the output folder, with its description and `.bidsignore`."""
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output_dir).close()
    except OSError as error:
        raise NeurodxError(
            f"Cannot write to the output folder {output_dir}: {error.strerror}.", ExitCode.CANNOT_CREATE
        ) from error
    description = {
        "Name": f"{NAME} outputs (research use only)",
        "BIDSVersion": "1.11.1",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": NAME, "Version": __version__}],
        "DatasetLinks": {"raw": _link(bids_dir.resolve(), output_dir.resolve())},
        "RawName": _name_of(bids_dir),
        "FormatVersion": FORMAT_VERSION,
    }
    write_json(output_dir / DESCRIPTION, description)
    ignore = output_dir / ".bidsignore"
    present = ignore.read_bytes().splitlines() if ignore.exists() else []
    write_bytes(ignore, b"\n".join(dict.fromkeys([*present, *map(str.encode, _IGNORED)])) + b"\n")


def write_citation(output_dir: Path, markdown: str, bibtex: str) -> None:
    """Write the references to `logs/`, and then the methods text."""
    write_text((output_dir / CITATION).with_suffix(".bib"), bibtex)
    write_text(output_dir / CITATION, markdown)


def tidy(output_dir: Path, folders: Iterable[str | Path] = ()) -> None:
    """Clear what killed runs left in these folders, and among the files that all jobs write."""
    sweep(output_dir, below=False)
    for name in ("logs", COPIES, *folders):
        sweep(output_dir / name)


def made_by(name: str, folder: Path) -> bool:
    """Whether a data set's description names this as the first of its makers."""
    try:
        return read_json(folder / DESCRIPTION)["GeneratedBy"][0]["Name"] == name
    except (NeurodxError, LookupError, TypeError):
        return False


def _name_of(bids_dir: Path) -> str:
    with suppress(NeurodxError):
        return str(read_json(bids_dir / DESCRIPTION).get("Name", ""))
    return ""


def _link(bids_dir: Path, output_dir: Path) -> str:
    """A relative link, unless that would spell out the user's folders: then where BIDS would keep a copy."""
    link = Path(os.path.relpath(bids_dir, output_dir))
    near = bids_dir.is_relative_to(output_dir) or output_dir.is_relative_to(bids_dir.parent)
    return quote(link.as_posix()) if near else "sourcedata/raw"
