"""What is known of someone whom a model is applied to, and what the model says of them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bidsapp.imaging.volume import Volume

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Person:
    """Anything may be absent. Numbers are then NaN."""

    suvr: Volume | None = None
    features: Path | None = None
    """The scan's `_features.tsv`."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """Under the names of the model's `score_columns`."""
    age: float = math.nan
    sex: float = math.nan
    """1 for male, 0 for female."""
    mri: Path | None = None
    """The `_features.tsv` of a T1w."""
    mri_acquisition: Mapping[str, Any] = field(default_factory=dict)
    """The `acquisition` of that scan's `_qc.json`. Without it, its texture is not used."""
    confounds: Mapping[str, float | str] = field(default_factory=dict)
    """Under the names of the model's `confound_columns`."""

    def values(self) -> dict[str, Mapping[str, float]]:
        """The numbers of each source but the voxels, by name."""
        from bidsapp.dataset.cohort.feature_tables import read_features, read_hippocampi

        tables = {}
        if self.features:
            tables["means"], tables["texture"] = read_features({"": self.features})
        if self.mri:
            tables["mri"] = read_hippocampi({"": self.mri})
        read = {source: flat(table).iloc[0].to_dict() for source, table in tables.items()}
        return {**read, "scores": self.scores, "demographics": {"age": self.age, "sex": self.sex}}


@dataclass(frozen=True)
class MemberResult:
    """One member of the ensemble. `probability` is its own, at even prior."""

    name: str
    title: str
    source: str
    probability: float
    contribution: float
    """Its part of the ensemble's log likelihood ratio."""


@dataclass(frozen=True)
class Prediction:
    """With no source at all, `used` is empty and the likelihood ratio is 1."""

    log_likelihood_ratio: float
    """Natural; positive speaks for the case class."""
    members: tuple[MemberResult, ...]
    used: tuple[str, ...]
    missing: tuple[str, ...]
    """The model's sources that this person lacks."""
    flags: tuple[str, ...]
    """Sentences on what makes this prediction less trustworthy than those that were validated."""

    @property
    def probability(self) -> float:
        """Of the case class, at even prior."""
        return logistic(self.log_likelihood_ratio)


def logistic(log_odds: float) -> float:
    """The probability, without overflow.

    >>> logistic(0), round(logistic(math.log(3)), 9), logistic(-1000)
    (0.5, 0.75, 0.0)
    """
    return math.exp(min(log_odds, 0)) / (1 + math.exp(-abs(log_odds)))


def logit(probability: float) -> float:
    """The log odds, kept finite.

    >>> logit(0.5), round(logit(logistic(3)), 9), round(logit(1))
    (0.0, 3.0, 37)
    """
    return math.log(max(probability, 1e-16) / max(1 - probability, 1e-16))


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """With the levels of each column's name joined by dots."""
    return table.set_axis([".".join(name) if isinstance(name, tuple) else name for name in table], axis=1)
