from dataclasses import replace

import numpy as np
import pandas as pd

from bidsapp.analyses import converters
from bidsapp.dataset.cohort.gather import Contrast
from bidsapp.dataset.people.conversions import Conversions, Rule


def test_the_curves_count_conversions_and_those_still_followed(study_of):
    courses = pd.DataFrame(
        {
            "outcome": ["converter", "converter", "stable", "stable", "too short"],
            "converted_years": [2, 1, 5, np.nan, np.nan],
            "followed_years": [4, 1, 5, 6, 1.5],
        }
    )
    study = study_of(["AD", "CN"] * 5)
    assert not converters.run(study).figures
    cohort = replace(study.cohort, conversions=Conversions(Rule(3, 0.25), ("MCI",), ("AD",), courses))
    result = converters.run(replace(study, cohort=cohort, contrast=Contrast("converter", "stable")))
    converted, followed, _ = result.figures[0].rows[0][0].series
    years = [0.5, 1.2, 1.7, 3, 5.5]
    assert np.interp(years, converted.x, converted.y).tolist() == [0, 1, 1, 2, 3]
    assert np.interp(years, followed.x, followed.y).tolist() == [5, 4, 3, 2, 1]
    assert "2 had AD within 3 years and 2 did not; 1 of the stable converted later" in result.notes[0]
