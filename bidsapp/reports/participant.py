"""A participant's page: for each scan the verdict, the fit to the template, and the regional values."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from bidsapp.dataset.files import inert, read_volume
from bidsapp.dataset.outputs.derivatives import AnatFiles, ScanFiles, scaled_registration
from bidsapp.dataset.outputs.features import read_uptake
from bidsapp.dataset.raw.regions import SIGNATURE
from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.reports.drawing import hippocampi, slices
from bidsapp.reports.methods import Methods, describe
from bidsapp.reports.page import number, render
from bidsapp.reports.patient import patient_section
from bidsapp.template import bundled

CONTOURS = {"brain": "#35c4ff", "cerebellum": "#4be07a", SIGNATURE: "#ffb020", "pons": "#ff4d6d"}
_UPTAKE_CUTS_MM = {"z": slices.CUTS_MM["z"]}
_COLUMNS = 3
_MEASURES = {
    "outline_correlation": ("Correlation with the target's outline", 2),
    "detail_correlation": ("Correlation with the target's inner detail", 2),
    "unsettled_mm": ("Distance to a second, plain fit (mm)", 1),
    "peak_ratio": ("Brightest voxel over cortex", 1),
    "size": ("Length of the brain, relative to the template's", 2),
    "stretch": ("Largest over smallest stretch", 2),
    "rotation_deg": ("Rotation of the head (degrees)", 0),
    "motion_mm": ("Motion between frames (mm)", 1),
    "offset_mm": ("Distance from template space (mm)", 1),
    "jacobian_min": ("Smallest local volume ratio of the warp", 2),
    "jacobian_max": ("Largest local volume ratio of the warp", 2),
}


def participant_page(
    participant: str, records: Mapping[ScanFiles, dict[str, Any]], refusals: Iterable[str] = ()
) -> str:
    """The page, from each scan's files and the content of its `_qc.json`. `refusals` are a model's."""
    predicted = [patient_section(files, own) for files, own in records.items() if files.prediction.exists()]
    recipes = (record["recipe"] for record in records.values() if record["processed"])
    return render(
        "participant.html",
        participant=participant,
        scans=[_section(files, record) for files, record in records.items()],
        predicted=predicted,
        refusals=list(refusals),
        contours=CONTOURS,
        outlines=hippocampi.COLOURS,
        missing=slices.MISSING,
        colours=slices.UPTAKE,
        methods=methods_for(recipes, predicted=bool(predicted)),
    )


def methods_for(recipes: Iterable[dict[str, Any]], *, predicted: bool = False) -> Methods | None:
    """A paragraph for each distinct recipe, or None where there is none."""
    distinct = {repr(recipe): recipe for recipe in recipes if recipe}
    parts = [
        describe("mri.md" if recipe["target"] in CONTRASTS else "participant.md", recipe=recipe)
        for recipe in distinct.values()
    ]
    parts += [describe("prediction.md")] if predicted else []
    return sum(parts, Methods()) if parts else None


def _section(files: ScanFiles, record: dict[str, Any]) -> dict[str, Any]:
    section = {**record, "name": files.name, "file": Path(record["source"]).name, "fit": None, "uptake": None}
    section["measured"] = _measured(record["measures"])
    mri = isinstance(files, AnatFiles)
    desc = record["processed"] and ("preproc" if mri else scaled_registration(record["recipe"]))
    if desc and files.image(desc).name in record["files"]:
        normalised = read_volume(files.image(desc)).data
        contours = {colour: bundled.mask(name) for name, colour in CONTOURS.items()}
        top = slices.brightest(normalised[bundled.mask("brain")])
        section["fit"] = slices.mosaic(normalised, top=top, contours=contours)
    if isinstance(files, AnatFiles):
        section["close_ups"] = (
            Image.open(files.figure).convert("RGB") if files.figure.name in record["files"] else None
        )
    elif files.features.name in record["files"]:
        suvr = read_volume(files.image("suvr")).data
        top = math.ceil(10 * slices.brightest(suvr[bundled.mask("brain")])) / 10
        section["uptake"] = slices.mosaic(suvr, cuts_mm=_UPTAKE_CUTS_MM, colours=slices.UPTAKE, top=top)
        section |= {"top": top, **_tables(read_uptake(files.features), record["recipe"])}
    return section


def _measured(measures: dict[str, float | None]) -> list[tuple[str, str]]:
    """The rows of the table of quality measures. Regions wholly in view need no row of their own."""
    rows = []
    for name, value in measures.items():
        kind, _, region = name.partition("_")
        if (name == "motion_mm" and not value) or kind == "hippocampus":
            continue
        if kind != "coverage" or value is None:
            label, decimals = _MEASURES.get(name, (name.replace("_", " ").capitalize(), 2))
            rows.append((label, number(value, decimals)))
        elif region == "brain" or value < 0.995:
            rows.append((f"{region.capitalize()} in the field of view", f"{value:.0%}"))
    return rows


def _tables(features: dict[str, dict[str, dict[str, float]]], recipe: dict[str, Any]) -> dict[str, Any]:
    means = {region: values["mean"] for region, values in features["means"].items()}
    # The table lists the atlas first, then the signature and the user's own regions.
    names = list(means)
    chosen = {name: means.pop(name) for name in names[names.index(SIGNATURE) :]}
    statistic = recipe["reference-statistic"].replace("-", "_")
    divisor = features["reference"][inert(recipe["reference-region"])][statistic]
    references = {
        region: (values["mean"] / divisor, values["brightest_quarter"] / divisor)
        for region, values in features["reference"].items()
    }
    rows = _by_side(means)
    height = math.ceil(len(rows) / _COLUMNS) if len(rows) > 12 else len(rows)
    return {
        "chosen": chosen,
        "references": references,
        "divisor": divisor,
        "sided": any(len(values) == 2 for _, values in rows),
        "atlas": [rows[start : start + height] for start in range(0, len(rows), height)],
    }


def _by_side(means: dict[str, float]) -> list[tuple[str, tuple[float, ...]]]:
    """Put `X_L` and `X_R` in one row.

    >>> _by_side({"Insula_L": 0.8, "Insula_R": 0.9, "Vermis_3": 0.7})
    [('Insula', (0.8, 0.9)), ('Vermis_3', (0.7,))]
    """
    rows: list[tuple[str, tuple[float, ...]]] = []
    for name, value in means.items():
        stem = re.sub(r"_[LR]$", "", name)
        if stem == name or not {f"{stem}_L", f"{stem}_R"} <= means.keys():
            rows.append((name, (value,)))
        elif name.endswith("_L"):
            rows.append((stem, (value, means[f"{stem}_R"])))
    return rows
