"""What a scan needs beside itself: a T1w to lead it, a reference region, or the user's hippocampus masks."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from bidsapp.dataset.files import is_there
from bidsapp.dataset.outputs.derivatives import AnatFiles
from bidsapp.dataset.outputs.provenance import is_guided
from bidsapp.dataset.people.phenotypes import Phenotypes, read_phenotypes
from bidsapp.dataset.people.visits import days_between, natural_key
from bidsapp.dataset.raw.regions import USUAL_REFERENCES
from bidsapp.dataset.raw.scans import Inventory, RawScan
from bidsapp.dataset.selection import entities_of
from bidsapp.dataset.tracers import DIRECT
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import ParticipantSettings


def attach_companions(
    inventory: Inventory, settings: ParticipantSettings, bids_dir: Path, output_dir: Path
) -> None:
    """Give each scan its companions, and skip those that cannot do without."""
    masks = _checked_folder(settings.hippocampus_masks, output_dir)
    read, everyone = cache(partial(_tables, bids_dir)), tuple(inventory.t1ws)

    def tables(participant: str) -> Phenotypes:
        # Another person's faulty table must not matter, or the split into jobs would.
        return read(everyone) or read((participant,)) or Phenotypes([])

    scans = []
    for scan in inventory.scans:
        t1ws = inventory.t1ws.get(scan.participant, [])
        if scan.fault:
            scans.append(scan)
        elif scan.tracer.is_mri:
            scans.append(_with_mask(scan, masks) if masks else scan)
        elif lacks := _lacks(scan, bool(t1ws), settings):
            inventory.skipped.append((scan, "; and ".join(lacks)))
        elif is_guided(scan.tracer, settings):
            scans.append(replace(scan, guides=nearest_first(scan, t1ws, tables)))
        else:
            scans.append(scan)
    inventory.scans = scans


def _lacks(scan: RawScan, has_t1w: bool, settings: ParticipantSettings) -> list[str]:
    name, kind, region = scan.tracer.name, scan.tracer.target, settings.reference_region
    lacks: list[str] = []
    if kind in DIRECT:
        return lacks
    if is_guided(scan.tracer, settings) and not has_t1w:
        lacks.append(
            f"{name} fits neither the FDG nor the perfusion target, so it needs a T1w to lead it, "
            f"and {scan.participant} has none in anat/"
        )
    if kind not in USUAL_REFERENCES and not region:
        lacks.append(f"{name} has no usual reference region: name one with --reference-region")
    elif kind in USUAL_REFERENCES and region and region.lower() == "brain":
        lacks.append(f"dividing {kind} by the brain would divide by the disease: change --reference-region")
    return lacks


def nearest_first(
    scan: RawScan, t1ws: list[RawScan], tables: Callable[[str], Phenotypes]
) -> tuple[RawScan, ...]:
    """By time where the tables or the names tell it, and else by the numbers in the sessions' names."""
    own = entities_of(scan.name).get("ses", "")

    def distance(t1w: RawScan) -> tuple[float, float]:
        other = entities_of(t1w.name).get("ses", "")
        if other == own or len(t1ws) == 1:
            return -1, 0
        try:
            days = days_between(tables(scan.participant), scan.participant, f"ses-{own}", f"ses-{other}")
        except NeurodxError:
            days = None
        numbers = [int("".join(re.findall("[0-9]+", label)) or 0) for label in (own, other)]
        return math.inf if days is None else abs(days), abs(numbers[0] - numbers[1])

    return tuple(sorted(t1ws, key=lambda t1w: (distance(t1w), natural_key(t1w.name))))


def _tables(bids_dir: Path, participants: tuple[str, ...]) -> Phenotypes | None:
    """Any T1w of a person can lead, so a faulty table, which the group level reports, stops nothing here."""
    try:
        return read_phenotypes(bids_dir, participants)
    except NeurodxError:
        return None


def _checked_folder(folder: Path | None, output_dir: Path) -> Path | None:
    if folder and not folder.is_dir():
        raise NeurodxError(f"--hippocampus-masks {folder}: there is no such folder.", ExitCode.MISSING_INPUT)
    if folder and folder.resolve().is_relative_to(output_dir):
        raise NeurodxError(
            f"--hippocampus-masks {folder} is in the output folder, whose masks a run replaces. "
            "Copy yours to another.",
            ExitCode.USAGE,
        )
    return folder and folder.resolve()


def _with_mask(scan: RawScan, folder: Path) -> RawScan:
    """A mask is named as ours are. Ours never stands in: a classifier could learn who drew it."""
    nested = AnatFiles(folder, scan.name).labels
    places = [path for gz in (nested, folder / nested.name) for path in (gz, gz.with_suffix(""))]
    found = [path for path in places if is_there(path)]
    if len(found) == 1:
        return replace(scan, mask=found[0])
    return replace(scan, fault=f"--hippocampus-masks must hold one {nested.name}, and holds {len(found)}.")
