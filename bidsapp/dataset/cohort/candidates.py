"""Everyone who could be compared on one kind of scan, before any contrast is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bidsapp.dataset.cohort.protocols import one_protocol
from bidsapp.dataset.cohort.scan_choice import ScanChoice, select_scans
from bidsapp.dataset.outputs.description import SIMULATOR, made_by
from bidsapp.dataset.outputs.processed import ProcessedScan
from bidsapp.dataset.people.contrasts import Contrast, choose_contrasts
from bidsapp.dataset.people.conversions import CONTRAST, CONVERTER, STABLE, Conversions, read_classes
from bidsapp.dataset.people.labels import Labels
from bidsapp.dataset.people.phenotypes import Phenotypes, Visits
from bidsapp.dataset.people.unmatched import unmatched_warnings, without_scan
from bidsapp.dataset.selection import named_participants, participant_folders
from bidsapp.errors import NeurodxError, listed
from bidsapp.settings import GroupSettings, Selection


@dataclass(frozen=True, eq=False)
class Candidates:
    """What the records and the tables say. Those in `labels.classes` have a usable scan and a class."""

    processed: list[ProcessedScan]
    phenotypes: Phenotypes
    choice: ScanChoice
    visits: Visits
    labels: Labels
    conversions: Conversions | None
    protocols: pd.DataFrame
    left_out: dict[str, str]
    warnings: tuple[str, ...]
    simulated: bool
    bids_dir: Path
    output_dir: Path

    def contrasts(self, requested: Sequence[str]) -> tuple[Contrast, ...]:
        """Those asked for, or the usual ones. An error tells who was lost on the way."""
        lost = listed((f"{person}: {reason}" for person, reason in sorted(self.left_out.items())), 3)
        hint = " ".join([*self.warnings, f"Left out: {lost}." if lost else ""])
        if self.conversions and not requested and not {CONVERTER, STABLE} <= {*self.labels.classes.values()}:
            raise NeurodxError(
                f"--converted-within {self.conversions.rule.years:g} (years) leaves no converter, or nobody "
                f"stable. {hint.strip()}"
            )
        return choose_contrasts(self.labels, requested or ([CONTRAST] if self.conversions else []), hint)


def find_candidates(
    bids_dir: Path, output_dir: Path, selection: Selection, settings: GroupSettings, kind: str
) -> Candidates:
    """Read the records of one kind of scan, and the tables."""
    processed, phenotypes, choice = select_scans(bids_dir, output_dir, selection, kind)
    sessions = {person: scan.session for person, scan in choice.scans.items()}
    visits, labels, conversions = read_classes(phenotypes, sessions, settings)
    protocols = pd.DataFrame()
    if kind != "pet":
        labels, protocols = one_protocol(choice.scans, labels, settings.pool_voxel_sizes)
    folders = {person for root in (bids_dir, output_dir) for person in participant_folders(root, Selection())}
    asked = named_participants(selection) or {*folders, *phenotypes.rows}
    unscanned = without_scan(phenotypes, asked - {scan.participant for scan in processed}, folders)
    return Candidates(
        processed,
        phenotypes,
        choice,
        visits,
        labels,
        conversions,
        protocols,
        left_out=unscanned | choice.left_out | labels.unlabelled,
        warnings=(*unmatched_warnings(phenotypes, visits, folders), *labels.warnings),
        simulated=made_by(SIMULATOR, bids_dir),
        bids_dir=bids_dir,
        output_dir=output_dir,
    )
