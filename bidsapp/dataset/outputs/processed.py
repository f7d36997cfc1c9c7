"""A processed scan's record, its `_qc.json`, by which later runs and the group level know it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bidsapp.dataset.files import read_json
from bidsapp.dataset.outputs.derivatives import REGISTRATIONS, ScanFiles, scans_of
from bidsapp.dataset.selection import ScanFilter, entities_of, participant_folders
from bidsapp.errors import NeurodxError
from bidsapp.settings import Selection

FORMAT_VERSION = 1
"""Raised whenever a name or a field changes so that an older reader would be misled."""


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


def read_record(files: ScanFiles) -> dict[str, Any]:
    """The content of a scan's `_qc.json`."""
    record = read_json(files.qc)
    if record.get("format") != FORMAT_VERSION:
        raise NeurodxError(
            f"{files.qc} is in format {record.get('format')}, and this neurodx reads {FORMAT_VERSION}. "
            "Run the participant level again."
        )
    return record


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
    )
