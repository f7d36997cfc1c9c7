import numpy as np
import pandas as pd
import pytest

from bidsapp.analyses.core.comparison import compare_models
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.mri_texture import analysis as mri_texture
from bidsapp.analyses.mri_texture.report import KEYS
from bidsapp.cli import main
from bidsapp.dataset.cohort.kinds import gather_cohorts
from bidsapp.radiomics import mazda
from bidsapp.settings import GroupSettings, Selection

N, TELLING = 40, "S(0,2)Contrast"
CASES, SITE_B = np.arange(N) % 2 == 0, np.arange(N) >= 24
AGES = np.random.default_rng(1).normal(70, 3, N) + 15 * CASES


@pytest.fixture(scope="module")
def root(tmp_path_factory, write_mri):
    """On T1w, one feature at 3 sigma follows age, as the class does. T2w, which three lack, is noise."""
    root, rng = tmp_path_factory.mktemp("mri"), np.random.default_rng(0)
    ids = [f"sub-{number:02}" for number in range(N)]
    (root / "bids").mkdir()
    (root / "bids/dataset_description.json").write_text('{"Name": "x", "BIDSVersion": "1.11.1"}')
    people = {"participant_id": ids, "dx": np.where(CASES, "AD", "CN"), "age": AGES, "site": SITE_B * 1}
    pd.DataFrame(people).to_csv(root / "bids/participants.tsv", sep="\t", index=False)
    for number, person in enumerate(ids):
        t1w, t2w = rng.normal(size=(2, 2, len(mazda.NAMES)))
        t1w[:, mazda.NAMES.index(f"3sigma_{TELLING}")] += AGES[number]
        t1w[1] *= np.nan if number == 5 else 1
        write_mri(root / "out", f"{person}_T1w", rng.normal(3, 0.3), t1w)
        if number >= 3:
            write_mri(root / "out", f"{person}_T2w", rng.normal(3, 0.3), t2w, scanner=f"<{CASES[number]}>")
    return root


def analyse(root, kinds=("T1w",), **options):
    settings = GroupSettings(**{"repeats": 1, "permutations": 0} | options)
    cohort = gather_cohorts(root / "bids", root / "out", Selection(), settings, kinds)[0]
    return mri_texture.run(Study.of(cohort, cohort.contrasts[0], settings))


def table(path):
    return pd.read_csv(path, sep="\t")


def test_mri_alone_from_the_command_line(root):
    flags = ["--repeats", "2", "--permutations", "19", "--nprocs", "1"]
    assert main([str(root / "bids"), str(root / "out"), "group", *flags]) == 0
    summary, folder = table(root / "out/group/summary.tsv"), root / "out/group/AD-vs-CN/mri-texture"
    (headline,) = summary.query("headline == 1").itertuples()
    assert (headline.model, headline.sources, headline.n) == ("T1w-nda-3sigma-fisher", "mri", N)
    assert headline.balanced_accuracy > 0.85 and headline.permutation_p == 0.05
    baselines = summary.query("analysis == 'baseline'").set_index("model")["n"].to_dict()
    assert baselines == {
        "age-sex": N,
        "hippocampal-volume": N,
        "T2w-age-sex": 37,
        "T2w-hippocampal-volume": 37,
    }
    best = table(folder / "T1w-best-features.tsv").set_index(["grey_levels", "selection"])
    firsts = best.query("rank == 1 and feature == @TELLING")
    assert len(best) == 60 and firsts.index.tolist() == [
        ("mean ± 3 SD", "Fisher"),
        ("mean ± 3 SD", "POE+ACC"),
    ]
    assert firsts[["family", "share_of_splits"]].iloc[0].tolist() == ["co-occurrence", 1]
    noise = table(folder / "T2w-variants.tsv").groupby("classifier")["balanced_accuracy"]
    assert noise.size().tolist() == [12, 12] and noise.mean().between(0.38, 0.62).all()
    calls = table(folder / "predictions.tsv").query("model == @headline.model")
    confusion = table(folder / "T1w-confusion.tsv").set_index([*KEYS]).sort_index()
    counts = confusion.loc[("nonlinear", "mean ± 3 SD", "Fisher", "yes"), ["called_case", "called_control"]]
    np.testing.assert_array_equal(counts, pd.crosstab(calls["label"], calls["predicted"]) / 2)
    assert table(folder / "T2w-protocols.tsv")[["cases", "controls"]].to_numpy().tolist() == [
        [0, 19],
        [18, 0],
    ]
    page = (root / "out/group.html").read_text()
    for words in (
        "Skipped: pca-fda",
        "scanner of their T2w (&lt;False&gt;: 0",
        "3 of 40 people",
        "Szczypiński",
    ):
        assert words in page


def test_confounds_and_a_test_set_reach_the_models(root):
    result = analyse(root, test_set=("site:1",))
    tested, best = result.models[0], next(t.frame for t in result.tables if t.name == "T1w-best-features")
    # The one fit that is tested picks what everyone else gives, so the shares must be of the inner splits.
    assert best["share_of_splits"].min() < 1
    assert "among 8 AD and 8 CN of the test set, balanced accuracy" in result.notes[-1]
    assert tested.evaluation.splits.tests[0].tolist() == np.flatnonzero(SITE_B).tolist()
    assert tested.performance["auc"].value > 0.9 and len(tested.internal.splits.labels) == 24
    assert analyse(root, confounds=("age",)).models[0].performance["auc"].value < 0.75


def test_a_headline_is_compared_only_with_baselines_of_its_own_people(root):
    settings = GroupSettings(repeats=1, permutations=0)
    _, t2w = gather_cohorts(root / "bids", root / "out", Selection(), settings, ("T1w", "T2w"))
    study = Study.of(t2w, t2w.contrasts[0], settings)
    models = {
        "mri-texture": mri_texture.run(study).models,
        "baseline": mri_texture.baseline.run(study).models,
    }
    assert set(compare_models(models).tables[0].frame["baseline"]) == {
        "T1w-age-sex",
        "T1w-hippocampal-volume",
    }
