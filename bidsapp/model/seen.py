"""Knowing a training participant again, under any id, without keeping anything of them.

A mark is a short one-way digest of a scan. Only someone who has that scan can compute it.
"""

import hashlib
from pathlib import Path

from bidsapp.dataset.outputs.derivatives import scans_of
from bidsapp.dataset.outputs.features import read_uptake
from bidsapp.dataset.outputs.processed import read_record


def marks_of(output_dir: Path, participant: str) -> set[str]:
    """Of each of a person's scans: its file, and its regional means, which outlast saving the file anew."""
    known = []
    for files in scans_of(output_dir, participant):
        known.append(read_record(files).get("source_sha256"))
        if files.datatype == "pet" and files.features.exists():
            known.append(repr(sorted(read_uptake(files.features)["means"].items())))
    return {hashlib.sha256(f"seen {text}".encode()).hexdigest()[:12] for text in known if text}
