"""The participant level's feature tables, read back: the few values that models use, and all in one table."""

import csv
from collections.abc import Iterator, Mapping
from itertools import starmap
from pathlib import Path

import pandas as pd

from bidsapp.dataset.files import inert, tsv_line
from bidsapp.dataset.outputs.features import incomplete, number, reading

HIPPOCAMPI = ("hippocampus_L", "hippocampus_R")


def read_features(paths: Mapping[str, Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row a person: the regional means, and the `vallieres` features by region and feature."""
    read = {person: _modelled(path) for person, path in paths.items()}
    index = pd.Index(list(paths), name="participant_id")
    means = pd.DataFrame([own[0] for own in read.values()], index)
    texture = pd.DataFrame([own[1] for own in read.values()], index)
    texture.columns = pd.MultiIndex.from_tuples(list(texture), names=["region", "feature"])
    for person, (own_means, own_texture) in read.items():
        # One recipe gives everyone the same rows, so a table that lacks one was cut short.
        if not own_means or (len(own_means), len(own_texture)) != (means.shape[1], texture.shape[1]):
            raise incomplete(paths[person])
    return means, texture


def read_hippocampi(paths: Mapping[str, Path]) -> pd.DataFrame:
    """A row a person: every value of their MRI, by region, feature set and feature."""
    read = {}
    for person, path in paths.items():
        with reading(path) as lines:
            rows = csv.reader(lines, delimiter="\t")
            read[person] = {tuple(row[:3]): number(value) for *row, value in rows}
    names = max(read.values(), key=len).keys()
    for person, own in read.items():
        if own.keys() != names or any((side, "volume", "ml") not in own for side in HIPPOCAMPI):
            raise incomplete(paths[person])
    columns = pd.MultiIndex.from_tuples(names, names=["region", "feature_set", "feature"])
    values = [[own[name] for name in names] for own in read.values()]
    return pd.DataFrame(values, pd.Index(list(paths), name="participant_id"), columns)


def wide_lines(people: pd.DataFrame, paths: Mapping[str, Path]) -> Iterator[str]:
    """A table with the columns of `people`, then `<region>.<feature set>.<feature>`.

    It comes line by line, with the values copied as text: 2,000 people have 30 million values.
    """
    first = paths[people.index[0]]
    with reading(first) as lines:
        starts = [line[: line.rindex("\t") + 1] for line in lines]
        names = [".".join(row[:3]) for row in csv.reader(starts, delimiter="\t")]
    yield tsv_line(map(inert, ["participant_id", *people, *names])) + "\n"
    for person, about in people.astype(object).fillna("n/a").iterrows():
        with reading(paths[person]) as lines:
            # Ten times as quick as parsing. A row that is not the expected one keeps its tabs, and is caught.
            numbers = "".join(starmap(str.removeprefix, zip(lines, starts, strict=True)))
        if "\t" in numbers or not numbers.endswith("\n"):
            raise incomplete(paths[person], f"is cut short, or has other rows than {first.name}")
        yield "\t".join([tsv_line(map(inert, [person, *about])), numbers[:-1].replace("\n", "\t")]) + "\n"


def _modelled(path: Path) -> tuple[dict[str, float], dict[tuple[str, str], float]]:
    means, texture = {}, {}
    with reading(path) as lines:
        # Nearly all rows are of this set, and passing over a line is much quicker than splitting it.
        rows = csv.reader((line for line in lines if "\tibsi\t" not in line), delimiter="\t")
        for region, feature_set, feature, value in rows:
            if feature_set == "vallieres":
                texture[region, feature] = number(value)
            elif (feature_set, feature) == ("means", "mean"):
                means[region] = number(value)
    return means, texture
