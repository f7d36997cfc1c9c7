"""Copies of the user's template, atlas and masks, kept with the outputs so that a saved model can have them.

A recipe holds no paths. It finds a copy by the name and the checksum, in any folder of copies.
"""

from pathlib import Path
from typing import Any

from bidsapp.dataset.files import sidecar_of, tsv_line, write_bytes, write_json, write_text
from bidsapp.dataset.outputs.derivatives import COPIES
from bidsapp.dataset.raw.regions import BUNDLED_REFERENCES, TEMPLATE_SCANS, Regions


def copies_of(recipe: dict[str, Any], folder: Path) -> dict[str, list[Path]]:
    """The user's images of each option, as they lie in a folder of copies. Bundled ones have none."""

    def path(name: str, *checksums: str) -> Path:
        return folder / "-".join(checksum[:12] for checksum in checksums) / Path(name).name

    rois = zip(recipe.get("roi", ()), recipe.get("roi-sha256", ()), strict=True)
    found = {"roi": [path(*roi) for roi in rois]}
    if recipe.get("template"):
        found["template"] = [path(recipe["template"], recipe["template-sha256"])]
    if recipe.get("reference-region", "brain") not in BUNDLED_REFERENCES:
        found["reference-region"] = [path(recipe["reference-region"], recipe["reference-region-sha256"])]
    if recipe.get("atlas", "AAL") != "AAL":
        found["atlas"] = [path(recipe["atlas"], recipe["atlas-sha256"], recipe["atlas-names-sha256"])]
    return found


def copied_files(recipe: dict[str, Any], folder: Path) -> list[Path]:
    """Those images, and the atlas's table of names."""
    found = copies_of(recipe, folder)
    return [*(path for paths in found.values() for path in paths), *map(_names_of, found.get("atlas", ()))]


def keep_copies(regions: Regions, kind: str, output_dir: Path) -> None:
    """A study template's sidecar names its people, so its copy only counts them."""
    sources: dict[str, Any] = {
        "template": [regions.target],
        "reference-region": [regions.reference],
        "atlas": [regions.atlas],
    }
    found = copies_of(regions.recipe(kind), output_dir / COPIES)
    for option, paths in found.items():
        for source, path in zip(sources.get(option, regions.rois), paths, strict=True):
            write_bytes(path, source.path.read_bytes())
    if regions.averaged:
        write_json(sidecar_of(found["template"][0]), {TEMPLATE_SCANS: [None] * regions.averaged})
    for path in found.get("atlas", ()):
        rows = [("index", "name"), *zip(regions.atlas.load()[1], regions.atlas_names, strict=True)]
        write_text(_names_of(path), "".join(f"{tsv_line(row)}\n" for row in rows))


def _names_of(atlas: Path) -> Path:
    return sidecar_of(atlas).with_suffix(".tsv")
