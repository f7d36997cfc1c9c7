"""On scans that are noise, and lower in a box for the patients. Plain statistics stand in for the texture."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.summary import predictions_table, summary_table
from bidsapp.analyses.core.voxels import Voxels
from bidsapp.analyses.radiomics import analysis as radiomics
from bidsapp.analyses.radiomics import discovery, notes, regions
from bidsapp.analyses.radiomics.models import fit_models
from bidsapp.dataset.cohort.gather import Contrast
from bidsapp.dataset.outputs.processed import ProcessedScan
from bidsapp.dataset.people.clinical_scales import Scale
from bidsapp.imaging.volume import Volume
from bidsapp.radiomics import vallieres
from bidsapp.reports.group_figures import draw_figures
from bidsapp.reports.methods import describe
from bidsapp.template import bundled, space

LABELS = np.array(["AD", "CN", "MCI"] * 40)
CONTRASTS = (Contrast("AD", "CN"), Contrast("MCI", "CN"))
SEARCHED = np.zeros(space.SHAPE, bool)
_CENTRE = np.argwhere(bundled.atlas()[0] == 65).mean(axis=0).astype(int)  # the left angular gyrus
SEARCHED[tuple(slice(c - 5, c + 5) for c in _CENTRE)] = True
SEARCHED &= bundled.mask("brain")
LESION = np.zeros(space.SHAPE, bool)
LESION[tuple(slice(c - 2, c + 2) for c in _CENTRE)] = True


def texture(data, mask, voxel_mm=2):
    return dict(zip(vallieres.NAMES, np.quantile(data[mask], np.linspace(0, 1, 11)), strict=False))


@pytest.fixture
def run(study_of, monkeypatch):
    values = np.random.default_rng(0).normal(1, 0.05, (len(LABELS), SEARCHED.sum()))
    values -= 0.3 * np.outer(LABELS != "CN", LESION[SEARCHED])

    def read(row):
        data = np.zeros(space.SHAPE, np.float32)
        data[SEARCHED] = values[row]
        return Volume(data, space.AFFINE)

    monkeypatch.setattr(regions, "read_normalised", read)
    monkeypatch.setattr(vallieres, "features", texture)
    monkeypatch.setattr(Voxels, "blocks", lambda self, rows: [values[rows]])
    scans = [ProcessedScan("", "", None, {}, "", "", "", "", (), {}, row, {}, None) for row in range(120)]

    def run(labels=LABELS, contrast=0, held_out=(), sites=(), **settings):
        settings = {"repeats": 1, "permutations": 0, "discovery_size": 12, "share_roi": True} | settings
        made = study_of(labels, scans, held_out, **settings)
        ids = made.cohort.people.index
        cohort = replace(
            made.cohort,
            contrasts=CONTRASTS,
            means=pd.DataFrame({"signature": values.mean(axis=1), "Insula_L": values[:, 0]}, ids),
            texture=pd.concat({"signature": pd.DataFrame([texture(v, ...) for v in values], ids)}, axis=1),
            # It gives the labels away, so a model that read it would score above chance.
            scales={
                CONTRASTS[0]: Scale(
                    "ADAS", dict(zip(ids, values[:, 1] + (labels == "AD"), strict=True)), ("AD",)
                )
            },
        )
        if sites:
            people = cohort.people.assign(site=[*sites])
            cohort = replace(cohort, people=people, confounds=people[["age", "site"]])
        validation = "sites" if sites else made.settings.validation
        study = Study.of(cohort, CONTRASTS[contrast], replace(made.settings, validation=validation))
        result = radiomics.run(study, Voxels(None, SEARCHED[bundled.mask("brain")], None))
        return study, result, {table.name: table.frame for table in result.tables}

    run.values = values
    return run


def test_the_region_is_found_named_and_kept_apart_from_those_who_gave_it(run):
    study, result, tables = run(contrast=1)
    maps = {image.name: image.volume.data for image in result.maps}
    assert (maps["t-test-mask"] == LESION).all()
    gave = tables["t-test-people"].set_index("participant_id")["label"]
    assert gave.value_counts().to_dict() == {"AD": 12, "CN": 12}
    groups = [run.values[study.cohort.people.index.get_indexer(gave.index[gave == c])] for c in ("AD", "CN")]
    np.testing.assert_allclose(maps["t-test-tmap"][SEARCHED], stats.ttest_ind(*groups).statistic, atol=1e-3)
    (cluster,) = tables["t-test-clusters"].itertuples()
    assert (cluster.voxels, cluster.hemisphere, cluster.AAL) == (64, "left", "Angular_L")
    assert "BA39" in cluster.Brodmann
    peak = np.linalg.solve(space.AFFINE, [cluster.x, cluster.y, cluster.z, 1])[:3].round().astype(int)
    assert maps["t-test-tmap"][tuple(peak)] == maps["t-test-tmap"].min() == cluster.t

    for name, rows in predictions_table(study, result.models).frame.groupby("model"):
        left_out = set(gave.index) if name.startswith("t-test") else set()
        assert set(rows["participant_id"]) == set(study.people.index) - left_out
    summary = summary_table((study, "radiomics", model) for model in result.models).frame.set_index("model")
    assert summary.index[summary["headline"] == 1].tolist() == ["signature-mean-texture"]
    assert summary.loc["t-test-age-sex", ["analysis", "n"]].tolist() == ["baseline", 68]
    assert summary.loc["t-test-mean-texture", "balanced_accuracy"] == 1
    assert "12 AD and 12 CN" in describe("group-radiomics.md", **result.facts).markdown
    assert draw_figures(result)


def test_the_features_that_the_models_used_most_lead_the_table(run):
    _, result, tables = run(repeats=2)
    choices = result.models[0].evaluation.learned
    counts = np.sum([choice.chosen for choice in choices], axis=0)
    assert tables["top-features"]["chosen"][:10].tolist() == sorted(counts, reverse=True)[:10]
    steps = tables["steps"].set_index("region").loc["signature"]
    assert steps[["splits", "splits_with_rescans"]].tolist() == [10, 0]
    assert steps["splits_with_none"] == sum(not choice.significant for choice in choices)
    assert "stability was not judged" in result.notes[0]


def test_a_test_set_gives_its_own_region_and_never_tests_it(run):
    study, result, tables = run(held_out=range(90, 120))
    assert not study.cohort.held_out & set(tables["t-test-people"]["participant_id"])
    models = {model.name: model for model in result.models}
    assert models["t-test-linear"].evaluation.splits.external
    assert not study.cohort.held_out & set(models["test-set-linear"].people)
    same_mask = tables["agreement"].query("region == 't-test' and other == 'test-set'")
    assert same_mask["icc_absolute"].median() > 0.9
    between = tables["top-features"].groupby("region")["regions_icc"].median()
    assert np.isnan(between["signature"]) and between["t-test"] > 0.9
    assert tables["people"].set_index("class")["people"].to_dict() == {
        "AD": 30,
        "AD (test set)": 10,
        "CN": 30,
        "CN (test set)": 10,
    }
    kernels = tables["kernels"].set_index(["region", "tested_on", "kernel"])["accuracy"]
    assert kernels["signature", "test set", "RBF"] == models["signature-rbf"].performance["accuracy"].value


@pytest.mark.parametrize("threshold", [0.01, 1.01], ids=["corrected", "every-voxel-passes"])
def test_shuffled_labels_score_at_chance(run, monkeypatch, threshold):
    """Without correction there is a region, fitted to the noise of those who gave it."""
    monkeypatch.setattr(discovery, "PEAK_P", threshold)
    run.values[:] = np.random.default_rng(1).normal(1, 0.05, run.values.shape)
    results = [run(np.random.default_rng(seed).permutation(LABELS))[1] for seed in range(6)]
    scores = pd.DataFrame({m.name: m.performance["auc"].value for m in result.models} for result in results)
    assert scores.mean().between(0.38, 0.62).all()
    assert ("t-test-linear" in scores) == (threshold > 1)
    assert any("nothing survived" in note for note in results[0].notes) == (threshold < 1)


@pytest.mark.parametrize(("each", "size", "drawn"), [(59, None, 0), (60, None, 60), (24, 30, 24), (9, 30, 0)])
def test_the_discovery_subset_takes_at_most_half(study_of, each, size, drawn):
    assert len(discovery.discovery_subset(study_of(["AD", "CN"] * each, discovery_size=size))) == drawn


def test_a_t_test_region_is_validated_by_site_unless_too_few_people_are_left(run):
    models = [model for model in run(sites="AB" * 60)[1].models if model.subset]
    splits = models[0].evaluation.splits
    assert (splits.scheme, len(splits.tests), splits.confounds.shape) == ("sites", 2, (80 - 24, 3))
    assert models[0].performance["auc"].value > 0.9
    result = run(sites="B" * 15 + "A" * 105)[1]
    assert not any(model.subset for model in result.models)
    assert any("Too few people are left" in note for note in result.notes)


@pytest.mark.parametrize(
    ("rescanned", "noise", "waived"), [(40, 0.01, False), (40, 9, True), (24, 0.01, True)]
)
def test_the_page_says_where_stability_was_waived(study_of, rescanned, noise, waived):
    """Twelve rescanned controls leave fewer than ten in some training sets."""
    study, rng = study_of(["AD", "CN"] * 20, repeats=1), np.random.default_rng(0)
    first = pd.DataFrame(rng.normal(size=(40, 3)), study.people.index)
    second = (first + rng.normal(0, noise, first.shape))[:rescanned]
    region = regions.Region("signature", study, study.cohort.means["signature"], first, second)
    said = notes.selection(fit_models(region))
    assert "had to be stable" in said and ("stability was waived" in said) == waived
