"""A saved model on people whom it never saw. Nothing is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import read_normalised
from bidsapp.analyses.ensemble.calibration import calibration
from bidsapp.analyses.ensemble.report import READS, View, reading, views
from bidsapp.errors import listed
from bidsapp.learning.validation.out_of_fold import Evaluation
from bidsapp.model import Person, Prediction, SavedModel

BASELINES = ("member-demographics", "member-signature", "member-regions", "member-scores")
COLUMNS = {
    "participant_id": "The person.",
    "label": "Their class.",
    "probability": "Of the case class, at even prior.",
    "sources": "What it rests on, joined with +.",
    "flags": "What makes it less trustworthy than those that the model was validated on.",
}


def validate(study: Study, model: SavedModel, known: Mapping[str, Person]) -> Result:
    """`known` holds all of each person but their image, so that only one of those is in memory."""
    parts = views(dict(enumerate(model.members)))
    found = {
        name: _predict(
            model, parts, replace(known[name], suvr=read_normalised(study.cohort.scans[name].suvr))
        )
        for name in progress(study.people.index, "Applying the model")
    }
    predictions = {name: own[0] for name, own in found.items()}
    decisions = np.array([[part.log_likelihood_ratio for part in own] for own in found.values()])
    together = Evaluation(study.splits, (decisions,))
    whole, *others = (study.model(*part[:3], together.column(place)) for place, part in enumerate(parts))
    used = tuple(own for own in model.sources if any(own in one.used for one in predictions.values()))
    whole = replace(whole, title=f"the saved ensemble {reading(used)}", sources=used, headline=True)
    others = [replace(m, baseline=m.name in BASELINES) for m in others if set(m.sources) <= set(used)]

    learned_from, before = sum(model.people.values()), model.performance["balanced_accuracy"]
    note = (
        f"The model had learned from {learned_from} other people. Among them, {model.validation} gave a "
        f"balanced accuracy of {before['value']:.0%} ({before['low']:.0%} to {before['high']:.0%}). Its "
        "simplest members stand in for the baselines, which would have to be fitted."
    )
    facts = {"external": True, "learned_from": learned_from, "members": [m.title for m in model.members]}
    table = _table(study, predictions)
    result = Result(
        (whole, *others), (table,), notes=(note,), warnings=_warnings(model, predictions), facts=facts
    )
    return result + calibration(study, whole)


def _predict(model: SavedModel, parts: Sequence[View], person: Person) -> list[Prediction]:
    scores, flags = model.measure(person)
    chosen = ([model.members[place].name for place in part.members] for part in parts)
    return [model.combine({own: scores[own] for own in names if own in scores}, flags) for names in chosen]


def _table(study: Study, predictions: Mapping[str, Prediction]) -> Table:
    rows = [
        (name, study.people["label"][name], own.probability, "+".join(own.used), " ".join(own.flags) or None)
        for name, own in predictions.items()
    ]
    description = "The saved model's probability for each person."
    return Table(
        "probabilities", "Probabilities", description, pd.DataFrame(rows, columns=[*COLUMNS]), COLUMNS
    )


def _warnings(model: SavedModel, predictions: Mapping[str, Prediction]) -> tuple[str, ...]:
    total = len(predictions)
    warnings = ["The model learned from simulated people."] * model.simulated
    for source in model.sources:
        if lacking := sum(source in own.missing for own in predictions.values()):
            warnings.append(f"{lacking} of {total} people lack {READS[source]}; the other sources were used.")
    if flagged := [name for name, own in predictions.items() if own.flags]:
        warnings.append(
            f"{len(flagged)} of {total} predictions are flagged in probabilities.tsv, and still count: "
            f"{listed(flagged, 3)}. The first: {predictions[flagged[0]].flags[0]}"
        )
    return tuple(warnings)
