import io

import numpy as np
import pandas as pd
import pytest

from bidsapp.dataset.cohort.feature_tables import read_features, wide_lines
from bidsapp.errors import NeurodxError

ROWS = 'signature\tmeans\tmean\t{0}\nInsula_L\tibsi\tstat_var\tn/a\n"a""b"\tvallieres\tSRE\t{0}e-3\n'
PEOPLE = pd.DataFrame({"label": ["=AD", "CN"], "age": [70.5, np.nan]}, ["sub-1", "sub-2"])


@pytest.fixture
def paths(tmp_path):
    paths = {person: tmp_path / f"{person}.tsv" for person in PEOPLE.index}
    for number, path in enumerate(paths.values(), 1):
        path.write_text("region\tfeature_set\tfeature\tvalue\n" + ROWS.format(number))
    return paths


def test_the_wide_table_is_the_pivot_of_the_long_ones(paths):
    wide = pd.read_csv(io.StringIO("".join(wide_lines(PEOPLE, paths))), sep="\t", index_col="participant_id")
    assert wide["label"].tolist() == ["'=AD", "CN"]
    np.testing.assert_array_equal(wide["age"], PEOPLE["age"])
    for person, path in paths.items():
        long = pd.read_csv(path, sep="\t")
        assert list(wide)[2:] == long.iloc[:, :3].agg(".".join, axis=1).tolist()
        np.testing.assert_array_equal(wide.iloc[:, 2:].loc[person], long["value"])
    means, texture = read_features(paths)
    assert (means["signature"].tolist(), texture['a"b', "SRE"].tolist()) == ([1, 2], [0.001, 0.002])


@pytest.mark.parametrize("lost", [5, 27, 200])
def test_a_table_that_was_cut_short_is_named(paths, lost):
    paths["sub-2"].write_bytes(paths["sub-2"].read_bytes()[: -lost - 1])
    with pytest.raises(NeurodxError, match=r"sub-2\.tsv"):
        list(wide_lines(PEOPLE, paths))
