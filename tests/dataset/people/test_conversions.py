from datetime import date, timedelta

import numpy as np
import pytest

from bidsapp.dataset.people.conversions import Rule, Visit, read_classes
from bidsapp.dataset.people.phenotypes import read_phenotypes
from bidsapp.errors import NeurodxError
from bidsapp.settings import GroupSettings

COURSES = [
    ({12: "AD"}, "converter"),
    ({24: "MCI", 37: "ad", 48: "AD"}, "converter"),
    ({12: "CN", 24: "n/a", 36: "Dementia"}, "converter"),
    ({12: "MCI", 35: "MCI"}, "stable"),
    ({60: "MCI"}, "stable"),
    ({36: "CN"}, "stable"),
    ({36: "MCI", 48: "AD"}, "stable"),
    ({37: "MCI", 38: "AD"}, "stable"),
    ({36: "MCI", 60: "FTD"}, "stable"),
    ({}, "followed for 0.0 years"),
    ({12: "MCI", 30: "MCI", 36: "n/a"}, "followed for 2.5 years"),
    ({24: "MCI", 48: "AD"}, "MCI at 2.0 years and AD at 4.0 years"),
    ({12: "AD", 24: "MCI", 36: "MCI"}, "AD at 1.0 years was revised to MCI"),
    ({12: "AD", 60: "FTD"}, "revised to FTD"),
    ({12: "MCI", 36: "FTD"}, "neither outcome"),
]
CLOCKS = {
    "acq_time": lambda month: date(2019, 3, 31) + timedelta(round(30.44 * month)),
    "Month": lambda month: month,
    "days_from_baseline": lambda month: round(30.44 * month),
    "Years_bl": lambda month: f"{month / 12:.2f}".replace(".", ","),
    "age": lambda month: round(70.3 + month / 12, 2),
}


def outcomes(study, courses, name="v{}".format, clock=None, scanned=0, baseline="MCI", **settings):
    rows = [
        (f"sub-{n:02}", *visit) for n, own in enumerate(courses) for visit in ({0: baseline} | own).items()
    ]
    ids, months, diagnoses = zip(*reversed(rows), strict=True)
    times = {title: map(time, months) for title, time in (clock or {}).items()}
    study.table(
        "phenotype/dx.tsv", participant_id=ids, session_id=map(name, months), diagnosis=diagnoses, **times
    )
    visits = {person: None if scanned is None else f"ses-{name(scanned)}" for person in sorted(ids)}
    chosen = GroupSettings(**{"converted_within": 3} | settings)
    _, labels, _ = read_classes(read_phenotypes(study.bids, visits), visits, chosen)
    return [(labels.classes | labels.unlabelled)[person] for person in visits]


@pytest.mark.parametrize(
    "timing",
    [
        *({"clock": {title: time}} for title, time in CLOCKS.items()),
        {"name": lambda month: f"m{month:02}" if month else "bl"},
        {"name": lambda month: f"{CLOCKS['acq_time'](month):%Y%m%d}"},
        {"name": "M{}".format, "scanned": None},
    ],
)
def test_every_course_under_every_way_to_tell_time(empty_study, timing):
    found = outcomes(empty_study, [course for course, _ in COURSES], **timing)
    for outcome, (_, expected) in zip(found, COURSES, strict=True):
        assert outcome == expected or (" " in expected and expected in outcome)


@pytest.mark.parametrize(
    "clock", [None, {"month": lambda month: month // 12 + 1}, {"date": lambda month: "2020-01-01"}]
)
def test_visit_numbers_calendar_months_and_a_copied_date_tell_no_time(empty_study, clock):
    assert all(
        "is not known" in text for text in outcomes(empty_study, [{48: "AD"}, {36: "MCI"}], clock=clock)
    )


def test_whole_years_of_age_decide_only_what_they_can(empty_study):
    courses = [{24: "AD"}, {48: "MCI"}, {36: "AD"}, {36: "MCI"}]
    found = outcomes(empty_study, courses, clock={"age": lambda month: 70 + month // 12})
    assert found[:2] == ["converter", "stable"]
    assert all("whole years" in text for text in found[2:])


def test_time_counts_from_the_scan_and_other_classes_stay(empty_study):
    courses = [{12: "MCI", 48: "AD"}, {12: "MCI", 36: "MCI"}, {6: "AD", 12: "MCI", 48: "MCI"}, {12: "AD"}]
    found = outcomes(empty_study, courses, "m{}".format, scanned=12)
    assert found == [
        "converter",
        "it was followed for 2.0 years of the 3 needed",
        "it had AD before its scan",
        "AD",
    ]


def test_a_baseline_diagnosis_in_participants_tsv_serves_converters_too(empty_study):
    empty_study.table("participants.tsv", participant_id=["sub-00", "sub-01"], diagnosis=["MCI", "MCI"])
    found = outcomes(empty_study, [{24: "AD"}, {36: "MCI"}], "m{}".format, baseline="n/a")
    assert found == ["converter", "stable"]


def test_codes_must_be_named(empty_study):
    arguments = (empty_study, [{24: "3.0"}, {36: "2"}], "m{}".format)
    assert outcomes(*arguments, baseline="2", conversion=("2:3",)) == ["converter", "stable"]
    for conversion in ((), ("2:4",), ("2:2",), ("2",)):
        with pytest.raises(NeurodxError, match=r"FROM:TO\. diagnosis holds: 2, 3"):
            outcomes(*arguments, baseline="2", conversion=conversion)


def test_diagnoses_must_be_by_visit(study):
    with pytest.raises(NeurodxError, match="needs diagnosis by visit"):
        study.gather(converted_within=3)


def test_no_label_contradicts_the_true_time_of_conversion():
    rng, seen = np.random.default_rng(0), set()
    for true in rng.uniform(0.01, 7, 2000):
        years = np.sort(np.r_[0, rng.uniform(0, 6, rng.integers(5))])
        outcome = Rule(3, 0.25).judge([Visit(t, 0, "end" if t >= true else "start", "") for t in years])
        assert {"converter": true <= 3.25, "stable": true >= 2.75}.get(outcome, True)
        seen.add(outcome)
    assert {"converter", "stable"} < seen
