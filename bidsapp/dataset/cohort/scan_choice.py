"""One processed scan for each person, and the check that they can be pooled."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from bidsapp.dataset.outputs.processed import ProcessedScan, find_processed
from bidsapp.dataset.people.phenotypes import Phenotypes, read_phenotypes
from bidsapp.dataset.people.visits import days_between, earliest_session, natural_key
from bidsapp.dataset.tracers import UNKNOWN
from bidsapp.errors import DerivativesError, ExitCode, NeurodxError, listed
from bidsapp.settings import Selection

# A leap year, and the hours by which two appointments may differ.
RESCAN_DAYS = 367


@dataclass(frozen=True)
class Rescan:
    """A later scan of a person. It shows what repeats, and no classifier is trained or tested on it."""

    scan: ProcessedScan
    days: float


@dataclass
class ScanChoice:
    """The scan of each person who has a usable one, and why the others have none."""

    scans: dict[str, ProcessedScan] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    ordered_by: dict[str, str] = field(default_factory=dict)
    """For people with several sessions: what told their order."""
    passed_over: dict[str, list[ProcessedScan]] = field(default_factory=dict)
    """The other scans of the chosen session."""

    def notes(self, people: Collection[str]) -> list[str]:
        """Which scans were used for these people."""
        sessions = Counter(self.scans[person].session or "no session" for person in people)
        used = listed(f"{name} for {sessions[name]}" for name in sorted(sessions, key=natural_key))
        notes = [
            "One scan was used for each person" + ("." if set(sessions) == {"no session"} else f": {used}.")
        ]
        if bases := [self.ordered_by[person] for person in people if person in self.ordered_by]:
            notes.append(
                f"For people with several sessions ({len(bases)} of {len(people)}), the earliest was used, "
                f"as told by {' or '.join(sorted(set(bases)))}."
            )
        if several := [self.scans[person].name for person in people if person in self.passed_over]:
            notes.append(
                f"Of several scans in a session, the first that did not fail was used: {listed(several)}."
            )
        others = (scan for person in people for scan in self.passed_over.get(person, ()))
        if failed := [_failure(scan) for scan in others if scan.status == "fail"]:
            notes.append(f"Another scan of the same session stands in for these: {'; '.join(failed)}.")
        return notes


def processed_of(output_dir: Path, selection: Selection, kind: str) -> list[ProcessedScan]:
    """The selected scans of one kind: "T1w", "T2w", or "pet" for PET and SPECT."""
    scans = find_processed(output_dir, selection, "pet" if kind == "pet" else "anat")
    return [scan for scan in scans if kind in ("pet", scan.modality)]


def select_scans(
    bids_dir: Path, output_dir: Path, selection: Selection, kind: str = "pet"
) -> tuple[list[ProcessedScan], Phenotypes, ScanChoice]:
    """All processed scans of a selection, their people's tables, and the scan that stands for each person."""
    processed = processed_of(output_dir, selection, kind)
    if not processed:
        scans = "scans" if kind == "pet" else "MRI"
        raise NeurodxError(
            f"{output_dir} holds no processed {scans} of this selection. Run the participant level first.",
            ExitCode.NO_MATCH,
        )
    phenotypes = read_phenotypes(bids_dir, {scan.participant for scan in processed})
    choice = choose_scans(processed, phenotypes)
    if not choice.scans:
        raise NeurodxError(f"Nobody has a usable scan: {listed(choice.left_out.values(), 3)}.")
    return processed, phenotypes, choice


def choose_scans(processed: Sequence[ProcessedScan], phenotypes: Phenotypes) -> ScanChoice:
    """The first usable scan of each person's earliest session.

    A later session never stands in for a failed one: the disease has moved on by then, and a label such as
    "converter" would be read from a scan that already shows the outcome.
    """
    tracers = _one_kind([scan for scan in processed if scan.status != "fail"])
    by_person: dict[str, list[ProcessedScan]] = {}
    for scan in sorted(processed, key=lambda scan: (scan.participant, natural_key(scan.name))):
        by_person.setdefault(scan.participant, []).append(scan)
    choice = ScanChoice()
    for person, everything in by_person.items():
        # A refused amyloid scan has no bearing on which FDG scan came first. One of unknown tracer may have.
        scans = [scan for scan in everything if scan.tracer in (*tracers, UNKNOWN.name)] or everything
        usable = [scan for scan in scans if scan.status != "fail"]
        session = _first_session(choice, phenotypes, person, scans) if usable else None
        first = [scan for scan in scans if scan.session == session or not usable]
        chosen = next((scan for scan in usable if scan.session == session), None)
        if chosen is None:
            later = "; a later session is not used in its place" if usable else ""
            choice.left_out[person] = "; ".join(map(_failure, first)) + later
            continue
        choice.scans[person] = chosen
        if len(first) > 1:
            choice.passed_over[person] = [scan for scan in first if scan is not chosen]
    return choice


def choose_rescans(
    processed: Sequence[ProcessedScan], first: Mapping[str, ProcessedScan], phenotypes: Phenotypes
) -> dict[str, Rescan]:
    """Each person's next usable session within a year, if it was reconstructed and processed alike."""

    def kind(scan: ProcessedScan) -> tuple[object, ...]:
        return scan.recipe, scan.entities.get("rec")

    rescans: dict[str, Rescan] = {}
    for scan in sorted(processed, key=lambda scan: natural_key(scan.name)):
        person, own = scan.participant, first.get(scan.participant)
        if not (own and own.session and scan.session) or scan.session == own.session:
            continue
        if scan.status != "fail" and kind(scan) == kind(own):
            days = days_between(phenotypes, person, own.session, scan.session)
            if days is not None and 0 <= days < (rescans[person].days if person in rescans else RESCAN_DAYS):
                rescans[person] = Rescan(scan, days)
    return rescans


def refuse_mixed_recipes(scans: Collection[ProcessedScan]) -> None:
    """Scans processed in different ways differ for that reason alone, and a classifier would learn it."""
    first = next(iter(scans))
    if all(scan.recipe == first.recipe for scan in scans):
        return
    differences = []
    for setting in sorted({setting for scan in scans for setting in scan.recipe}):
        people: dict[str, list[str]] = {}
        for scan in scans:
            value = json.dumps(scan.recipe[setting], sort_keys=True) if setting in scan.recipe else "not set"
            people.setdefault(value, []).append(scan.participant)
        if len(people) > 1:
            groups = (f"{value} for {listed(people[value], 3)}" for value in sorted(people))
            differences.append(f"{setting} is {', but '.join(groups)}")
    raise DerivativesError(
        f"The scans were not all processed alike: {'; '.join(differences)}. "
        "Run the participant level again for everyone with the same settings."
    )


def refuse_copies(scans: Collection[ProcessedScan], features: pd.DataFrame) -> None:
    """One scan under two ids would train the model that tests it. Its features outlast saving it anew."""
    read = [scan for scan in scans if scan.source_sha256]
    first: dict[str | None, int] = {}
    pairs = {(first.setdefault(scan.source_sha256, row), row) for row, scan in enumerate(read)}
    if read and features.shape[1] >= 10:  # Fewer could agree by chance.
        values = np.nan_to_num(features.loc[[scan.participant for scan in read]].to_numpy(float))
        pairs |= KDTree(values).query_pairs(1e-4, p=np.inf)
    if copies := [f"{read[one].name} = {read[other].name}" for one, other in sorted(pairs) if one != other]:
        raise DerivativesError(
            f"The same image is there under several ids: {listed(copies, 5)}. Correct the data set and "
            "run the participant level again, or name only one of each with --participant-label."
        )


def refuse_changed(scans: Collection[ProcessedScan], bids_dir: Path) -> None:
    """The tables tell of the data set's own images. Outputs of any other may be of someone else."""
    if changed := [scan.source for scan in scans if scan.matches(bids_dir) is False]:
        raise DerivativesError(
            f"These images of {bids_dir} are not the ones that were processed: {listed(changed, 5)}. "
            "Run the participant level again, or name the BIDS folder that the outputs came from."
        )


def mixed_reconstructions(scans: Collection[ProcessedScan]) -> list[str]:
    """A warning where the scans' rec- entities differ."""
    counts = Counter(scan.entities.get("rec", "none") for scan in scans)
    if len(counts) == 1:
        return []
    found = listed(f"{name}: {counts[name]}" for name in sorted(counts))
    return [
        f"The scans have different reconstructions ({found}). If these go with the classes, "
        "a classifier can learn the reconstruction. --bids-filter-file selects one."
    ]


def _one_kind(usable: Sequence[ProcessedScan]) -> set[str]:
    """The tracer of the usable scans, if there are any."""
    kinds = Counter((scan.tracer, scan.modality) for scan in usable)
    tracers = {tracer for tracer, _ in kinds}
    if len(kinds) > 1:
        found = listed(f"{tracer} {modality.upper()}: {n}" for (tracer, modality), n in sorted(kinds.items()))
        flag = f"--tracer-label {min(tracers)}" if len(tracers) > 1 else "--bids-filter-file"
        raise DerivativesError(
            f"Scans of different tracers or modalities are never pooled, and there are {found}. "
            f"Choose one, for example with {flag}.",
            ExitCode.USAGE,
        )
    return tracers


def _first_session(
    choice: ScanChoice, phenotypes: Phenotypes, person: str, scans: Sequence[ProcessedScan]
) -> str | None:
    sessions = {scan.session for scan in scans}
    if len(sessions) == 1:
        return scans[0].session
    if None in sessions:
        raise NeurodxError(
            f"{person} has processed scans both with and without a session, so the earliest is not known. "
            "Remove the stale ones from the output folder, or choose with --session-label."
        )
    session, choice.ordered_by[person] = earliest_session(phenotypes, person, set(filter(None, sessions)))
    return session


def _failure(scan: ProcessedScan) -> str:
    reasons = "; ".join(reason.rstrip(".") for reason in scan.reasons)
    return f"{scan.name} failed ({reasons})" if reasons else f"{scan.name} failed"
