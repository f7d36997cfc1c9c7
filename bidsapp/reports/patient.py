"""The head of a participant's page where a model was applied: the probability, z maps and regions."""

import math
from typing import Any

import numpy as np

from bidsapp.dataset.files import read_volume
from bidsapp.dataset.outputs.derivatives import ScanFiles
from bidsapp.dataset.raw.regions import SIGNATURE
from bidsapp.model.normal import THRESHOLD
from bidsapp.model.outputs import read_sidecars
from bidsapp.model.person import logistic, logit
from bidsapp.reports.drawing import slices, surface, viewer
from bidsapp.reports.names import plain_name, scan_title
from bidsapp.template import bundled

RAMP = slices.Ramp(("#3b6fe0", "#19c3d6", "#4fd44a", "#ffe11f", "#ff8a1f", "#e01b1b"), THRESHOLD, 5.0)
_CUTS_MM = {"z": (-22, -6, 12, 28, 42, 56)}
_WAYS = {"fdg": "low", "perfusion": "low", "amyloid": "high", "tau": "high"}
_PRIORS = (0.05, 0.2, 0.5, 0.8)
_REGIONS = 8
_STRENGTHS = {2: "hardly any", 5: "weak", 10: "moderate", math.inf: "strong"}
SOURCE_NAMES = {
    "voxels": "the uptake pattern",
    "means": "regional uptake",
    "texture": "texture",
    "scores": "test scores",
    "demographics": "age and sex",
    "mri": "MRI",
}


def patient_section(files: ScanFiles, record: dict[str, Any]) -> dict[str, Any]:
    """What `patient.html` shows of a scan that has a prediction."""
    told, normal = read_sidecars(files)
    way = _WAYS.get(record["target"]) or max(normal["Extent"], key=normal["Extent"].get)
    sign = -1 if way == "low" else 1
    return {
        "name": files.name,
        "title": scan_title(files, record),
        "record": record,
        "model": told["Model"],
        "digest": told["ModelSHA256"][:8],
        "person": told["Person"],
        "flags": told["Prediction"]["flags"],
        "normal": normal,
        "way": way,
        "sign": sign,
        "ramp": RAMP,
        "regions": region_rows(normal["Regions"], normal["Asymmetries"], sign),
        **_answer(told),
        **_pictures(files, sign),
    }


def percent(probability: float) -> str:
    """No cohort supports a claim of certainty.

    >>> percent(0.9999), percent(0.634), percent(0.002)
    ('>99%', '63%', '<1%')
    """
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def region_rows(
    regions: dict[str, dict[str, Any]], asymmetries: dict[str, dict[str, Any]], sign: int
) -> list[dict[str, Any]]:
    """The signature, then the most abnormal regions by their worse side. Unknown values are None."""
    sides = {stem: (f"{stem}_L", f"{stem}_R") for stem in asymmetries}
    aal = set(bundled.atlas()[1].values())
    paired = {name for names in sides.values() for name in names}
    groups = [*sides.items(), *((name, (name,)) for name in regions if name not in paired)]

    def worst(group: tuple[str, tuple[str, ...]]) -> float:
        known = [sign * z for name in group[1] if (z := regions[name]["z"]) is not None]
        return math.inf if group[0] == SIGNATURE else max(known, default=-math.inf)

    return [
        {
            "name": plain_name(stem) if names[0] in {*aal, SIGNATURE} else stem,
            "sides": [regions[name] for name in names],
            "asymmetry": asymmetries[stem] if len(names) == 2 else None,
        }
        for stem, names in sorted(groups, key=worst, reverse=True)[: _REGIONS + 1]
    ]


def _answer(told: dict[str, Any]) -> dict[str, Any]:
    model, prediction, prior = told["Model"], told["Prediction"], told["Prevalence"]
    ratio = prediction["log_likelihood_ratio"]
    times = math.exp(min(abs(ratio), 10))
    return {
        "prior": prior,
        "probability": percent(logistic(ratio + logit(prior))),
        "priors": {other: percent(logistic(ratio + logit(other))) for other in sorted({*_PRIORS, prior})},
        "favoured": (model["case"], model["control"])[:: 1 if ratio > 0 else -1],
        "times": "over 100" if times > 100 else f"{times:.0f}" if times > 10 else f"{times:.1f}",
        "ratio": _ratio(ratio),
        "strength": next(word for limit, word in _STRENGTHS.items() if times < limit),
        "members": {
            m["title"]: percent(logistic(logit(m["probability"]) + logit(prior)))
            for m in prediction["members"]
        },
        "missing": [SOURCE_NAMES.get(source, source) for source in prediction["missing"]],
        "place": _place(model["log_odds"], (model["control"], model["case"]), ratio),
    }


def _ratio(logarithm: float) -> str:
    """A likelihood ratio, to two digits, within the range that a cohort can support.

    >>> [_ratio(math.log(ratio)) for ratio in (0.001, 0.0234, 99.9, 101)]
    ['<0.01', '0.023', '100', '>100']
    """
    if abs(logarithm) > math.log(100):
        return ">100" if logarithm > 0 else "<0.01"
    return f"{float(f'{math.exp(logarithm):.2g}'):g}"


def _place(log_odds: dict[str, list[list[float]]], classes: tuple[str, str], own: float) -> dict[str, Any]:
    """The classes' densities and the person, as shares of a chart's width and height."""
    reach = math.log(1000)
    axis = np.linspace(-reach, reach, 101)
    densities = [np.interp(axis, log_odds[name][0], log_odds[name][1], left=0, right=0) for name in classes]
    top = max(density.max() for density in densities) or 1.0
    curves = []
    for name, density in zip(classes, densities, strict=True):
        grid, whole = map(np.array, log_odds[name])
        below = np.interp(own, grid, (whole.cumsum() - whole / 2) / whole.sum(), left=0, right=1)
        points = " ".join(f"{x},{100 - 100 * y / top:.1f}" for x, y in enumerate(density))
        curves.append({"name": name, "points": points, "below": percent(float(below))})
    return {"curves": curves, "at": 50 + 50 * float(np.clip(own / reach, -1, 1))}


def _pictures(files: ScanFiles, sign: int) -> dict[str, Any]:
    suvr, abnormal = read_volume(files.image("suvr")).data, sign * read_volume(files.image("zscore")).data
    brain = bundled.mask("brain")
    uptake, top = slices.uptake(suvr, _CUTS_MM)
    anatomy = np.where(brain & np.isnan(abnormal), np.nan, bundled.image("T1w") * brain)
    z = slices.mosaic(anatomy, cuts_mm=_CUTS_MM, overlay=abnormal, ramp=RAMP)
    return {
        "surfaces": {" ".join(view): surface.project(abnormal, *view, RAMP) for view in surface.VIEWS},
        "slices": slices.arrange([[uptake], [z]]),
        "top": top,
        "gaps": bool(np.isnan(anatomy).any()),
        "viewer": viewer.packed(suvr, top, abnormal, sign, RAMP, plain_name),
    }
