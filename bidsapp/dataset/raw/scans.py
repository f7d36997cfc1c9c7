"""Finding the PET, SPECT and MR scans of a BIDS data set, each with its sidecars and its tracer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bids.layout import BIDSLayout, BIDSLayoutIndexer

from bidsapp.dataset.files import read_json, sidecar_of, stem_of
from bidsapp.dataset.raw.inheritance import describing
from bidsapp.dataset.selection import ScanFilter, entities_of, named_participants, participant_folders
from bidsapp.dataset.tracers import MRI, UNKNOWN, Tracer, identify
from bidsapp.errors import ExitCode, NeurodxError, ScanError
from bidsapp.settings import Selection

_SCAN_NAME = re.compile(r"sub-[A-Za-z0-9+]+(_[a-z]+-[A-Za-z0-9+]+)*_(pet|spect|T1w|T2w)\.nii(\.gz)?")
_IMAGE_NAME = re.compile(r"\.(nii|img|mgz|mnc|dcm|v)(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class RawScan:
    """One image of the input. If it has a `fault`, it cannot be processed."""

    path: Path
    source: str
    """The path within the data set."""
    sidecars: tuple[str, ...]
    metadata: dict[str, Any]
    tracer: Tracer
    fault: str | None = None
    guides: tuple["RawScan", ...] = ()
    """The T1w scans that may lead it to the template, nearest first."""
    mask: Path | None = None
    """The user's own hippocampi."""

    @property
    def name(self) -> str:
        """The file's name without its suffix, unless that is needed to tell a T1w from a T2w."""
        return _name(self.path)

    @property
    def participant(self) -> str:
        return self.source.split("/")[0]


@dataclass
class Inventory:
    """What a selection holds: scans to process, and those passed over with the reason for each."""

    scans: list[RawScan] = field(default_factory=list)
    skipped: list[tuple[RawScan, str]] = field(default_factory=list)
    unselected: list[RawScan] = field(default_factory=list)
    """The selected participants' other scans."""
    t1ws: dict[str, list[RawScan]] = field(default_factory=dict)
    """By participant, from all sessions: what leads a scan must not depend on how jobs are split."""
    without_scans: list[str] = field(default_factory=list)
    misnamed: list[str] = field(default_factory=list)
    """Images whose names do not say whose scan they are."""
    has_description: bool = True


def find_scans(bids_dir: Path, selection: Selection) -> Inventory:
    """Index the selected participants, and no others."""
    inventory, wanted = Inventory(), ScanFilter(selection)
    if not (bids_dir / "dataset_description.json").exists():
        if not any(bids_dir.glob("sub-*")):
            raise NeurodxError(
                f"{bids_dir} is not a BIDS data set: it has no dataset_description.json and no sub-* folder.",
                ExitCode.NOT_BIDS,
            )
        inventory.has_description = False
    participants = participant_folders(bids_dir, selection)
    files = _index(bids_dir, participants if selection.participant_label else None)
    for participant in participants:
        for scan in _scans_among(files[participant] + files[""], bids_dir, inventory.misnamed):
            entities, reason = entities_of(scan.name), _reason_to_skip(scan)
            if scan.tracer == MRI["T1w"] and wanted.fits(entities, "T1w") and not reason:
                inventory.t1ws.setdefault(participant, []).append(scan)
            if not wanted.takes(entities, scan.tracer.name, scan.tracer.modality):
                inventory.unselected.append(scan)
            elif reason:
                inventory.skipped.append((scan, reason))
            else:
                inventory.scans.append(scan)
    asked = named_participants(selection) or set(participants)
    inventory.without_scans = sorted(asked - {scan.participant for scan in inventory.scans})
    return inventory


def _index(root: Path, participants: list[str] | None) -> dict[str, list[Path]]:
    """The files that may concern a scan, by participant; those of the top folder under an empty name."""
    who = "sub-[^/]+" if participants is None else "|".join(map(re.escape, participants))
    within = r"/[^/]+\.[^/]+|/(pet|spect)(/[^/]+)?|/anat(/[^/]*T[12]w\.[^/]+)?"
    others = re.compile(rf"^/(?!([^/]+\.json|({who})(/ses-[^/]+)?({within})?)$)")
    # pybids would leave out spect/ if it validated, and give up on everyone over one broken sidecar.
    indexer = BIDSLayoutIndexer(validate=False, ignore=[others], index_metadata=False)
    files = defaultdict(list)
    for name in BIDSLayout(root, validate=False, indexer=indexer).get(return_type="filename"):
        path = Path(name)
        files["" if path.parent == root else path.relative_to(root).parts[0]].append(path)
    return files


def _scans_among(files: list[Path], root: Path, misnamed: list[str]) -> Iterator[RawScan]:
    by_name = defaultdict(list)
    for path in sorted(files):
        if _is_well_named(path, root):
            by_name[_name(path)].append(path)
        elif _IMAGE_NAME.search(path.name):
            misnamed.append(path.relative_to(root).as_posix())
    sidecars = [path for path in files if path.suffix == ".json"]
    for paths in by_name.values():
        yield _describe(paths, describing(paths[0], sidecars), root)


def _is_well_named(path: Path, root: Path) -> bool:
    """Outputs are placed by the name alone, so the name must agree with the folders."""
    if not _SCAN_NAME.fullmatch(path.name):
        return False
    entities = entities_of(stem_of(path))
    folders = [f"{key}-{entities[key]}" for key in ("sub", "ses") if key in entities]
    datatypes = ("anat",) if _contrast(path) else ("pet", "spect")
    return path.parent.parent == root.joinpath(*folders) and path.parent.name in datatypes


def _contrast(path: Path) -> Tracer | None:
    return MRI.get(stem_of(path).rpartition("_")[2])


def _name(path: Path) -> str:
    return stem_of(path) if _contrast(path) else stem_of(path).rpartition("_")[0]


def _describe(paths: list[Path], sidecars: list[Path], root: Path) -> RawScan:
    path, tracer, fault = paths[0], _contrast(paths[0]) or UNKNOWN, None
    metadata: dict[str, Any] = {}
    names = tuple(sidecar.name for sidecar in sidecars) or (sidecar_of(path).name,)
    try:
        for sidecar in sidecars:
            metadata |= {key: value for key, value in read_json(sidecar).items() if value is not None}
        spect = path.parent.name == "spect" or stem_of(path).endswith("_spect")
        tracer = _contrast(path) or identify(entities_of(_name(path)).get("trc"), metadata, spect)
        if len(paths) > 1:
            raise ScanError(
                f"{paths[1].relative_to(root)} has the same name, and both would give the same outputs. "
                "Remove one, or tell them apart by trc- or run-."
            )
    except NeurodxError as error:
        fault = str(error)
    return RawScan(path, path.relative_to(root).as_posix(), names, metadata, tracer, fault)


def _reason_to_skip(scan: RawScan) -> str | None:
    if entities_of(scan.name).get("rec", "").lower().startswith(("nac", "noac", "nonac")):
        return "it is not corrected for attenuation (rec-nac)"
    if (part := entities_of(scan.name).get("part", "mag")) != "mag":
        return f"it is not a magnitude image (part-{part})"
    return None
