"""Where a scan's outputs lie."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bidsapp.dataset.files import sidecar_of
from bidsapp.dataset.selection import entities_of
from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.template import space

SPACE = f"space-{space.NAME}_res-{space.RESOLUTION}"
REGISTRATIONS = ("affine", "deformable")
COPIES = "sourcedata/regions"
"""Where the user's own template, atlas and masks are kept."""


@dataclass(frozen=True)
class ScanFiles:
    """The names of one scan's outputs. `name` is the input's name without its suffix."""

    output_dir: Path
    name: str
    datatype = "pet"
    """For SPECT too: BIDS has no place for it."""

    @property
    def folder(self) -> Path:
        entities = entities_of(self.name)
        levels = [f"{key}-{entities[key]}" for key in ("sub", "ses") if key in entities]
        return self.output_dir.joinpath(*levels, self.datatype)

    @property
    def qc(self) -> Path:
        return self.folder / f"{self.name}_qc.json"

    @property
    def features(self) -> Path:
        return self.folder / f"{self.name}_features.tsv"

    @property
    def prediction(self) -> Path:
        return self.folder / f"{self.name}_prediction.tsv"

    def image(self, desc: str) -> Path:
        """The `affine`, `deformable`, `suvr` or `zscore` image."""
        return self.folder / f"{self.name}_{SPACE}_desc-{desc}_pet.nii.gz"

    def transform(self, registration: str) -> Path:
        extension = {"affine": "txt", "deformable": "nii.gz"}[registration]
        return (
            self.folder
            / f"{self.name}_from-scan_to-{space.NAME}_mode-image_desc-{registration}_xfm.{extension}"
        )

    def results(self) -> list[Path]:
        """Every file that the scan has now, whichever settings made it, but its verdict and prediction."""
        data = [self.features, *self._data()]
        return [path for path in dict.fromkeys((*data, *map(sidecar_of, data))) if path.exists()]

    def _data(self) -> list[Path]:
        return [*map(self.image, (*REGISTRATIONS, "suvr")), *map(self.transform, REGISTRATIONS)]

    def remove(self) -> None:
        """Remove the scan's outputs: the `_qc.json` before the files that it vouches for."""
        self.withdraw_prediction()
        for path in (self.qc, *self.results()):
            path.unlink(missing_ok=True)

    def withdraw_prediction(self) -> None:
        """Remove what a model made of the scan. The table is written last, and vouches for the rest."""
        for path in (self.prediction, self.image("zscore")):
            path.unlink(missing_ok=True)
            sidecar_of(path).unlink(missing_ok=True)


class AnatFiles(ScanFiles):
    """The names of an MR scan's outputs. `name` keeps the suffix.

    A session's T1w and T2w differ in nothing else, so the T2w's files that have no such suffix get a `desc`.
    """

    datatype = "anat"

    @property
    def qc(self) -> Path:
        return self._path("qc.json", t2w="desc-T2w_qc.json")

    @property
    def features(self) -> Path:
        return self._path("features.tsv", t2w="desc-T2w_features.tsv")

    @property
    def labels(self) -> Path:
        return self._path("desc-hippocampus_dseg.nii.gz", t2w="desc-hippocampusT2w_dseg.nii.gz")

    @property
    def label_names(self) -> Path:
        return sidecar_of(self.labels).with_suffix(".tsv")

    @property
    def figure(self) -> Path:
        """Slices of the scan's own voxels, kept so that a page can be drawn without the input."""
        return self._path(f"desc-hippocampus_{self.name[-3:]}.png")

    def image(self, desc: str) -> Path:
        return self._path(f"{SPACE}_desc-{desc}_{self.name[-3:]}.nii.gz")

    def transform(self, registration: str) -> Path:
        return self._path(f"from-{self.name[-3:]}_to-{space.NAME}_mode-image_xfm.nii.gz")

    def _data(self) -> list[Path]:
        return [
            self.image("preproc"),
            self.transform("deformable"),
            self.labels,
            self.label_names,
            self.figure,
        ]

    def _path(self, end: str, t2w: str | None = None) -> Path:
        stem, _, contrast = self.name.rpartition("_")
        return self.folder / f"{stem}_{t2w if t2w and contrast == 'T2w' else end}"


def files_of(output_dir: Path, name: str) -> ScanFiles:
    """The outputs of a raw scan of this name."""
    return (AnatFiles if name.rpartition("_")[2] in CONTRASTS else ScanFiles)(output_dir, name)


def scaled_registration(recipe: dict[str, Any]) -> str:
    """Which normalised image a recipe smooths and scales. Under `none` the identity is filed as `affine`."""
    return "deformable" if recipe["registration"] == "deformable" else "affine"


def page_of(output_dir: Path, participant: str) -> Path:
    """A participant's report."""
    return output_dir / f"{participant}.html"


def scans_of(
    output_dir: Path, participant: str, datatypes: Iterable[str] = ("pet", "anat")
) -> list[ScanFiles]:
    """The scans of one participant that have a `_qc.json`."""
    folder, names = output_dir / participant, []
    for datatype in datatypes:
        found = [*folder.glob(f"{datatype}/sub-*_qc.json"), *folder.glob(f"ses-*/{datatype}/sub-*_qc.json")]
        stems = [path.name.removesuffix("_qc.json") for path in found]
        if datatype == "anat":
            stems = [f"{stem}_T1w".replace("_desc-T2w_T1w", "_T2w") for stem in stems]
        names += sorted(stems)
    return [files_of(output_dir, name) for name in names]
