import pytest

from bidsapp.errors import NeurodxError


@pytest.fixture
def sites(empty_study):
    """Five AD and five CN in each of two cohorts, and five MCI in the first."""
    study = empty_study
    study.ids = [f"sub-{number:02}" for number in range(25)]
    labels = ["AD", "CN"] * 10 + ["MCI"] * 5
    study.table("participants.tsv", participant_id=study.ids, diagnosis=labels)
    levels = {"Cohort": {"Levels": {"1": "ADNI", "2": "Huashan"}}}
    study.table("phenotype/origin.tsv", levels, participant_id=study.ids, Cohort=[2] * 10 + [1] * 15)
    for person in study.ids:
        study.scan(person)
    return study


@pytest.mark.parametrize("named", ["Cohort:2", "cohort:huashan"])
def test_the_test_set_is_named_by_code_or_meaning(sites, named):
    cohort = sites.gather(test_set=(named,))
    assert cohort.held_out == set(sites.ids[:10])
    assert "too few people for MCI against CN (0 and 5)" in cohort.warnings[-1]


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ("site:B", "The columns are: diagnosis, Cohort"),
        ("cohort", "must be COLUMN:VALUE"),
        ("cohort:3", "matches nobody. cohort holds: 1, 2"),
        ("cohort:1", "MCI: 5 held out and 0 others"),
        ("diagnosis:AD", "AD: 10 held out and 0 others"),
    ],
)
def test_a_test_set_that_cannot_be_is_refused(sites, named, message):
    with pytest.raises(NeurodxError, match=message):
        sites.gather(test_set=(named,))


def test_a_person_of_unknown_origin_is_not_trained_on(sites):
    sites.table("phenotype/origin.tsv", participant_id=sites.ids, Cohort=[2] * 10 + [1] * 14 + ["n/a"])
    with pytest.raises(NeurodxError, match="missing for sub-24"):
        sites.gather(test_set=("cohort:2",))
