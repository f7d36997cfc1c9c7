"""The files of the group level. They replace the last run's only once all have been made."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bidsapp import __version__
from bidsapp.dataset.files import (
    checksum,
    inert,
    partial_in,
    read_sealed,
    sealed,
    sidecar_of,
    sweep,
    write_bytes,
    write_image,
    write_json,
    write_table,
    writing,
)
from bidsapp.imaging.volume import Volume
from bidsapp.template import space

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

GROUP = "group"
PAGE = "group.html"
MODEL, MODEL_INDEX = "model", "model.json"
MANIFEST = "files.json"
_SUMMARY = "summary.tsv"
# No manifest lists these, so they outlast later runs.
EARLIER_MODELS = "earlier-models"
TEMPLATE = f"{GROUP}/template/study-template.nii.gz"
TEMPLATE_PAGE = "template.html"


@dataclass(frozen=True)
class GroupFolder:
    """A folder of results. `about` goes into every sidecar."""

    path: Path
    about: Mapping[str, Any]

    def table(self, name: str, frame: pd.DataFrame, description: str, columns: Mapping[str, str]) -> None:
        """Write a table, in which no text can pass for a spreadsheet's formula."""
        text = frame.select_dtypes(exclude=["number", "bool"])
        frame = frame.assign(
            **{column: text[column].astype("category").map(inert, "ignore") for column in text}
        ).rename(columns=inert)
        meanings = {inert(name): {"Description": columns[name]} for name in columns if inert(name) in frame}
        write_table(self.path / f"{name}.tsv", frame, self._sidecar(description) | meanings)

    def lines(self, name: str, lines: Iterable[str], description: str) -> None:
        """Write a table that is too large to hold in memory."""
        path = self.path / f"{name}.tsv"
        write_json(sidecar_of(path), self._sidecar(description))
        write_bytes(path, (line.encode() for line in lines))

    def image(self, name: str, volume: Volume, description: str) -> None:
        """Write a map in template space."""
        where = {"SpatialReference": space.NAME, "Resolution": "2 mm"}
        write_image(self.path / f"{name}.nii.gz", volume, self._sidecar(description) | where)

    def figure(self, file_name: str, content: bytes, description: str) -> None:
        """Write a picture."""
        path = self.path / "figures" / file_name
        write_bytes(path, content)
        write_json(path.with_suffix(".json"), self._sidecar(description))

    def _sidecar(self, description: str) -> dict[str, Any]:
        return {"Description": description, "Use": "Research use only.", "Version": __version__, **self.about}


def publish(output_dir: Path, staged: Iterable[Path], page: str) -> None:
    """Merge the staged folders into `group/`, in place of what earlier runs wrote. Users' files stay.

    All is copied under hidden names first, so that a full disk costs none of the last run's results.
    """
    folder = output_dir / GROUP
    new = {
        path.relative_to(root).as_posix(): path
        for root in staged
        for path in root.rglob("*")
        if path.is_file()
    }
    manifest = folder / MANIFEST
    remedy = f"Move {folder} away, and run again."
    old = set(read_sealed(manifest, remedy)["Files"]) if manifest.exists() else set()
    sweep(folder)
    try:
        # The summary and the page arrive last and leave first: they vouch for the rest.
        names = sorted(new, key=lambda name: name == _SUMMARY)
        copies = {folder / name: _hidden_copy(new[name], folder, name) for name in names}
        write_bytes(hidden_page := partial_in(folder), page.encode())
        # Both runs' files are listed, so that whatever an interrupted run leaves is cleared by the next.
        _list(manifest, old | set(new))
        with writing(folder):
            for path in (output_dir / PAGE, folder / _SUMMARY):
                path.unlink(missing_ok=True)
            _set_models_aside(folder, old, new)
            _remove(folder, old)
        for path, copy in copies.items():
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                copy.replace(path)
        _list(manifest, new)
        hidden_page.unlink()  # It only held the room: `group/` may be a link to another disk.
        write_bytes(output_dir / PAGE, page.encode())
    finally:
        sweep(folder, below=False)


def _hidden_copy(source: Path, folder: Path, name: str) -> Path:
    with writing(folder / name):
        return shutil.copyfile(source, partial_in(folder))


def _list(manifest: Path, names: Iterable[str]) -> None:
    content = {"Description": "The files that the next group run replaces.", "Files": sorted(names)}
    write_json(manifest, sealed(content))


def _set_models_aside(folder: Path, old: set[str], new: Mapping[str, Path]) -> None:
    """A model may be in use, and its cohort since changed, so that no run could make it again."""
    for index in sorted(folder.glob(f"*/{MODEL}/{MODEL_INDEX}")):
        name, digest = index.relative_to(folder).as_posix(), checksum(index)
        if name not in old or (name in new and checksum(new[name]) == digest):
            continue
        kept = folder / EARLIER_MODELS / f"{index.parents[1].name}_{digest[:12]}"
        if not kept.exists():
            kept.parent.mkdir(exist_ok=True)
            index.parent.rename(kept)
        log.warning("The model that was in %s is now in %s.", index.parent, kept)


def _remove(folder: Path, names: set[str]) -> None:
    """Remove the named files, and the folders that this empties. Nothing outside `folder` is touched."""
    for path in sorted(folder.rglob("*"), reverse=True):
        name = path.relative_to(folder).as_posix()
        if name in names:
            path.unlink()
        elif path.is_dir() and any(other.startswith(f"{name}/") for other in names):
            with suppress(OSError):
                path.rmdir()
