"""The participant level's methods text, which covers the scans of all jobs that share an output folder."""

import re
from collections.abc import Mapping
from pathlib import Path

from bidsapp.dataset.files import read_sealed, sealed, write_json
from bidsapp.dataset.outputs.description import CITATION, write_citation
from bidsapp.dataset.tracers import Tracer
from bidsapp.reports.methods import Methods

_PARTS = "logs/methods"


def cite(output_dir: Path, methods: Mapping[Tracer, Methods | None], anew: bool) -> None:
    """File this job's text by kind of scan, and join all kinds. If another job adds one, start again.

    Unless it does something `anew`, a run leaves the group level's fuller text in place.
    """
    if not anew and (output_dir / CITATION).exists():
        return
    for tracer, own in sorted(methods.items(), key=lambda item: item[0].name):
        if own:
            kind = re.sub(r"[^a-z0-9-]", "", f"{tracer.modality}-{tracer.name}".lower())[:60]
            write_json(output_dir / _PARTS / f"{kind}.json", sealed({"Paragraphs": own.paragraphs}))
    written = Methods()
    while written != (present := _joined(output_dir)):
        write_citation(output_dir, present.markdown, present.bibtex)
        written = present


def _joined(output_dir: Path) -> Methods:
    parts = sorted((output_dir / _PARTS).glob("[!.]*.json"))
    texts = (read_sealed(path, "Delete it, and run again.")["Paragraphs"] for path in parts)
    return sum((Methods(tuple(text)) for text in texts), Methods())
