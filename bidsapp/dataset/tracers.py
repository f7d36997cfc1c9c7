"""Tracers under their usual spellings, and which registration target fits each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bidsapp.errors import ScanError

DIRECT = ("fdg", "perfusion")
"""The kinds of scan that look alike in everyone, and so have a target of their own. Others need a T1w."""
CONTRASTS = ("T1w", "T2w")


@dataclass(frozen=True)
class Tracer:
    """What a scan shows. Its `target` is one of `DIRECT` or `CONTRASTS`, or amyloid, tau or other."""

    name: str
    modality: str = "pet"
    target: str = "other"
    half_life_s: float | None = None
    window_min: tuple[float, float] | None = None
    """When its static scans are usually made, after injection."""

    @property
    def is_mri(self) -> bool:
        return self.modality in CONTRASTS


_F18_S, _C11_S, _TC99M_S, _I123_S = 6586.2, 1221.8, 21624.0, 47603.0

MRI = {contrast: Tracer("none", contrast, contrast) for contrast in CONTRASTS}
UNKNOWN = Tracer("unknown", target="unknown")
UNNAMED_SPECT = Tracer("unnamed", "spect", "perfusion")
UNNAMED_PET = Tracer("unnamed", "pet", "fdg", _F18_S, (30, 60))
"""Registered as FDG, but never called so, and so never pooled with scans that are known to be FDG."""

_BLANK = "|na|none|unknown|other|solution"
_FLUORINE = "18f|f18|(18)?fluorine(18)?"
_SPECT_NUCLIDES = "(99m)?(technetium)?(tc|technetium)(99m)?|123i|i123|(123)?iodine(123)?"

_SPELLINGS = {
    r"fdg(?!al)|d[eé]s?o(x|ss)[iy].*gl[uy][ck]os|^(18f|f18)?glucose$": replace(UNNAMED_PET, name="FDG"),
    r"ecd|bicisate|neurolite|ethylcysteinate": Tracer("ECD", "spect", "perfusion", _TC99M_S),
    r"hmpao|exametazi[mn]|ceretec|hexamethylpropylene": Tracer("HMPAO", "spect", "perfusion", _TC99M_S),
    r"^(123i|i123)?imp(123i|i123)?$|iofetamine|iodoamphetamine|perfusamine": Tracer(
        "IMP", "spect", "perfusion", _I123_S
    ),
    r"av45|florbetapir|amyvid|^(18f)?fbp$": Tracer("AV45", "pet", "amyloid", _F18_S, (50, 70)),
    r"pib|pittsburgh": Tracer("PIB", "pet", "amyloid", _C11_S, (50, 70)),
    r"fbb|florbetaben|neuraceq": Tracer("FBB", "pet", "amyloid", _F18_S, (90, 110)),
    r"flutemetamol|vizamyl|^(18f)?fmm$": Tracer("flutemetamol", "pet", "amyloid", _F18_S, (90, 110)),
    r"nav4694|azd4694|flutafuranol": Tracer("NAV4694", "pet", "amyloid", _F18_S, (50, 70)),
    r"av1451|flortaucipir|t807|tauvid|^(18f)?ftp$": Tracer("AV1451", "pet", "tau", _F18_S, (75, 105)),
    r"mk6240": Tracer("MK6240", "pet", "tau", _F18_S, (90, 110)),
    r"pi2620": Tracer("PI2620", "pet", "tau", _F18_S, (45, 75)),
    r"ro948": Tracer("RO948", "pet", "tau", _F18_S, (70, 90)),
}


def recognise(spelling: str) -> Tracer:
    """The tracer that a label or a sidecar's text names. One that we do not know keeps its spelling.

    >>> [recognise(text).name for text in ("[18F]FDG", "Tc-99m exametazime", "18FAV45", "UCB-J")]
    ['FDG', 'HMPAO', 'AV45', 'UCBJ']
    """
    letters = _letters(spelling)
    known = (tracer for pattern, tracer in _SPELLINGS.items() if re.search(pattern, letters))
    return next(known, Tracer(letters.upper()))


def identify(label: str | None, metadata: Mapping[str, Any], spect: bool) -> Tracer:
    """A scan's tracer, from its `trc-` label and its sidecar. `spect` tells that it is filed as SPECT."""
    named = [text for text in (label, metadata.get("TracerName")) if _says_something(text)]
    if not named and _says_something(metadata.get("Radiopharmaceutical")):
        named = [metadata["Radiopharmaceutical"]]  # dcm2niix copies this from DICOM
    tracers = [recognise(str(text)) for text in named]
    known = [tracer for tracer in tracers if tracer.target != "other"]
    # A label such as trc-amyloid agrees with any tracer that it could stand for, but not with FDG.
    if len(set(tracers if any(tracer.target in DIRECT for tracer in known) else known)) > 1:
        raise ScanError(f"Its name says trc-{label}, but its TracerName is {named[1]!r}. Make them agree.")
    if not tracers:
        return _unnamed(label, metadata, spect)
    return known[0] if known else replace(tracers[0], modality="spect" if spect else "pet")


def _unnamed(label: str | None, metadata: Mapping[str, Any], spect: bool) -> Tracer:
    """What the modality and the nuclide tell of a scan that names no tracer."""
    fields = ("TracerRadionuclide", "TracerName", "Radiopharmaceutical")
    nuclides = {_letters(text) for text in (label, *map(metadata.get, fields)) if isinstance(text, str)}
    others = sorted(text for text in nuclides if not re.fullmatch(f"{_BLANK}|{_FLUORINE}", text))
    if spect or metadata.get("Modality") in ("NM", "SPECT"):
        return UNNAMED_SPECT
    if not others:
        return UNNAMED_PET
    if all(re.fullmatch(_SPECT_NUCLIDES, text) for text in others):
        return UNNAMED_SPECT
    raise ScanError(
        f"No tracer is named, and its nuclide, {others[0].upper()}, is not FDG's. Give its TracerName."
    )


def _says_something(text: Any) -> bool:
    """Placeholders do not name a tracer, and nor does a nuclide alone."""
    return isinstance(text, str) and not re.fullmatch(
        f"{_BLANK}|{_FLUORINE}|{_SPECT_NUCLIDES}", _letters(text)
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
