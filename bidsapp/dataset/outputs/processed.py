"""A processed scan's record, its `_qc.json`, by which later runs and the group level know it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bidsapp.dataset.files import checksum, is_whole, read_json, sealed, write_json
from bidsapp.dataset.outputs.derivatives import REGISTRATIONS, ScanFiles, scans_of
from bidsapp.dataset.selection import ScanFilter, entities_of, participant_folders
from bidsapp.errors import DerivativesError, NeurodxError
from bidsapp.settings import Selection

FORMAT_VERSION = 1
"""Raised whenever a name or a field changes so that an older reader would be misled. Older formats must
still open: see tests/stored/."""


@dataclass(frozen=True)
class ProcessedScan:
    """A scan that the participant level has dealt with. If its status is `fail`, it may have no files."""

    name: str
    participant: str
    session: str | None
    entities: dict[str, str]
    """Under the short keys of the name: sub, ses, trc, rec, run."""
    modality: str
    tracer: str
    target: str
    status: str
    reasons: tuple[str, ...]
    recipe: dict[str, Any]
    """Every setting, checksum and version that shaped the result. Scans with equal recipes can be pooled."""
    suvr: Path
    normalised: dict[str, Path]
    features: Path
    acquisition: dict[str, Any] = field(default_factory=dict)
    """Of MRI: the `plane` of the 2D texture, its two `pixel_mm`, its `slice_mm`, and the `scanner`."""
    source_sha256: str | None = None
    source: str = ""
    """The input's path within its data set."""

    def matches(self, bids_dir: Path) -> bool | None:
        """Whether this data set holds the very image that was processed. None if it holds none there."""
        path = bids_dir / self.source
        with suppress(OSError):
            # A smaller file only stands for an image, as in DataLad or Git LFS.
            if self.source_sha256 and path.is_file() and path.stat().st_size > 1024:
                return checksum(path) == self.source_sha256
        return None


def write_record(files: ScanFiles, record: dict[str, Any]) -> None:
    """Write a scan's `_qc.json`. The verdict is not sealed: someone who has looked may overrule it."""
    verdict, rest = _parts(record | {"format": FORMAT_VERSION})
    write_json(files.qc, verdict | sealed(rest))


def read_record(files: ScanFiles) -> dict[str, Any]:
    """The content of a scan's `_qc.json`, once it is found whole."""
    try:
        record = read_json(files.qc)
    except NeurodxError as error:
        raise DerivativesError(
            f"{error} Mend it, or run the participant level again for it.", error.exit_code
        ) from error
    if isinstance(found := record.get("format"), int) and found > FORMAT_VERSION:
        raise DerivativesError(
            f"{files.qc} is in the newer format {found}, and this neurodx reads format {FORMAT_VERSION}. "
            "Update neurodx."
        )
    verdict, rest = _parts(record)
    match verdict:
        case {"status": "pass" | "warn" | "fail", "reasons": [*reasons]} if is_whole(rest):
            if all(reason and isinstance(reason, str) for reason in reasons):
                return record
    raise DerivativesError(
        f"{files.qc} is damaged, or was edited beyond its status (pass, warn or fail) and its list of "
        "reasons. Run the participant level again for it."
    )


def _parts(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    rest = dict(record)
    return {key: rest.pop(key, None) for key in ("status", "reasons")}, rest


def find_processed(output_dir: Path, selection: Selection, datatype: str = "pet") -> list[ProcessedScan]:
    """The selected scans that have a `_qc.json`, failed ones included, sorted by participant and name.

    `datatype` is "pet" for emission scans, and "anat" for T1w and T2w.
    """
    wanted = ScanFilter(selection)
    scans = (
        _describe(files)
        for participant in participant_folders(output_dir, selection)
        for files in scans_of(output_dir, participant, [datatype])
    )
    return [scan for scan in scans if wanted.takes(scan.entities, scan.tracer, scan.modality)]


def _describe(files: ScanFiles) -> ProcessedScan:
    record, entities = read_record(files), entities_of(files.name)
    return ProcessedScan(
        name=files.name,
        participant=f"sub-{entities['sub']}",
        session=f"ses-{entities['ses']}" if "ses" in entities else None,
        entities=entities,
        modality=record["modality"],
        tracer=record["tracer"],
        target=record["target"],
        status=record["status"],
        reasons=tuple(record["reasons"]),
        recipe=record["recipe"],
        suvr=files.image("suvr"),
        normalised={desc: files.image(desc) for desc in REGISTRATIONS if files.image(desc).exists()},
        features=files.features,
        acquisition=record.get("acquisition", {}),
        source_sha256=record.get("source_sha256"),
        source=record.get("source", "").removeprefix("bids:raw:"),
    )
