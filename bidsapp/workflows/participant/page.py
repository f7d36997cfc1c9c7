"""A participant's last step: any saved model's predictions, and the page."""

from pathlib import Path
from typing import Any

from bidsapp.dataset.files import write_text
from bidsapp.dataset.outputs.derivatives import ScanFiles, page_of, scans_of
from bidsapp.dataset.outputs.processed import read_record
from bidsapp.errors import NeurodxError
from bidsapp.reports.participant import participant_page
from bidsapp.workflows.participant.prediction import Application, Outcome, predict_scans


def write_page(
    output_dir: Path, participant: str, plan: Application | None = None, **after: Any
) -> list[Outcome]:
    """Apply any model, then report on all of a person's scans. If another job changes one, start again."""
    outcomes = predict_scans(plan, output_dir) if plan else []
    refusals = [f"{outcome.name}: {outcome.text}" for outcome in outcomes if outcome.kind != "predicted"]
    drawn = None
    while drawn != (present := _records(output_dir, participant)):
        drawn = present
        try:
            if present or refusals:
                write_text(page_of(output_dir, participant), participant_page(participant, present, refusals))
            else:
                page_of(output_dir, participant).unlink(missing_ok=True)
        except (NeurodxError, OSError):
            if present == _records(output_dir, participant):
                raise
    return outcomes


def _records(output_dir: Path, participant: str) -> dict[ScanFiles, dict[str, Any]]:
    records = {}
    for files in scans_of(output_dir, participant):
        try:
            records[files] = read_record(files)
        except NeurodxError:
            if files.qc.exists():
                raise
    return records
