"""Scans and regions, as a physician would name them."""

import re
from typing import Any

from bidsapp.dataset.outputs.derivatives import AnatFiles, ScanFiles
from bidsapp.dataset.selection import entities_of

_ENTITIES = {"ses": "session", "acq": "acquisition", "rec": "reconstruction", "run": "run"}
_WORDS = {
    "Sup": "superior",
    "Mid": "middle",
    "Med": "medial",
    "Inf": "inferior",
    "Ant": "anterior",
    "Post": "posterior",
    "Orb": "orbital",
    "Oper": "opercular",
    "Tri": "triangular",
    "Supp": "supplementary",
    "Cerebelum": "cerebellum",
    "Cingulum": "cingulate",
    "signature": "Alzheimer signature",
}


def scan_title(files: ScanFiles, record: dict[str, Any]) -> str:
    """Such as "FDG PET, session M00", from the scan's `_qc.json`."""
    tracer, modality = record["tracer"], record["modality"]
    if isinstance(files, AnatFiles):
        kind = f"{modality} MRI"
    else:
        kind = modality.upper() if tracer == "unnamed" else f"{tracer} {modality.upper()}"
    entities = entities_of(files.name)
    others = (f"{word} {entities[key]}" for key, word in _ENTITIES.items() if key in entities)
    return ", ".join([kind, *others])


def plain_name(region: str) -> str:
    """The signature, or an AAL region, without its abbreviations.

    >>> plain_name("Cingulum_Post"), plain_name("SupraMarginal_L")
    ('Cingulate posterior', 'Supramarginal left')
    """
    words = _WORDS | {"L": "left", "R": "right"}
    return re.sub(r"[^_]+", lambda word: words.get(word[0], word[0]), region).replace("_", " ").capitalize()
