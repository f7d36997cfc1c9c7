import pytest

from bidsapp.dataset.cohort.gather import Contrast


@pytest.fixture
def rated(empty_study):
    ids = [f"sub-{number:02}" for number in range(15)]
    columns = {"diagnosis": ["AD", "MCI+", "CN"] * 5, "ADAS": ["n/a", *range(14)], "CDRSB": range(15)}
    empty_study.table("participants.tsv", participant_id=ids, **columns)
    for person in ids:
        empty_study.scan(person)
    return empty_study


def test_each_contrast_gets_its_scale_and_its_patients(rated):
    cohort = rated.gather(contrast=("all",), clinical_scale=("adas", "mci+=CDRSB", "MCI++AD=ADAS"))
    assert {contrast: (scale.name, scale.patients) for contrast, scale in cohort.scales.items()} == {
        Contrast("AD", "CN"): ("ADAS", ("AD",)),
        Contrast("MCI+", "CN"): ("CDRSB", ("MCI+",)),
        Contrast("AD", "MCI+"): ("ADAS", ("AD", "MCI+")),
    }
    assert len(cohort.scales[Contrast("AD", "CN")].values) == 14
    assert cohort.scores.empty


def test_a_scale_that_is_not_there_is_named(rated):
    cohort = rated.gather(clinical_scale=("AD=ADAS13",))
    assert not cohort.scales
    assert "names ADAS13, but the columns are diagnosis, ADAS, CDRSB" in cohort.warnings[-2]
    assert "does not name MCI+" in cohort.warnings[-1]
