"""Which scans a selection takes. Both levels use it, on raw and on processed scans."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bidsapp.dataset.files import read_json
from bidsapp.dataset.tracers import CONTRASTS, UNKNOWN, recognise
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import Selection

_SHORT_NAMES = {
    "subject": "sub",
    "session": "ses",
    "task": "task",
    "acquisition": "acq",
    "tracer": "trc",
    "reconstruction": "rec",
    "run": "run",
    "space": "space",
    "desc": "desc",
}
_SECTIONS = ("pet", "spect", "t1w", "t2w")
# Filter files written for other BIDS-Apps carry these. Each section already implies them.
_IMPLIED = ("datatype", "suffix", "extension")


def entities_of(name: str) -> dict[str, str]:
    """The entities of a file's name, under their short keys.

    >>> entities_of("sub-01_trc-FDG_run-02_pet")
    {'sub': '01', 'trc': 'FDG', 'run': '02'}
    """
    return dict(part.split("-", 1) for part in name.split("_") if "-" in part)


def named_participants(selection: Selection) -> set[str]:
    """The ids that a selection asks for. It takes everyone if there are none."""
    return {f"sub-{label.removeprefix('sub-')}" for label in selection.participant_label}


def participant_folders(root: Path, selection: Selection) -> list[str]:
    """The `sub-` folders of a data set that a selection takes."""
    asked = named_participants(selection) or {path.name for path in root.glob("sub-*")}
    return sorted(name for name in asked if Path(name).name == name and (root / name).is_dir())


class ScanFilter:
    """A selection's sessions, tracers and filter file."""

    def __init__(self, selection: Selection) -> None:
        self._skip_mri = selection.skip_mri
        self._sessions = {label.removeprefix("ses-") for label in selection.session_label}
        self._tracers = {
            recognise(label.removeprefix("trc-")).name.lower() for label in selection.tracer_label
        }
        self._sections = _read_filters(selection.bids_filter_file) if selection.bids_filter_file else {}

    def takes(self, entities: Mapping[str, str], tracer: str, modality: str) -> bool:
        """Whether a scan is selected. One whose tracer is unknown is kept, so that its fault is reported."""
        if self._sessions and entities.get("ses") not in self._sessions:
            return False
        if modality in CONTRASTS:
            return not self._skip_mri and self.fits(entities, modality)
        if self._tracers and tracer.lower() not in self._tracers | {UNKNOWN.name}:
            return False
        return self.fits(entities, modality if modality in self._sections else "pet")

    def fits(self, entities: Mapping[str, str], modality: str) -> bool:
        """Whether the filter file lets a scan through."""
        wanted = self._sections.get(modality.lower(), {})
        return all(any(_fits(key, entities.get(key), value) for value in wanted[key]) for key in wanted)


def _fits(key: str, found: str | None, wanted: Any) -> bool:
    """As in pybids: null asks for an absent entity, `*` for any value, and run 1 is also run 01."""
    if found is None or wanted is None:
        return found is wanted
    if key == "run":
        return wanted == "*" or found.lstrip("0") == str(wanted).lstrip("0")
    return wanted == "*" or found == str(wanted).removeprefix(f"{key}-")


def _read_filters(path: Path) -> dict[str, dict[str, list[Any]]]:
    sections = {name.lower(): part for name, part in read_json(path).items() if name.lower() in _SECTIONS}
    if not sections or not all(isinstance(section, dict) for section in sections.values()):
        raise NeurodxError(
            f'{path} needs a "pet", "spect", "t1w" or "t2w" section of entities, '
            f'such as {{"pet": {{"run": 1}}}}.',
            ExitCode.USAGE,
        )
    filters: dict[str, dict[str, list[Any]]] = {name: {} for name in sections}
    for name, section in sections.items():
        for key, value in section.items():
            if key in _IMPLIED:
                continue
            if key not in _SHORT_NAMES and key not in _SHORT_NAMES.values():
                known = ", ".join(_SHORT_NAMES)
                raise NeurodxError(f"{path}: '{key}' is not an entity. Use {known}.", ExitCode.USAGE)
            filters[name][_SHORT_NAMES.get(key, key)] = value if isinstance(value, list) else [value]
    return filters
