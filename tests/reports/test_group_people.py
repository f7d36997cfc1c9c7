from types import SimpleNamespace

import numpy as np
import pandas as pd

from bidsapp.reports.group_people import by_class


def test_each_class_is_described_with_its_gaps():
    people = pd.DataFrame(
        {"label": [*"AAABB"], "age": [60.0, 70, 80, 50, 54], "sex": [0, 0, 1, np.nan, 1], "site": None}
    )
    cohort = SimpleNamespace(
        people=people,
        scores=pd.DataFrame({"MMSE": [20, 24, np.nan, 29, 29]}),
        confounds=people[["age"]].assign(hand=[*"rrrlr"]),
        scales={"A-vs-B": SimpleNamespace(name="CDR", values={0: 1.0, 1: 0.5, 2: 1.5})},
    )
    assert by_class(cohort).T.to_dict("list") == {
        "People": ["3", "2"],
        "Age, mean (SD)": ["70.0 (10.0)", "52.0 (2.8)"],
        "Sex: female": ["2 (67%)", "0 (0%)"],
        "Sex: male": ["1 (33%)", "1 (50%)"],
        "Sex: unknown": ["0 (0%)", "1 (50%)"],
        "hand: l": ["0 (0%)", "1 (50%)"],
        "hand: r": ["3 (100%)", "1 (50%)"],
        "CDR, mean (SD)": ["1.00 (0.50)", "n/a (n/a), 2 unknown"],
        "MMSE, mean (SD)": ["22.0 (2.8), 1 unknown", "29.0 (0.0)"],
    }


def test_many_sites_are_only_counted():
    people = pd.DataFrame({"label": [*"AAAAAABBBB"], "age": np.nan, "sex": np.nan, "site": [*"aabcdefghi"]})
    cohort = SimpleNamespace(people=people, scores=people[[]], confounds=people[[]], scales={})
    assert by_class(cohort).T.to_dict("list") == {"People": ["6", "4"], "Site, how many": ["5", "4"]}
