"""Outputs whose input has since been renamed, removed, or found to be of another tracer."""

import logging
from pathlib import Path

from bidsapp.dataset.files import checksum, is_there
from bidsapp.dataset.outputs.derivatives import ScanFiles, page_of, scans_of
from bidsapp.dataset.outputs.processed import read_record
from bidsapp.dataset.raw.scans import Inventory, RawScan
from bidsapp.errors import NeurodxError

log = logging.getLogger(__name__)


def withdraw_outdated(inventory: Inventory, bids_dir: Path, output_dir: Path) -> set[str]:
    """Remove the outputs that the input now contradicts, and return the participants whose pages change.

    An input that is merely absent costs no output: jobs on a cluster often see only their part of a data set.
    """
    present: dict[str, list[RawScan]] = {participant: [] for participant in inventory.without_scans}
    for scan in (*inventory.scans, *inventory.unselected, *(scan for scan, _ in inventory.skipped)):
        present.setdefault(scan.participant, []).append(scan)
    selected = {scan.name for scan in inventory.scans}
    changed = set()
    for participant, scans in present.items():
        for files in scans_of(output_dir, participant):
            if files.name not in selected and _is_superseded(files, scans, bids_dir):
                log.warning("Removed the outputs of %s, which no longer match the input.", files.name)
                page_of(output_dir, participant).unlink(missing_ok=True)
                files.remove()
                changed.add(participant)
    return changed


def _is_superseded(files: ScanFiles, scans: list[RawScan], bids_dir: Path) -> bool:
    """Whether the input has another tracer or another name now, or is gone and never gave a result."""
    try:
        record = read_record(files)
    except NeurodxError:
        return False
    if same := next((scan for scan in scans if scan.name == files.name), None):
        return same.tracer.name != record["tracer"]
    source = bids_dir / record["source"].removeprefix("bids:raw:")
    if is_there(source):
        return False
    if not record["processed"]:
        return source.parent.is_dir()
    if any(scan.path.exists() and checksum(scan.path) == record["source_sha256"] for scan in scans):
        return True
    log.warning(
        "%s is not in the data set, but its outputs are kept and the group level reads them. "
        "If it was withdrawn, delete %s and the files beside it.",
        source.name,
        files.qc,
    )
    return False
