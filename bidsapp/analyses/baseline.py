"""Simple classifiers that every analysis has to beat."""

from dataclasses import replace

from bidsapp.analyses.core.results import Result
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.learning import ShrunkDiscriminant


def run(study: Study) -> Result:
    """Age and sex, the signature region's mean, the regional means and the scores, each alone.

    On MRI, hippocampal volume takes the place of the means.
    """
    means = study.cohort.means.iloc[study.rows]
    atlas = study.cohort.atlas_means.iloc[study.rows]
    known = study.people[["age", "sex"]].dropna(axis=1, how="all")
    baselines = [
        ("age-sex", f"{' and '.join(known) or 'age and sex'} alone", "demographics", known),
        ("signature-mean", "mean uptake in the signature region", "means", means.filter(["signature"])),
        ("regional-means", "regional mean uptake", "means", atlas),
    ]
    if study.cohort.kind != "pet":
        volumes = study.cohort.volumes.iloc[study.rows]
        baselines[1:] = [("hippocampal-volume", f"hippocampal volume on {study.cohort.kind}", "mri", volumes)]
    if len(study.cohort.scores.columns):
        baselines.append(("scores", "test scores alone", "scores", study.cohort.scores.iloc[study.rows]))

    models, notes = [], []
    for name, title, source, table in baselines:
        if not (table.nunique() > 1).any():
            notes.append(
                f"There is no baseline of {title}: the values are missing, or the same for everyone."
            )
            continue
        # With age and sex removed, this baseline would no longer show what they can tell.
        own = study.unadjusted() if source == "demographics" else study
        model = own.evaluate(name, title, ShrunkDiscriminant(), table.to_numpy(float), sources=(source,))
        models.append(replace(model, baseline=True))
        if incomplete := int(table.isna().any(axis=1).sum()):
            notes.append(
                f"For {title}, {incomplete} of {len(table)} people lack a value; the training mean stood in."
            )
    return Result(tuple(models), notes=tuple(notes), facts={"baselines": [model.title for model in models]})


ANALYSIS = Analysis("Baselines", run, reads=())
