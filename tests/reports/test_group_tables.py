import numpy as np
import pandas as pd

from bidsapp.analyses.core.results import Table
from bidsapp.reports.group_tables import shown


def test_cells_are_text_and_an_empty_column_is_dropped():
    frame = pd.DataFrame(
        {"metric": ["auc", None], "n": [3, 4], "gain": [-0.256, np.nan], "icc": np.nan, "p": [1e-5, 0.04]}
    )
    columns = shown(Table("name", "Title", "", frame, dict.fromkeys(frame, ""), decimals=2))
    assert {column.heading: column.cells for column in columns} == {
        "Metric": ["AUC", "n/a"],
        "n": ["3", "4"],
        "Gain": ["−0.26", "n/a"],
        "p": ["<0.001", "0.040"],
    }
