from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bidsapp.analyses.core.results import Skipped
from bidsapp.analyses.core.voxels import scaled_voxels
from bidsapp.analyses.pca_fda import analysis as pca_fda
from bidsapp.analyses.pca_fda import robustness
from bidsapp.template import bundled


@pytest.fixture(autouse=True)
def few_replicates(monkeypatch):
    monkeypatch.setattr(robustness, "REPLICATES", 12)


@pytest.fixture(scope="module")
def voxels(imaged, tmp_path_factory):
    return scaled_voxels(imaged.cohort, tmp_path_factory.mktemp("voxels"))


def discriminant(X, y, k):
    pca = PCA(k, svd_solver="full").fit(X)
    image = LinearDiscriminantAnalysis().fit(pca.transform(X), y).coef_[0] @ pca.components_
    return image / np.linalg.norm(image)


def test_maps_equal_scikit_learn_on_the_voxels(imaged, voxels):
    result = pca_fda.run(imaged, voxels)
    maps = {image.name: image.volume.data[bundled.mask("brain")] for image in result.maps}
    X, y, k = np.hstack(list(voxels.blocks(imaged.rows))), imaged.labels, result.facts["map_components"]
    np.testing.assert_allclose(maps["discriminant"], discriminant(X, y, k), atol=1e-7)
    np.testing.assert_allclose(maps["discriminant-fixed"], discriminant(X, y, 3), atol=1e-7)
    for number, component in enumerate(PCA(3, svd_solver="full").fit(X).components_, 1):
        sign = np.sign((X[y].mean(axis=0) - X[~y].mean(axis=0)) @ component)
        np.testing.assert_allclose(maps[f"component-{number}"], sign * component, atol=1e-7)
    drawn = [np.repeat(np.arange(10), counts) for counts in robustness.replicates(imaged)]
    deviation = np.std([discriminant(X[rows], y[rows], k) for rows in drawn], axis=0, ddof=1)
    np.testing.assert_allclose(maps["stability"], maps["discriminant"] / deviation, rtol=1e-4)


def test_five_people_a_class_find_the_lesion(imaged, voxels):
    result = pca_fda.run(imaged, voxels)
    (model,) = result.models
    assert model.performance["balanced_accuracy"].value == 1
    assert len(model.permutation.null) == 19
    stability = next(image for image in result.maps if image.name == "stability")
    assert np.median(stability.volume.data[bundled.mask("signature")]) < -3
    assert "1 scan missed over 1% of the brain" in result.notes[-1]
    assert not result.warnings


def test_scans_that_are_all_alike_are_skipped(imaged, tmp_path):
    scans = dict.fromkeys(imaged.cohort.scans, imaged.cohort.scans["sub-001"])
    study = replace(imaged, cohort=replace(imaged.cohort, scans=scans))
    assert isinstance(pca_fda.run(study, scaled_voxels(study.cohort, tmp_path)), Skipped)


def test_maps_and_bootstrap_learn_nothing_from_a_test_set(imaged, voxels, study_of):
    held = study_of(
        [*imaged.cohort.people["label"], *["AD", "CN"] * 5], held_out=range(11, 21), permutations=0
    )
    # The test set has the others' scans, with the classes the wrong way round.
    held = replace(held, rows=np.concatenate([imaged.rows, imaged.rows[::-1]]))
    found, alone = pca_fda.run(held, voxels), pca_fda.run(imaged, voxels)
    assert found.models[0].performance["auc"].value == 0
    assert found.tables[0].frame.equals(alone.tables[0].frame)
    for ours, theirs in zip(found.maps, alone.maps, strict=True):
        np.testing.assert_array_equal(ours.volume.data, theirs.volume.data)
