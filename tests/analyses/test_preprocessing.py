from dataclasses import replace

import numpy as np
import pytest

from bidsapp.analyses.pca_fda import robustness
from bidsapp.analyses.preprocessing import analysis as preprocessing
from bidsapp.analyses.preprocessing.variants import affine_variants, deformable_variants
from bidsapp.dataset.files import read_volume
from bidsapp.imaging.smooth import smooth
from bidsapp.template import bundled


@pytest.fixture(autouse=True)
def few_replicates(monkeypatch):
    monkeypatch.setattr(robustness, "REPLICATES", 40)


@pytest.fixture(scope="module")
def affine(imaged, tmp_path_factory):
    return affine_variants(imaged.cohort, tmp_path_factory.mktemp("variants"))


def smoothed(study, rows, fwhm):
    paths = (study.cohort.scans[person].suvr for person in study.cohort.people.index[rows])
    return [smooth(read_volume(path), fwhm).data.astype(float) for path in paths]


@pytest.mark.parametrize(("fwhm", "region"), [(8, "pons"), (12, "brain")])
def test_rescaling_the_gram_matrix_equals_scaling_the_scans(imaged, affine, fwhm, region):
    rows, X = np.array([4, 1, 2]), []
    for data in smoothed(imaged, rows, fwhm):
        values = data[bundled.mask(region)]
        X.append(data[bundled.mask("brain")] / values[values >= np.quantile(values, 0.75)].mean())
    np.testing.assert_allclose(affine.gram(rows, fwhm, region), np.inner(X, X), rtol=1e-4)


def test_one_registration_gives_ten_variants_and_the_command_for_the_rest(imaged, affine, tmp_path):
    result = preprocessing.run(imaged, affine, deformable_variants(imaged.cohort, tmp_path))
    tables = {table.name: table.frame for table in result.tables}
    assert list(tables["table-1-accuracy"]) == ["reference_region", "affine_8mm", "affine_12mm"]
    row = tables["variants"].query("fwhm == 12 and reference_region == 'pons' and components == 3").iloc[0]
    for name, column in (
        ("1-accuracy", "accuracy_632"),
        ("2-subspace-angle", "subspace_angle"),
        ("3-fda-angle", "fda_angle"),
    ):
        assert tables[f"table-{name}"].set_index("reference_region").loc["pons", "affine_12mm"] == row[column]
    notes = " ".join(result.notes)
    for words in (
        "best of 10 is optimistic",
        "--both-registrations",
        "1 scan missed most of the cerebellum",
    ):
        assert words in notes

    brain = [data[bundled.mask("brain")] for data in smoothed(imaged, imaged.rows[imaged.labels], 12)]
    share = np.mean([values >= np.quantile(values, 0.75) for values in brain], axis=0)
    assert np.abs(result.maps[0].volume.data[bundled.mask("brain")] - share).mean() < 1e-4


def test_all_variants_meet_the_same_replicates(imaged, affine):
    result = preprocessing.run(imaged, affine, replace(affine, registration="deformable"))
    angles = result.tables[2].frame
    assert result.facts["variants"] == 20
    assert angles["affine_8mm"].equals(angles["deformable_8mm"])
    assert not angles["affine_8mm"].equals(angles["affine_12mm"])


def test_a_reference_that_is_not_positive_costs_its_variants_alone(imaged, affine):
    references = {fwhm: values * [1, 1, 1, -1, 1] for fwhm, values in affine.references.items()}
    result = preprocessing.run(imaged, replace(affine, references=references), None)
    assert result.tables[0].frame["affine_8mm"].isna().tolist() == [False, False, False, True, False]
    assert "affine, 12 mm, pons" in result.notes[-1]


def test_the_brightest_voxels_are_those_of_the_people_compared(imaged, affine, study_of):
    labels = [*imaged.cohort.people["label"], "AD"]
    # A test set of one is too small for the contrast, which then leaves that person out.
    study = study_of(labels, held_out=[1])
    study = replace(study, rows=np.where(study.rows == 11, 0, study.rows))
    cases, controls, everyone = (own.volume.data for own in preprocessing.run(study, affine, None).maps)
    brain = [data[bundled.mask("brain")] for data in smoothed(imaged, [0, 3, 5, 7, 9], 12)]
    share = np.mean([values >= np.quantile(values, 0.75) for values in brain], axis=0)
    assert np.abs(cases[bundled.mask("brain")] - share).mean() < 1e-4
    np.testing.assert_allclose(everyone, (cases + controls) / 2, atol=1e-6)
