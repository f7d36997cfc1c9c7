"""A participant's page: for each scan the verdict, the fit to the template, and the regional values."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bidsapp.dataset.files import inert, read_volume, stem_of
from bidsapp.dataset.outputs.derivatives import AnatFiles, ScanFiles, scaled_registration
from bidsapp.dataset.outputs.features import read_uptake
from bidsapp.dataset.outputs.region_copies import COPIES, copies_of
from bidsapp.dataset.raw.images import ImageFile
from bidsapp.dataset.raw.regions import SIGNATURE
from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.reports.drawing import hippocampi, slices
from bidsapp.reports.measures import measure_rows
from bidsapp.reports.methods import Methods, describe
from bidsapp.reports.names import plain_name, scan_title
from bidsapp.reports.page import render
from bidsapp.reports.patient import patient_section
from bidsapp.template import bundled, custom

CONTOURS = {"brain": "#35c4ff", "cerebellum": "#4be07a", SIGNATURE: "#ffb020", "pons": "#ff4d6d"}
_UPTAKE_CUTS_MM = {"z": slices.CUTS_MM["z"]}
_COLUMNS = 3
_OWN_COLOUR = "#ff5ce1"


def participant_page(
    participant: str, records: Mapping[ScanFiles, dict[str, Any]], refusals: Iterable[str] = ()
) -> str:
    """The page, from each scan's files and the content of its `_qc.json`. `refusals` are a model's."""
    # A scan that was failed by hand still has the prediction that it got before.
    usable = (files for files, own in records.items() if own["status"] != "fail")
    predicted = [patient_section(files, records[files]) for files in usable if files.prediction.exists()]
    recipes = (record["recipe"] for record in records.values() if record["processed"])
    return render(
        "participant.html",
        participant=participant,
        scans=[_section(files, record) for files, record in records.items()],
        predicted=predicted,
        refusals=list(refusals),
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
    section: dict[str, Any] = record | {"name": files.name, "title": scan_title(files, record), "fit": None}
    section |= {"file": Path(record["source"]).name, "measured": measure_rows(record), "uptake": None}
    mri = isinstance(files, AnatFiles)
    desc = record["processed"] and ("preproc" if mri else scaled_registration(record["recipe"]))
    if desc and files.image(desc).name in record["files"]:
        normalised = read_volume(files.image(desc)).data
        section["contours"] = {name: own for name, own in CONTOURS.items() if not mri or name != SIGNATURE}
        contours = {colour: bundled.mask(name) for name, colour in section["contours"].items()}
        top = slices.brightest(normalised[bundled.mask("brain")])
        section["fit"] = slices.mosaic(normalised, top=top, contours=contours)
        section["own"] = {
            name: slices.mosaic(
                normalised, cuts_mm=slices.through(mask), top=top, contours={_OWN_COLOUR: mask}
            )
            for name, mask in _own_masks(record["recipe"], files.output_dir)
        }
    if isinstance(files, AnatFiles):
        drawn = files.figure.name in record["files"]
        section["close_ups"] = Image.open(files.figure).convert("RGB") if drawn else None
    elif files.features.name in record["files"]:
        section["uptake"], section["top"] = slices.uptake(
            read_volume(files.image("suvr")).data, _UPTAKE_CUTS_MM
        )
        section |= _tables(read_uptake(files.features), record["recipe"])
    return section


def _own_masks(recipe: dict[str, Any], output_dir: Path) -> Iterator[tuple[str, np.ndarray]]:
    """The user's ROIs and reference region, from the output folder's copies of them."""
    copies = copies_of(recipe, output_dir / COPIES)
    for option, role in (("roi", ""), ("reference-region", " (reference)")):
        for path in filter(Path.is_file, copies.get(option, ())):
            yield stem_of(path) + role, _mask(path)


@cache
def _mask(copy: Path) -> np.ndarray:
    """A copy's path holds its checksum, so what was read from it stays true."""
    return custom.as_mask(ImageFile(copy).volume())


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
    rows = [(plain_name(name) if recipe["atlas"] == "AAL" else name, own) for name, own in _by_side(means)]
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
