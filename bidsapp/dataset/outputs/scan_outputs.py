"""Writing one scan's images, transforms and features, and last the `_qc.json` that vouches for them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bidsapp.dataset.files import checksum, sidecar_of, write_image, write_json, write_text
from bidsapp.dataset.outputs.derivatives import AnatFiles, ScanFiles, files_of, page_of
from bidsapp.dataset.outputs.features import COLUMNS, Measured, table_of
from bidsapp.dataset.outputs.processed import read_record, write_record
from bidsapp.dataset.outputs.provenance import fingerprint, further_inputs, library_versions
from bidsapp.dataset.outputs.transforms import write_affine, write_field
from bidsapp.dataset.raw.images import ImageFile
from bidsapp.dataset.raw.scans import RawScan
from bidsapp.errors import NeurodxError, ScanError
from bidsapp.imaging.transform import Transform
from bidsapp.imaging.volume import Volume
from bidsapp.template import space

RESOLUTION = "2 mm isotropic, on TemplateFlow's res-02 grid"


@dataclass(frozen=True)
class Findings:
    """What has been learned about a scan, and written for it, so far."""

    status: str
    reasons: tuple[str, ...]
    measures: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    frames: dict[str, Any] = field(default_factory=dict)
    """Sidecar fields that say which frames were averaged."""
    sha256: str | None = None
    """Of the input image, if it could be processed."""
    written: tuple[Path, ...] = ()
    further_sources: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """Fields of the `_qc.json` that only some kinds of scan have."""


@dataclass(frozen=True)
class ScanOutputs:
    """The outputs that a recipe makes of a scan."""

    scan: RawScan
    recipe: dict[str, Any]
    output_dir: Path

    @property
    def files(self) -> ScanFiles:
        return files_of(self.output_dir, self.scan.name)

    def are_current(self) -> bool:
        """Whether a run with this recipe and code finished on this very image, and left its files whole."""
        try:
            record = read_record(self.files)
            return (
                record["fingerprint"] == fingerprint(self.scan, self.recipe)
                and record["files"] == self._sizes()
                and record["source_sha256"] == checksum(self.scan.path)
            )
        except (NeurodxError, OSError):
            return False

    def begin(self) -> ImageFile:
        """Withdraw what is stale, and open the input."""
        page_of(self.output_dir, self.scan.participant).unlink(missing_ok=True)
        self.files.withdraw_prediction()
        # Only what is stale is removed: another job may be writing the same bytes for this scan just now.
        if self.files.qc.exists() and not self.are_current():
            self.files.remove()
        if self.scan.fault:
            raise ScanError(self.scan.fault)
        return ImageFile(self.scan.path)

    def write_image(self, desc: str, image: Volume, findings: Findings, **fields: Any) -> Path:
        """Write the `affine`, `deformable` or `suvr` image, or an MR scan's `preproc`."""
        units, mri = self.scan.metadata.get("Units"), self.scan.tracer.is_mri
        sidecar = {
            "SkullStripped": mri,
            "Resolution": RESOLUTION,
            **({} if mri else {"TracerName": self.scan.tracer.name}),
            **({"Units": units} if isinstance(units, str) and not mri else {}),
            **findings.frames,
            **fields,
        }
        write_image(self.files.image(desc), image, sidecar | self._origin(findings))
        return self.files.image(desc)

    def write_transform(self, registration: str, template_to_scan: Transform, findings: Findings) -> Path:
        """Write a transform that needs no other beside it."""
        path = self.files.transform(registration)
        description = (
            f"The whole {registration} transform that resamples the scan into {space.NAME}, for ITK."
        )
        sidecar = {"Description": description, **self._origin(findings)}
        if registration == "affine":
            write_affine(path, template_to_scan.matrix, sidecar)
        else:
            write_field(path, template_to_scan, sidecar)
        return path

    def write_features(self, measured: Iterable[Measured], findings: Findings) -> Path:
        """Write the table of regional values."""
        write_json(sidecar_of(self.files.features), COLUMNS | self._origin(findings))
        write_text(self.files.features, table_of(measured))
        return self.files.features

    def write_labels(self, labels: Volume, names: Iterable[str], findings: Findings) -> tuple[Path, ...]:
        """Write an MR scan's regions, numbered from 1, and the table of their names."""
        files = AnatFiles(self.output_dir, self.scan.name)
        sidecar = {"Description": "The hippocampi, on the scan's own grid.", **self._origin(findings)}
        write_image(files.labels, labels, sidecar | {"SpatialReference": sidecar["Sources"][0]})
        write_text(
            files.label_names, "index\tname\n" + "".join(f"{n}\t{name}\n" for n, name in enumerate(names, 1))
        )
        return files.labels, files.label_names

    def seal(self, findings: Findings) -> None:
        """Remove what this run did not write, and record the verdict."""
        kept = {*findings.written, *map(sidecar_of, findings.written)}
        for path in set(self.files.results()) - kept:
            path.unlink(missing_ok=True)
        record = {
            "status": findings.status,
            "reasons": [self._without_paths(reason) for reason in findings.reasons],
            "measures": findings.measures,
            "notes": findings.notes,
            "processed": findings.sha256 is not None,
            "modality": self.scan.tracer.modality,
            "tracer": self.scan.tracer.name,
            "target": self.scan.tracer.target,
            **findings.details,
            "source": f"bids:raw:{self.scan.source}",
            "source_sha256": findings.sha256,
            "further_sha256": further_inputs(self.scan),
            "recipe": self.recipe,
            "libraries": library_versions(),
            "fingerprint": fingerprint(self.scan, self.recipe),
            "files": self._sizes(),
        }
        # Another job may have drawn the page without this scan, and ours may be killed before it draws.
        page_of(self.output_dir, self.scan.participant).unlink(missing_ok=True)
        write_record(self.files, record)

    def _sizes(self) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self.files.results()}

    def _without_paths(self, text: str) -> str:
        """The system's messages name files in full, and outputs are passed on to others."""
        folders = {self.output_dir, self.scan.path.parents[self.scan.source.count("/")]}
        for folder in sorted(folders | {(self.scan.mask or self.scan.path).parent}, reverse=True):
            text = text.replace(f"{folder}{os.sep}", "")
        return text

    def _origin(self, findings: Findings) -> dict[str, Any]:
        return {
            "Sources": [f"bids:raw:{source}" for source in (self.scan.source, *findings.further_sources)],
            "SourceSHA256": findings.sha256,
            "QualityStatus": findings.status,
            "Recipe": self.recipe,
        }
