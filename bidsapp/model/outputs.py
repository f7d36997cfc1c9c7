"""A scan's prediction and z map as files. Their sidecars hold all that the patient's page shows."""

from dataclasses import asdict
from typing import Any

from bidsapp.dataset.files import inert, read_sealed, sealed, sidecar_of, write_image, write_table
from bidsapp.dataset.outputs.derivatives import ScanFiles
from bidsapp.dataset.outputs.scan_outputs import RESOLUTION
from bidsapp.model.normal import Deviations
from bidsapp.model.person import Prediction, logistic, logit
from bidsapp.model.saved import SavedModel

_COLUMNS = {
    "contrast": "The two classes, the case class first.",
    "model": "The ensemble, then each of its members alone.",
    "probability": "Of the case class rather than the other, at the prior in prevalence.",
    "predicted": "The more probable class.",
    "prevalence": "The share of the case class that is assumed.",
    "log_likelihood_ratio": "Natural logarithm; positive speaks for the case class. It assumes no prior.",
    "sources": "What was read.",
}


def write_prediction(
    files: ScanFiles, model: SavedModel, prediction: Prediction, prevalence: float, fields: dict[str, Any]
) -> float:
    """Write the table, and return the ensemble's probability."""
    import pandas as pd

    table = pd.DataFrame(_rows(model, prediction, prevalence), columns=list(_COLUMNS))
    sidecar = {name: {"Description": text} for name, text in _COLUMNS.items()} | fields
    sidecar |= {"Use": "Research use only.", "Prevalence": prevalence, "Prediction": asdict(prediction)}
    write_table(files.prediction, table, sealed(sidecar | {"Model": _summary(model)}))
    return float(table["probability"][0])


def _rows(model: SavedModel, prediction: Prediction, prevalence: float) -> list[tuple[Any, ...]]:
    rows = []
    results = [("ensemble", prediction.log_likelihood_ratio, "+".join(prediction.used))]
    results += [(member.name, logit(member.probability), member.source) for member in prediction.members]
    for name, ratio, sources in results:
        probability = logistic(ratio + logit(prevalence))
        predicted = model.case if probability > 0.5 else model.control
        rows.append(
            (inert(model.contrast.folder), name, probability, inert(predicted), prevalence, ratio, sources)
        )
    return rows


def write_deviations(
    files: ScanFiles, model: SavedModel, deviations: Deviations, origin: dict[str, Any]
) -> None:
    """Write the z map, with the regions' values in its sidecar."""
    sidecar = {
        "Description": "z against the model's controls; negative where uptake is low, NaN where unknown.",
        "SkullStripped": True,
        "Resolution": RESOLUTION,
        "Units": "1",
        "Controls": model.normal.controls,
        "ControlClass": model.normal_class,
        "AgeAdjusted": deviations.age_adjusted,
        "LeftOut": deviations.left_out,
        "Extent": deviations.extent,
        "UsualExtent": model.normal.usual_extent,
        "Regions": {name: asdict(own) for name, own in deviations.regions.items()},
        "Asymmetries": {name: asdict(own) for name, own in deviations.asymmetries.items()},
    }
    write_image(files.image("zscore"), deviations.z, sealed(sidecar | origin))


def read_sidecars(files: ScanFiles) -> list[dict[str, Any]]:
    """Those of the prediction and of the z map."""
    remedy = "Run the participant level with --model again."
    return [read_sealed(sidecar_of(path), remedy) for path in (files.prediction, files.image("zscore"))]


def _summary(model: SavedModel) -> dict[str, Any]:
    """What the page tells of the model, so that it can be drawn again without it."""
    names = (
        "case",
        "control",
        "people",
        "simulated",
        "validation",
        "performance",
        "scan_performance",
        "log_odds",
    )
    return {name: getattr(model, name) for name in names}
