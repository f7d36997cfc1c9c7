import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from bidsapp.analyses import baseline
from bidsapp.analyses.core.summary import predictions_table, summary_table


@pytest.mark.parametrize("validation", ["cv", "holdout"])
def test_the_summary_follows_from_the_predictions(study_of, validation):
    study = study_of(["AD", "CN", "CN", "MCI"] * 10, validation=validation, repeats=2)
    models = baseline.run(study).models
    summary = summary_table((study, "baseline", model) for model in models).frame
    assert list(summary)[:8] == [
        "contrast",
        "analysis",
        "model",
        "sources",
        "headline",
        "n",
        "balanced_accuracy",
        "auc",
    ]
    for name, rows in predictions_table(study, models).frame.groupby("model"):
        row = summary.set_index("model").loc[name]
        folds = [
            roc_auc_score(f["label"] == "AD", f["decision"]) for _, f in rows.groupby(["repeat", "fold"])
        ]
        assert row["auc"] == pytest.approx(sum(folds) / len(folds))
        assert row["balanced_accuracy"] == pytest.approx(
            balanced_accuracy_score(rows["label"], rows["predicted"])
        )
        assert row["n"] == rows["participant_id"].nunique()
        assert not rows.duplicated(["participant_id", "repeat"]).any()
