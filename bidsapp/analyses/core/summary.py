"""The tables that every group run has: its models, their predictions, and who took part."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bidsapp.analyses.core.results import Model, Table
from bidsapp.analyses.core.study import Study
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.learning.validation.metrics import performance

METRICS = {
    "balanced_accuracy": "Mean of sensitivity and specificity, over all tests of held-out people.",
    "auc": "Area under the ROC curve, averaged over the splits; leave-pair-out under leave-one-out.",
    "accuracy": "Share of right calls.",
    "sensitivity": "Share of the cases that were called cases.",
    "specificity": "Share of the controls that were called controls.",
    "positive_likelihood_ratio": "Sensitivity / (1 - specificity).",
    "negative_likelihood_ratio": "(1 - sensitivity) / specificity.",
}
LEADING = {
    "contrast": "<CASE>-vs-<CONTROL>, as in the folder's name.",
    "analysis": "The analysis, or baseline.",
    "model": "The model's name within it.",
    "sources": "What the model reads, joined with +.",
    "headline": "1 for an analysis's one model named in advance. The best of the rest is optimistic.",
    "n": "People evaluated.",
}
TRAILING = {
    "permutation_p": "p value against shuffled labels, for headline models.",
    "permutations": "Number of shuffles.",
    "case": "The positive class.",
    "control": "The other class.",
    "n_case": "Cases evaluated.",
    "n_control": "Controls evaluated.",
    "validation": "The outer splits; sites also for a test on --test-set; external for --model.",
    "repeats": "Their repeats.",
    "subset": "For a model of other people than the rest: who. Compare only within a subset.",
    "internal_balanced_accuracy": "With --test-set: balanced accuracy under --validation among the others.",
    "internal_auc": "Likewise the AUC.",
}


def summary_table(models: Iterable[tuple[Study, str, Model]]) -> Table:
    """A row for each model, given with its study and the name of its analysis."""
    columns = LEADING | {name: METRICS[name] for name in ("balanced_accuracy", "auc")}
    for name, meaning in METRICS.items():
        ends = {f"{name}_{end}": f"The {end} end of its 95% interval." for end in ("low", "high")}
        columns |= {name: meaning, **ends}
    columns |= TRAILING
    frame = pd.DataFrame([_summary_row(*entry) for entry in models], columns=[*columns])
    return Table("summary", "Summary", "Cross-validated performance of every model.", frame, columns)


def _summary_row(study: Study, analysis: str, model: Model) -> dict[str, object]:
    splits, test = model.evaluation.splits, model.permutation
    tested = splits.labels[np.unique(np.concatenate(splits.tests))]
    row: dict[str, object] = {
        "contrast": study.contrast.folder,
        "analysis": "baseline" if model.baseline else analysis,
        "model": model.name,
        "sources": "+".join(model.sources),
        "headline": int(model.headline),
        "n": len(tested),
        "permutation_p": test.p if test else np.nan,
        "permutations": len(test.null) if test else 0,
        "case": study.contrast.case,
        "control": study.contrast.control,
        "n_case": tested.sum(),
        "n_control": (~tested).sum(),
        "validation": splits.scheme,
        "repeats": splits.repeats,
        "subset": model.subset or None,
    }
    for name, estimate in model.performance.items():
        row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    if model.internal:
        row |= {f"internal_{name}": estimate.value for name, estimate in performance(model.internal).items()}
    return row


def predictions_table(study: Study, models: Iterable[Model]) -> Table:
    """A row for each test of a person by each model."""
    frames = []
    for model in models:
        tests = model.evaluation.splits.tests
        rows = np.concatenate(tests)
        split = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        repeat, fold = np.divmod(split, len(tests) // model.evaluation.splits.repeats)
        decision = np.concatenate(model.evaluation.decisions)
        columns = {
            "participant_id": model.people[rows],
            "model": model.name,
            "repeat": repeat + 1,
            "fold": fold + 1,
            "label": np.where(
                model.evaluation.splits.labels[rows], study.contrast.case, study.contrast.control
            ),
            "predicted": np.where(decision > 0, study.contrast.case, study.contrast.control),
            "decision": decision,
        }
        frames.append(pd.DataFrame(columns))
    meanings = {
        "participant_id": "The person tested, whom the model had not seen.",
        "model": LEADING["model"],
        "repeat": "The repeat of the outer splits.",
        "fold": "The split within it.",
        "label": "The person's class.",
        "predicted": "The class that the model called.",
        "decision": "Positive for a case. The ensemble's are log odds; others compare only within one split.",
    }
    return Table("predictions", "Predictions", "Out-of-fold predictions.", pd.concat(frames), meanings)


def participants_table(cohort: Cohort) -> Table:
    """Everyone, whether included or not. Each further kind of scan adds columns of its own."""
    columns = {
        "participant_id": "The person.",
        "included": "1 if the person is in a comparison, else 0.",
        "reason": f"Why the person was left out of the {cohort.title} analyses.",
        "label": "The person's class.",
        "scan": f"The one {cohort.title} scan that was used.",
    }
    found: dict[str, Any] = {"label": {}}
    for own in (cohort, *cohort.others):
        prefix = "" if own is cohort else f"{own.kind}_"
        found["label"] = own.people["label"].to_dict() | found["label"]
        for name, values in (("reason", own.left_out), ("scan", {p: s.name for p, s in own.scans.items()})):
            found[prefix + name] = values
            columns[prefix + name] = columns[name].replace(cohort.title, own.title)
    frame = pd.DataFrame(found, dtype=object).sort_index().rename_axis("participant_id").reset_index()
    frame = frame.assign(included=frame["label"].notna().astype(int))[[*columns]]
    return Table("participants", "Participants", "Who was compared, and who was left out.", frame, columns)
