"""The target, reference region, atlas and ROIs of a run: the bundled ones, or the user's."""

import csv
import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from bidsapp.dataset.files import checksum, optional_json, sidecar_of, stem_of
from bidsapp.dataset.raw.images import ImageFile
from bidsapp.dataset.raw.inheritance import describing
from bidsapp.dataset.tracers import DIRECT
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.imaging.volume import Volume
from bidsapp.settings import ParticipantSettings
from bidsapp.template import bundled, custom, flow, space

T = TypeVar("T")
SIGNATURE = "signature"
_INFERIOR = "inferior-cerebellum"
BUNDLED_REFERENCES = (*bundled.REFERENCE_REGIONS, _INFERIOR)
USUAL_REFERENCES = {"fdg": "brain", "perfusion": "brain", "amyloid": "cerebellum", "tau": _INFERIOR}
TEMPLATE_SCANS = "AveragedScans"
"""The field of a study template's sidecar that names its scans."""


@dataclass(frozen=True)
class Source(Generic[T]):
    """An image that a run uses. It is small to pass around, and each process loads it once."""

    option: str
    name: str
    path: Path
    sha256: str
    convert: Callable[[Volume], T]

    def load(self) -> T:
        return _load(self)


@dataclass(frozen=True)
class Regions:
    """Everything in template space that shapes a scan's results."""

    target: Source[Volume] | None
    """The user's, if they gave one."""
    reference: Source[np.ndarray]
    atlas: Source[tuple[np.ndarray, list[int]]]
    atlas_names: tuple[str, ...]
    rois: tuple[Source[np.ndarray], ...]
    averaged: int = 0
    """The people in `target`, if that is a study template."""

    def target_for(self, kind: str) -> Source[Volume]:
        """The registration target of `fdg` or `perfusion` scans."""
        return self.target or _bundled("--template", kind, f"target-{kind}", _as_target)

    def recipe(self, kind: str) -> dict[str, Any]:
        """Names and checksums, with no path of this machine."""
        return {
            "template": self.target.name if self.target else None,
            "template-sha256": self.target_for(kind).sha256 if kind in DIRECT else None,
            **({"template-people": self.averaged} if self.averaged else {}),
            "reference-region": self.reference.name,
            "reference-region-sha256": self.reference.sha256,
            "atlas": self.atlas.name,
            "atlas-sha256": self.atlas.sha256,
            "atlas-names-sha256": hashlib.sha256("\n".join(self.atlas_names).encode()).hexdigest(),
            "roi": [roi.name for roi in self.rois],
            "roi-sha256": [roi.sha256 for roi in self.rois],
        }


def resolve_regions(settings: ParticipantSettings, kind: str = "fdg") -> Regions:
    """Find and check what the options name, so that a bad file stops the run before any scan is touched."""
    region = settings.reference_region or USUAL_REFERENCES.get(kind, "brain")
    if region.lower() == _INFERIOR:
        reference = _bundled("--reference-region", _INFERIOR, "atlas-AAL", _as_inferior_cerebellum)
    elif region.lower() in bundled.REFERENCE_REGIONS:
        reference = _bundled("--reference-region", region.lower(), f"mask-{region.lower()}", custom.as_mask)
    elif region.replace("-", "").isalpha() and not Path(region).is_file():
        known = ", ".join(BUNDLED_REFERENCES)
        raise NeurodxError(f"--reference-region {region}: use one of {known}, or a mask.", ExitCode.USAGE)
    else:
        reference = _users("--reference-region", region, custom.as_mask)
    if settings.atlas is None or settings.atlas.upper() == "AAL":
        atlas = _bundled("--atlas", "AAL", "atlas-AAL", custom.as_labels)
    else:
        atlas = _users("--atlas", settings.atlas, custom.as_labels)
    target = (
        _users("--template", settings.template, _as_target) if settings.template and kind in DIRECT else None
    )
    rois = sorted(
        (_users("--roi", str(roi), custom.as_mask) for roi in settings.roi), key=lambda roi: roi.name
    )
    names = _region_names(atlas)
    taken = Counter([*names, SIGNATURE, *(stem_of(roi.path) for roi in rois)])
    if twice := [name for name, count in taken.items() if count > 1]:
        raise NeurodxError(
            f"Two regions would be named {twice[0]!r}. A --roi takes its file's name: rename it.",
            ExitCode.USAGE,
        )
    scans = optional_json(sidecar_of(target.path)).get(TEMPLATE_SCANS) if target else None
    return Regions(target, reference, atlas, names, tuple(rois), len(scans) if isinstance(scans, list) else 0)


def _as_inferior_cerebellum(_: Volume) -> np.ndarray:
    return bundled.inferior_cerebellum()


def _as_target(volume: Volume) -> Volume:
    return Volume(custom.as_target(volume), space.AFFINE)


@cache
def _bundled(option: str, name: str, file: str, convert: Callable[[Volume], T]) -> Source[T]:
    return Source(option, name, bundled.path(file), checksum(bundled.path(file)), convert)


def _users(option: str, text: str, convert: Callable[[Volume], T]) -> Source[T]:
    path = Path(text).absolute()
    try:
        if not path.is_file():
            if "/" in text or ("." in text and not text.startswith("tpl-")):
                raise NeurodxError("There is no such file.", ExitCode.MISSING_INPUT)
            path = flow.fetch(text)
        source = Source(option, path.name, path, checksum(path), convert)
    except NeurodxError as error:
        raise NeurodxError(f"{option} {text}: {error}", error.exit_code) from error
    source.load()
    return source


@cache
def _load(source: Source[T]) -> T:
    try:
        if checksum(source.path) != source.sha256:
            raise NeurodxError("It changed during the run.")
        return source.convert(ImageFile(source.path).volume())
    except NeurodxError as error:
        raise NeurodxError(f"{source.option} {source.path}: {error}") from error


def _region_names(atlas: Source[tuple[np.ndarray, list[int]]]) -> tuple[str, ...]:
    """A name for each label: from the nearest table beside the image, else its number. No two are alike."""
    tables = describing(atlas.path, atlas.path.parent.glob("*.tsv"))
    given = _read_names(tables[-1]) if tables else {}
    names = {number: given.get(number) or str(number) for number in atlas.load()[1]}
    counts = Counter([*names.values(), SIGNATURE])
    return tuple(name if counts[name] == 1 else f"{name}_{number}" for number, name in names.items())


def _read_names(path: Path) -> dict[int, str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = (row for row in csv.reader(file, delimiter="\t") if "".join(row).strip())
        index, name = map([title.strip().lower() for title in header].index, ("index", "name"))
        names = {int(row[index]): " ".join(row[name].split()) for row in rows}
    except (OSError, ValueError, IndexError, csv.Error) as error:
        raise NeurodxError(
            f"{path} must be UTF-8 text with the tab-separated columns 'index' (whole numbers) and 'name'."
        ) from error
    if len(names) < len(rows):
        raise NeurodxError(f"{path} gives an index more than once.")
    return names
